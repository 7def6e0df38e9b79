"""The one error that is the user's to mend."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, where there is one, the way out.

    Commands print it and exit with status 2; the API returns it as a 4xx problem.
    """


def message_of(problem: Mapping[str, Any]) -> str:
    """One of pydantic's problems, without the words that it puts before a validator's own."""
    return str(problem["msg"]).removeprefix("Value error, ")


def explain(error: ValidationError) -> str:
    """Turn pydantic's report into one line. Values are left out, since they may be secrets."""
    problems = []
    for problem in error.errors():
        place = ".".join(str(part) for part in problem["loc"])
        message = message_of(problem)
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(problems)


def printable_line(text: str, limit: int) -> str:
    """Text from outside, made safe to store and show: one line of at most so many characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * limit]).split())[:limit]
