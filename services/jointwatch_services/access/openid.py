"""Sign-in through OpenID Connect: the authorization code flow, with PKCE."""

import base64
import hashlib
import re
import secrets
import ssl
import time
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import httpx
import jwt
from pydantic import SecretStr, model_validator
from sqlalchemy import Connection, insert, select, update

from jointwatch.hosts import is_loopback
from jointwatch_services.access.sessions import end_sessions
from jointwatch_services.access.tables import users
from jointwatch_services.access.tokens import PERSON_ROLES, PersonRole, digest
from jointwatch_services.errors import Forbidden, Refusal, Unauthorized
from jointwatch_services.settings import Environment

_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]


class ProviderFailed(Refusal):
    status = 502


class OpenIdSettings(Environment):
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: SecretStr = SecretStr("")
    oidc_scopes: str = "openid profile email"
    oidc_role_claim: str = "roles"
    oidc_roles: dict[str, PersonRole] = {f"jointwatch-{role}": role for role in PERSON_ROLES}
    oidc_default_role: PersonRole | None = None
    oidc_ca_file: Path | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.oidc_issuer and not (self.oidc_client_id and _is_safe(self.oidc_issuer)):
            raise ValueError("JOINTWATCH_OIDC_ISSUER must start with https://, and needs JOINTWATCH_OIDC_CLIENT_ID")
        return self


class Attempt(NamedTuple):
    """What ties the provider's answer to the browser that asked. It waits in a cookie, so any replica can finish."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> Attempt:
        return cls(*(secrets.token_urlsafe(32) for _ in cls._fields))


class Provider:
    def __init__(self, settings: OpenIdSettings, redirect_uri: str) -> None:
        self._settings, self._redirect_uri = settings, redirect_uri
        self._trust = ssl.create_default_context(cafile=settings.oidc_ca_file)
        self._facts = self._ask("GET", f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration")
        if str(self._facts.get("issuer")).rstrip("/") != settings.oidc_issuer.rstrip("/"):
            raise ProviderFailed(
                f"the identity provider calls itself {self._facts.get('issuer')}: set that as the issuer"
            )

    def sign_in_url(self, attempt: Attempt) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": self._settings.oidc_client_id,
            "redirect_uri": self._redirect_uri,
            "scope": self._settings.oidc_scopes,
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        return str(httpx.URL(self._facts["authorization_endpoint"]).copy_merge_params(query))

    def claims(self, attempt: Attempt, code: str) -> dict[str, Any]:
        client_id, secret = self._settings.oidc_client_id, self._settings.oidc_client_secret.get_secret_value()
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": self._redirect_uri,
            "code_verifier": attempt.verifier,
            **({} if secret else {"client_id": client_id}),
        }
        basic = (quote(client_id, safe=""), quote(secret, safe="")) if secret else None
        granted = self._ask("POST", self._facts["token_endpoint"], data=form, auth=basic)
        claims = self._verify(str(granted.get("id_token")))
        if claims.get("nonce") != attempt.nonce or claims.get("azp", client_id) != client_id:
            raise Unauthorized("the identity provider's answer is for another sign-in")
        if self._role_values(claims) or "userinfo_endpoint" not in self._facts:
            return claims
        bearer = {"Authorization": f"Bearer {granted.get('access_token')}"}
        more = self._ask("GET", self._facts["userinfo_endpoint"], headers=bearer)
        return more | claims if more.get("sub") == claims["sub"] else claims

    def admit(self, db: Connection, claims: dict[str, Any]) -> tuple[str, PersonRole] | None:
        """The user's name and role, or None if they have no role. They are known by subject, never by name or email."""
        given = {self._settings.oidc_roles.get(value) for value in self._role_values(claims)}
        role = next((role for role in reversed(PERSON_ROLES) if role in given), self._settings.oidc_default_role)
        identity = f"{claims['iss']} {claims['sub']}"
        user = db.execute(select(users).where(users.c.identity == identity)).first()
        if user and user.disabled:
            raise Forbidden("this user is disabled")
        if user and user.role != role:
            end_sessions(db, user.name)
        if role is None:
            return None
        facts = {"full_name": _line(claims.get("name")), "email": _line(claims.get("email")), "role": role}
        if user:
            db.execute(update(users).where(users.c.name == user.name).values(facts))
            return user.name, role
        wanted = _line(claims.get("preferred_username") or claims.get("email") or claims["sub"])
        name = re.sub(r"[^a-z0-9._@+-]", "-", wanted.lower()).lstrip("._@+-")[:100] or "user"
        if db.scalar(select(users.c.name).where(users.c.name == name)):
            name = f"{name}-{digest(identity)[:8]}"
        db.execute(
            insert(users).values(**facts, name=name, identity=identity, disabled=False, created_ns=time.time_ns())
        )
        return name, role

    def _role_values(self, claims: dict[str, Any]) -> list[str]:
        """The claim may be nested, as Keycloak's `realm_access.roles` is."""
        value: Any = claims
        name = self._settings.oidc_role_claim
        for part in [name] if name in claims else name.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]

    def _verify(self, token: str) -> dict[str, Any]:
        try:
            keys = jwt.PyJWKSet.from_dict(self._ask("GET", self._facts["jwks_uri"]))
            named = jwt.get_unverified_header(token).get("kid")
            return jwt.decode(
                token,
                (keys[named] if named else keys.keys[0]).key,
                _ALGORITHMS,
                audience=self._settings.oidc_client_id,
                issuer=self._facts["issuer"],
                leeway=60,
                options={"require": ["exp", "iat", "sub"]},
            )
        except (jwt.PyJWTError, KeyError) as error:
            raise Unauthorized(f"the identity provider's ID token is not valid: {error}") from error

    def _ask(self, method: str, url: str, **options: Any) -> dict[str, Any]:
        if not _is_safe(url):
            raise ProviderFailed(f"the identity provider names {url}, which is not HTTPS")
        try:
            response = httpx.request(method, url, verify=self._trust, timeout=10, **options)
            answer = dict(response.json())
        except (httpx.HTTPError, ValueError, TypeError) as error:
            raise ProviderFailed(f"the identity provider gave no usable answer at {url}: {error}") from error
        if not response.is_success:
            raise ProviderFailed(f"the identity provider refused at {url}: {answer.get('error', response.status_code)}")
        return answer


def _is_safe(url: str) -> bool:
    address = httpx.URL(url)
    return address.scheme == "https" or is_loopback(address.host)


def _line(value: object) -> str:
    return "".join(filter(str.isprintable, str(value or "")))[:200]
