"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from jointwatch.errors import InputError, message_of
from jointwatch.log import LogError
from jointwatch_services.errors import Refusal
from jointwatch_services.store import STORE_ERRORS

MEDIA_TYPE = "application/problem+json"

_MOST_FIELDS = 20
_logger = logging.getLogger(__name__)


class FieldProblem(BaseModel):
    field: str = Field(examples=["body.labels"])
    detail: str


class ProblemDocument(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(examples=["there is no robot called press-7"])
    errors: list[FieldProblem] = Field(default=[], description="What is wrong with which part of the request.")


def handle_problems(app: FastAPI) -> None:
    expected = (InputError, HTTPException, RequestValidationError, ClientDisconnect, UnicodeEncodeError, LogError)
    for kind in (*expected, *STORE_ERRORS, exc.DataError, exc.IntegrityError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(_: Request, error: Exception) -> JSONResponse:
    match error:
        case Refusal():
            return _problem(error.status, str(error), error.headers, **jsonable_encoder(error.members))
        case InputError():
            return _problem(422, str(error))
        case HTTPException():
            return _problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            # The values are left out, since they may be secrets.
            fields = [
                {"field": ".".join(map(str, part["loc"])), "detail": message_of(part)}
                for part in error.errors()[:_MOST_FIELDS]
            ]
            return _problem(422, "; ".join("{field}: {detail}".format(**part) for part in fields), errors=fields)
        case exc.DataError() | UnicodeEncodeError():
            return _problem(422, "the request holds a character or a number that cannot be stored")
        case exc.IntegrityError():
            _logger.info("a request broke a constraint: %s", type(error.orig).__name__)
            return _problem(409, "this clashes with something that exists, or refers to something that does not")
        case ClientDisconnect():
            return _problem(400, "the request was cut short")
        case _ if isinstance(error, (*STORE_ERRORS, LogError)):
            _logger.warning("a request found a server away: %s", getattr(error, "orig", error))
            server = "log" if isinstance(error, LogError) else "store"
            return _problem(503, f"the {server} cannot be used just now: try again", {"Retry-After": "2"})
    return _problem(500, "something went wrong in Jointwatch: the server's log has the details")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **members: object) -> JSONResponse:
    detail = detail.encode(errors="replace").decode()
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(document | members, status, headers, MEDIA_TYPE)
