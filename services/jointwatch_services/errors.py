"""Refusals that have an HTTP status of their own. A plain `InputError` is a 422."""

from collections.abc import Mapping

from jointwatch.errors import InputError


class Refusal(InputError):
    """Keyword arguments become further members of the API's problem document."""

    status = 422

    def __init__(self, detail: str, *, headers: Mapping[str, str] | None = None, **members: object) -> None:
        super().__init__(detail)
        self.headers = headers
        self.members = members


class Unauthorized(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class Stale(Refusal):
    status = 412


class TooOften(Refusal):
    status = 429
