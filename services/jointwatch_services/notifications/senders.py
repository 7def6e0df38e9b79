"""The three ways out: webhook, email and MQTT. Each is a connection over which events are sent in turn."""

import base64
import http.client
import smtplib
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate
from ipaddress import IPv4Address, IPv6Address

from jointwatch.errors import InputError, printable_line
from jointwatch.tables import SECOND
from jointwatch_services.events.schemas import MEDIA_TYPE, TYPE_PREFIX, Event
from jointwatch_services.notifications.addresses import Endpoint, tls_for
from jointwatch_services.notifications.signing import signed_headers

TIMEOUT_S = 15.0

_AWAY = {408, 429, 502, 503, 504}


class Unreachable(Exception):
    """The target takes nothing just now, so everything for it waits."""


class Refused(Exception):
    """The target would not take this event, and may take the next."""


class Gone(Exception):
    """The target wants no more."""


@dataclass(frozen=True, kw_only=True)
class Destination:
    url: str
    username: str
    password: str
    ca_certificate: str
    allow_cleartext: bool
    keys: Sequence[str]
    sender: str
    recipients: Sequence[str]
    topic: str
    public_url: str
    """Where people open Jointwatch, for the link in a mail."""


@contextmanager
def connect(to: Destination) -> Iterator[Callable[[Event], str]]:
    """Gives a function that sends one event and returns the answer in words, or raises one of the errors above."""
    endpoint = Endpoint.parse(to.url)
    with _unreachable():
        addresses = endpoint.resolve(to.allow_cleartext)
    with closing(_SENDERS[endpoint.kind](to, endpoint)) as sender:
        for address in addresses:
            try:
                with _unreachable():
                    sender.open(address)
                break
            except Unreachable:
                sender.close()
                if address == addresses[-1]:
                    raise
        yield _unreachable()(sender.send)


@contextmanager
def _unreachable() -> Iterator[None]:
    try:
        yield
    except http.client.HTTPException as error:
        # Their text quotes what was received, and the delivery log is no window on other services.
        raise Unreachable(f"no HTTP answer: {type(error).__name__}") from error
    except (OSError, InputError) as error:
        raise Unreachable(str(error) or type(error).__name__) from error


class _Sender(ABC):
    def __init__(self, to: Destination, endpoint: Endpoint) -> None:
        self.to = to
        self.endpoint = endpoint

    @abstractmethod
    def open(self, address: IPv4Address | IPv6Address) -> None: ...

    @abstractmethod
    def send(self, event: Event) -> str: ...

    @abstractmethod
    def close(self) -> None: ...


class _Webhook(_Sender):
    """`http.client` follows no redirect, uses no proxy and logs no URL."""

    _connection: http.client.HTTPConnection | None = None

    def open(self, address: IPv4Address | IPv6Address) -> None:
        host, port = str(address), self.endpoint.port
        if self.endpoint.encrypted:
            tls = tls_for(self.endpoint.host, self.to.ca_certificate)
            self._connection = http.client.HTTPSConnection(host, port, timeout=TIMEOUT_S, context=tls)
        else:
            self._connection = http.client.HTTPConnection(host, port, timeout=TIMEOUT_S)
        self._connection.connect()

    def send(self, event: Event) -> str:
        assert self._connection
        body = event.encode()
        headers = {"host": self.endpoint.authority, "content-type": MEDIA_TYPE, "user-agent": "Jointwatch"}
        headers |= signed_headers(self.to.keys, event.id, int(time.time()), body)
        if self.to.username:
            login = f"{self.to.username}:{self.to.password}".encode()
            headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"
        self._connection.request("POST", self.endpoint.path, body, headers)
        with self._connection.getresponse() as response:
            response.read(65_536)
            if not response.isclosed():
                self._connection.close()
        answer = f"HTTP {response.status}"
        if 200 <= response.status < 300:
            return answer
        if response.status == 410:
            raise Gone(f"{answer}: the receiver wants no more")
        if response.status in _AWAY:
            raise Unreachable(answer)
        raise Refused(f"{answer}: redirects are not followed" if 300 <= response.status < 400 else answer)

    def close(self) -> None:
        if self._connection:
            self._connection.close()


