"""Tokens: long random secrets, stored only as hashes. Sessions and sign-in links are tokens too."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from sqlalchemy import Connection, bindparam, delete, insert, or_, select

from jointwatch_services.access.tables import tokens

PersonRole = Literal["viewer", "technician", "engineer", "admin"]
Role = Literal[PersonRole, "edge", "stage", "enrolment"]
Kind = Literal["api", "session", "link"]

PERSON_ROLES: tuple[PersonRole, ...] = get_args(PersonRole)
"""Each may do all that the ones before it may."""

_FIND = select(tokens).where(
    tokens.c.hash == bindparam("hash"), or_(tokens.c.expires_ns.is_(None), tokens.c.expires_ns > bindparam("now"))
)


@dataclass(frozen=True)
class Caller:
    id: str
    """Of the token or session."""
    kind: Kind
    name: str
    """The user's or the token's name, for the record of who did what."""
    role: Role
    subject: str = ""
    """The name of the edge or the workflow, for those roles."""
    areas: tuple[str, ...] = ()
    """The API's tags that the token is limited to; empty for all."""
    user_name: str | None = None
    parent_id: str | None = None
    expires_ns: int | None = None


class Minted(NamedTuple):
    id: str
    secret: str


def mint_token(
    db: Connection,
    name: str,
    role: Role,
    *,
    subject: str = "",
    kind: Kind = "api",
    areas: Sequence[str] = (),
    expires_ns: int | None = None,
    user_name: str | None = None,
    parent_id: str | None = None,
    secret: str = "",
) -> Minted:
    """Make a token. Its secret cannot be had again."""
    minted = Minted(secrets.token_hex(8), secret or f"jw_{secrets.token_urlsafe(32)}")
    db.execute(
        insert(tokens).values(
            id=minted.id,
            hash=digest(minted.secret),
            kind=kind,
            name=name,
            role=role,
            subject=subject,
            areas=list(areas),
            user_name=user_name,
            parent_id=parent_id,
            created_ns=time.time_ns(),
            expires_ns=expires_ns,
        )
    )
    return minted


def revoke_token(db: Connection, token_id: str) -> bool:
    return db.execute(delete(tokens).where(tokens.c.id == token_id)).rowcount > 0


def revoke_tokens(db: Connection, role: Literal["edge", "stage", "enrolment"], subject: str) -> None:
    """Revoke every token of one edge or workflow."""
    db.execute(delete(tokens).where(tokens.c.role == role, tokens.c.subject == subject))


def identify(db: Connection, secret: str, *kinds: Kind) -> Caller | None:
    row = db.execute(_FIND, {"hash": digest(secret), "now": time.time_ns()}).first()
    if row is None or row.kind not in kinds:
        return None
    limits = (row.subject, tuple(row.areas), row.user_name, row.parent_id, row.expires_ns)
    return Caller(row.id, row.kind, row.name, row.role, *limits)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
