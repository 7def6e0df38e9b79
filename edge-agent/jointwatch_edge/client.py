"""The agent's HTTP connection to the server, and the token that it uses."""

import hashlib
import ssl
from contextlib import suppress
from pathlib import Path

import httpx
from pydantic import BaseModel, ValidationError

from jointwatch.disk import write_whole
from jointwatch.errors import InputError
from jointwatch.hosts import is_loopback
from jointwatch.uplink import ENROL, Enrolled
from jointwatch_edge.access import split_url
from jointwatch_edge.config import Server
from jointwatch_edge.reasons import one_line


class ServerError(OSError):
    """The server did not take this request. Nothing is lost by it: try again later."""


class _Enrolment(Enrolled):
    format: int = 1
    made_with: str
    """A hash of the enrolment token, by which a new one in the file is noticed."""


class Client:
    def __init__(self, server: Server, data_dir: Path) -> None:
        try:
            trusted = ssl.create_default_context(cafile=server.ca)
        except ssl.SSLError as error:
            raise InputError(f"{server.ca} holds no certificate in PEM form") from error
        self.http = httpx.Client(
            base_url=server.url.strip(),
            verify=trusted,
            proxy=server.proxy.get_secret_value() if server.proxy else None,
            # HTTP_PROXY must not carry what was meant for this machine out of it.
            trust_env=not is_loopback(split_url(server.url).hostname or ""),
            timeout=httpx.Timeout(60, connect=10),
        )
        self._path = data_dir / "enrolment.json"
        self._enrolment_token = server.enrolment_token.get_secret_value() if server.enrolment_token else ""
        self._made_with = hashlib.sha256(self._enrolment_token.encode()).hexdigest()
        if token := server.token.get_secret_value() if server.token else self._kept_token():
            self.http.headers["Authorization"] = f"Bearer {token}"
        elif not self._enrolment_token:
            raise InputError("the agent needs `server.enrolment_token` or `server.token`: add an edge on the server")

    def _kept_token(self) -> str:
        with suppress(FileNotFoundError, ValidationError):
            kept = _Enrolment.model_validate_json(self._path.read_bytes())
            if not self._enrolment_token or kept.made_with == self._made_with:
                return kept.token
        return ""

    def enrol(self) -> None:
        """Trade the enrolment token for the edge's own, unless that is done."""
        if "Authorization" not in self.http.headers:
            enrolled = self.ask(ENROL, b"", Enrolled, {"Authorization": f"Bearer {self._enrolment_token}"})
            kept = _Enrolment(**enrolled.model_dump(), made_with=self._made_with)
            write_whole(self._path, kept.model_dump_json().encode(), 0o600)
            self.http.headers["Authorization"] = f"Bearer {enrolled.token}"

    def ask[Reply: BaseModel](
        self, route: str, body: bytes, reply: type[Reply], headers: dict[str, str] | None = None
    ) -> Reply:
        try:
            return reply.model_validate_json(self.post(route, body, headers))
        except ValidationError:
            raise ServerError(f"what answers at {self.http.base_url} is not Jointwatch") from None

    def post(self, route: str, body: bytes, headers: dict[str, str] | None = None) -> bytes:
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body)), **(headers or {})}
        try:
            # An iterator, because httpx keeps each request in a reference cycle, and with it a body given as bytes.
            answer = self.http.post(route, content=iter([body]), headers=headers)
        except httpx.HTTPError as error:
            hint = ": for a private CA, set `server.ca`" if "CERTIFICATE_VERIFY_FAILED" in str(error) else ""
            raise ServerError(
                one_line(f"cannot reach {self.http.base_url}: {str(error) or 'no answer'}{hint}")
            ) from error
        if answer.is_success:
            return answer.content
        detail = answer.reason_phrase
        with suppress(ValueError, KeyError, TypeError):
            detail = answer.json()["detail"]
        raise ServerError(one_line(f"the server answered {answer.status_code}: {detail}"))