class _Email(_Sender):
    _server: smtplib.SMTP | None = None

    def open(self, address: IPv4Address | IPv6Address) -> None:
        host, port, name = str(address), self.endpoint.port, socket.gethostname()
        tls = tls_for(self.endpoint.host, self.to.ca_certificate)
        server: smtplib.SMTP
        if self.endpoint.encrypted:
            self._server = server = smtplib.SMTP_SSL(host, port, name, timeout=TIMEOUT_S, context=tls)
        else:
            self._server = server = smtplib.SMTP(host, port, name, timeout=TIMEOUT_S)
            server.ehlo_or_helo_if_needed()
            if server.has_extn("starttls"):
                server.starttls(context=tls)
            elif not (address.is_loopback or self.to.allow_cleartext):
                raise Unreachable("the mail server offers no STARTTLS: use smtps://, or set allow_cleartext")
        if self.to.username:
            try:
                server.login(self.to.username, self.to.password)
            except UnicodeError as error:
                raise Unreachable("a mail server's user name and password must be ASCII") from error

    def send(self, event: Event) -> str:
        assert self._server
        mail = EmailMessage()
        mail["From"] = self.to.sender
        mail["To"] = ", ".join(self.to.recipients)
        mail["Subject"] = _as_header(f"[Jointwatch] {event.data.summary}")
        mail["Date"] = formatdate(event.time / SECOND)
        mail["Message-ID"] = f"<{event.id}@jointwatch>"
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(event.in_words(self.to.public_url), cte="quoted-printable")
        try:
            refused = self._server.send_message(mail)
        except (smtplib.SMTPRecipientsRefused, smtplib.SMTPSenderRefused, smtplib.SMTPDataError) as error:
            raise Refused(f"the mail server refused it: {error}") from error
        return f"accepted, but not for {', '.join(refused)}" if refused else "accepted"

    def close(self) -> None:
        if self._server:
            self._server.close()


def _as_header(text: str) -> str:
    """One line. `=?` is broken up because the mail library would decode what follows, line breaks included."""
    return printable_line(text, 200).replace("=?", "= ?")[:200]


class _Mqtt(_Sender):
    def __init__(self, to: Destination, endpoint: Endpoint) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        super().__init__(to, endpoint)
        self._client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self._client.on_connect = lambda _client, _data, _flags, code, _properties: self._answers.append(str(code))
        self._answers: list[str] = []
        if endpoint.encrypted:
            self._client.tls_set_context(tls_for(endpoint.host, to.ca_certificate))
        if to.username:
            self._client.username_pw_set(to.username, to.password)

    def open(self, address: IPv4Address | IPv6Address) -> None:
        self._client.connect(str(address), self.endpoint.port, keepalive=round(TIMEOUT_S))
        self._wait(self._client.is_connected)

    def send(self, event: Event) -> str:
        kind = event.type.removeprefix(TYPE_PREFIX).replace(".", "/")
        sent = self._client.publish(f"{self.to.topic}/{event.subject}/{kind}", event.encode(), qos=1)
        if sent.rc:
            raise Unreachable("the broker closed the connection")
        self._wait(sent.is_published)
        return "acknowledged"

    def close(self) -> None:
        self._client.disconnect()

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not done():
            if self._client.loop(1.0):
                refusal = next((answer for answer in self._answers if answer != "Success"), "")
                raise Unreachable(f"the broker refused: {refusal}" if refusal else "the broker closed the connection")
            if time.monotonic() > deadline:
                raise Unreachable("the broker did not answer")


_SENDERS: dict[str, type[_Sender]] = {"webhook": _Webhook, "email": _Email, "mqtt": _Mqtt}
