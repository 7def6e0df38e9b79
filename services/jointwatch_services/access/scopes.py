"""Scopes as typed dependencies: a route names who may call it by a parameter, such as `caller: Technician`.

The roles appear in the route's OpenAPI `security`, and a test walks every route against them.
"""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from jointwatch_services.access.tokens import PERSON_ROLES, Caller, Kind, Role, identify
from jointwatch_services.api import ThePlatform
from jointwatch_services.errors import Forbidden, Unauthorized
from jointwatch_services.platform import Platform

SESSION_COOKIE = "jointwatch_session"
CSRF_HEADER = "X-Requested-With"

_bearer = HTTPBearer(scheme_name="token", auto_error=False, description="Each route lists the roles that may call it.")


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def refuse_other_sites(request: Request) -> None:
    """A page elsewhere cannot add a header to a request, since we answer no CORS preflight."""
    if CSRF_HEADER not in request.headers or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        raise Forbidden(f"a browser's request must come from Jointwatch's own pages, with the header {CSRF_HEADER}")


def recognise(request: Request, platform: Platform) -> Caller | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    kind: Kind = "api" if scheme.lower() == "bearer" else "session"
    if not (secret := secret.strip() if kind == "api" else request.cookies.get(SESSION_COOKIE, "")):
        return None
    with platform.store.peek() as db:
        return identify(db, secret, kind)


def _authenticate(request: Request, platform: ThePlatform, _: Annotated[object, Depends(_bearer)]) -> Caller:
    caller = recognise(request, platform)
    request.app.state.rate_limit.count(caller.id if caller else address_of(request))
    if caller is None:
        tried = "Authorization" in request.headers or SESSION_COOKIE in request.cookies
        detail = "the token or session is unknown, revoked or expired" if tried else "sign in, or send a token"
        raise Unauthorized(detail, headers={"WWW-Authenticate": "Bearer"})
    if caller.kind == "session" and request.method not in ("GET", "HEAD"):
        refuse_other_sites(request)
    request.state.caller = caller
    return caller


def allow(*roles: Role) -> Any:
    """For a mix of roles that has no name below: `Annotated[Caller, allow("edge", "engineer", "admin")]`."""
    return Security(_checker(roles), scopes=roles)


def _checker(roles: tuple[Role, ...]) -> Callable[..., object]:
    async def check(request: Request, caller: Annotated[Caller, Depends(_authenticate)]) -> Caller:
        if caller.role not in roles:
            raise Forbidden(f"this needs the role {' or '.join(roles)}, and yours is {caller.role}")
        if caller.areas and not {*caller.areas, "session"} & set(request.scope["route"].tags):
            raise Forbidden(f"this token is limited to {', '.join(caller.areas)}")
        return caller

    return check


Viewer = Annotated[Caller, allow(*PERSON_ROLES)]
Technician = Annotated[Caller, allow(*PERSON_ROLES[1:])]
Engineer = Annotated[Caller, allow(*PERSON_ROLES[2:])]
Admin = Annotated[Caller, allow("admin")]
Edge = Annotated[Caller, allow("edge")]
"""`subject` is the edge's name: check it against the robots that the request touches."""
Stage = Annotated[Caller, allow("stage")]
"""`subject` is the workflow's name: check it against the workflow that the request touches."""
Runner = Annotated[Caller, allow("edge", "stage")]
"""Whatever runs stages away from the store."""
