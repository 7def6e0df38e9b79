"""Failures in words that a status, a gap or a message can carry."""

import logging
import os
import socket

from pydantic import ValidationError

from jointwatch.errors import InputError, explain, printable_line
from jointwatch.uplink import MAX_TEXT

logger = logging.getLogger(__name__)


class SourceError(Exception):
    """The source refused, or made no sense. The message is shown to the user, and the agent tries again."""


def one_line(text: str) -> str:
    return printable_line(text, MAX_TEXT)


def reason_for(error: BaseException) -> str:
    """A failure in words for the user."""
    if isinstance(error, BaseExceptionGroup):
        return reason_for(error.exceptions[0])
    if isinstance(error, ValidationError):
        return one_line(explain(error))
    if isinstance(error, socket.gaierror):
        return "the host's name is not known"
    if isinstance(error, TimeoutError) and not str(error):
        return "no answer in time"
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno).lower()
    if isinstance(error, SourceError | InputError | OSError):
        return one_line(str(error))
    logger.debug("an unexpected failure", exc_info=error)
    return one_line(f"{type(error).__name__}: {error}")
