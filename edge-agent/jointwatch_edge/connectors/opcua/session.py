"""Opens a session: as secure as the server allows, with its certificate pinned, and only ever at the URL's address."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies, uacrypto
from asyncua.ua.uaerrors import BadSecurityChecksFailed, UaError, UaStatusCodeError
from cryptography.hazmat.primitives.serialization import Encoding

from jointwatch.disk import write_whole
from jointwatch_edge.access import Address
from jointwatch_edge.connectors.opcua.identity import Identity, fingerprint, own_identity
from jointwatch_edge.connectors.opcua.options import OpcUaOptions
from jointwatch_edge.reasons import SourceError

_Mode = ua.MessageSecurityMode
_MODES = {"none": _Mode.None_, "sign": _Mode.Sign, "encrypt": _Mode.SignAndEncrypt}
_POLICIES: dict[str | None, Any] = {  # weakest first
    policy.URI: policy
    for policy in (
        security_policies.SecurityPolicyNone,
        security_policies.SecurityPolicyAes128Sha256RsaOaep,
        security_policies.SecurityPolicyBasic256Sha256,
        security_policies.SecurityPolicyAes256Sha256RsaPss,
    )
}
_ANSWER_S = 10
_GOODBYE_S = 2
_SESSION_MS = 60_000  # a controller has few sessions, so one that we could not close must not linger
_MAX_MESSAGE_BYTES = 16_000_000
_NOT_SIGNED_IN = ("BadUserAccessDenied", "BadIdentityTokenInvalid", "BadIdentityTokenRejected")


class Connection(Client):
    """The URLs that a server advertises for its endpoints are never contacted."""

    def __init__(self, address: Address, host: str) -> None:
        name = f"[{address.host}]" if ":" in address.host else address.host
        # asyncua's own watchdog gives up on a server that takes a second to answer. Ours judges by the data.
        super().__init__(f"opc.tcp://{name}:{address.port}{address.url.path}", _ANSWER_S, watchdog_intervall=86_400)
        self._checked = (host, address.port)
        self.name = self.description = "Jointwatch"
        self.application_uri = self.product_uri = "urn:jointwatch:edge"
        self.session_timeout, self.max_messagesize = _SESSION_MS, _MAX_MESSAGE_BYTES
        self.server_name = self.server_fingerprint = ""
        self.identity: Identity | None = None

    async def connect_socket(self) -> None:
        await self.uaclient.connect_socket(*self._checked)

    async def open_secure_channel(self, renew: bool = False) -> None:
        try:
            await super().open_secure_channel(renew)
        except AssertionError:  # how asyncua meets a fault in place of this answer
            raise BadSecurityChecksFailed from None


@asynccontextmanager
async def connected(address: Address, options: OpcUaOptions, data_dir: Path) -> AsyncIterator[Connection]:
    host = await address.resolve()
    client = Connection(address, host)
    pin = data_dir / "opcua" / f"{quote(address.host, safe='')}-{address.port}.sha256"
    try:
        endpoint = _choose(await client.connect_and_get_server_endpoints(), options.security)
        client.server_name = endpoint.Server.ApplicationName.Text or ""
        options.check_privacy(host, encrypted=endpoint.SecurityMode == _Mode.SignAndEncrypt)
        if options.security != "none":
            await _secure(client, endpoint, options, pin)
        await _sign_in(client, options)
        if client.server_fingerprint and not (options.server_fingerprint or pin.exists()):
            write_whole(pin, client.server_fingerprint.encode())
        yield client
    except UaStatusCodeError as error:
        raise SourceError(f"the server answered {ua.StatusCode(error.code).name}") from error
    except UaError as error:
        raise SourceError(f"the server's answer made no sense: {error}") from error
    finally:
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(client.disconnect(), _GOODBYE_S)
        finally:
            client.disconnect_socket()


def _choose(endpoints: Sequence[ua.EndpointDescription], security: str) -> ua.EndpointDescription:
    modes = list(_MODES.values()) if security == "best" else [_MODES[security]]
    usable = [
        endpoint
        for endpoint in endpoints
        if endpoint.SecurityMode in modes
        and endpoint.SecurityPolicyUri in _POLICIES
        and (endpoint.EndpointUrl or "").startswith("opc.tcp")
    ]
    if not usable:
        offered = {
            f"{e.SecurityMode.name.strip('_')} with {str(e.SecurityPolicyUri).split('#')[-1]}" for e in endpoints
        }
        raise SourceError(f"no endpoint fits `security: {security}`: the server has {', '.join(sorted(offered))}")
    return max(usable, key=lambda endpoint: (endpoint.SecurityMode, list(_POLICIES).index(endpoint.SecurityPolicyUri)))


async def _secure(client: Connection, endpoint: ua.EndpointDescription, options: OpcUaOptions, pin: Path) -> None:
    pinned = options.server_fingerprint or (pin.read_text().strip() if pin.exists() else None)
    if endpoint.SecurityMode == _Mode.None_:
        if pinned:
            raise SourceError("the server's certificate is pinned, but it now offers no security: see `security`")
        return
    if not (theirs := uacrypto.x509_from_der(endpoint.ServerCertificate)):
        raise SourceError("the server offers security but sent no certificate: give it one")
    client.server_fingerprint = fingerprint(theirs.public_bytes(Encoding.DER))
    if pinned and pinned != client.server_fingerprint:
        raise SourceError(
            f"the server's certificate is not the pinned one. If it was replaced on purpose, set "
            f"`server_fingerprint: {client.server_fingerprint}`"
        )
    for folder in (pin.parent.parent, pin.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if options.certificate and options.private_key:
        ours = await asyncio.to_thread(Identity.load, options.certificate, options.private_key)
    else:
        ours = await asyncio.to_thread(own_identity, pin.parent)
    client.identity, client.application_uri = ours, ours.application_uri
    policy = _POLICIES[endpoint.SecurityPolicyUri]
    client.security_policy = policy(theirs, ours.certificate, ours.key, endpoint.SecurityMode)
    client.uaclient.set_security(client.security_policy)


async def _sign_in(client: Connection, options: OpcUaOptions) -> None:
    if options.username:
        client.set_user(options.username)
        client.set_password(options.password.get_secret_value() if options.password else "")
    if options.user_certificate and options.user_private_key:
        user = await asyncio.to_thread(Identity.load, options.user_certificate, options.user_private_key)
        client.user_certificate, client.user_private_key = user.certificate, user.key
    try:
        await client.connect()
    except (UaStatusCodeError, ConnectionError) as error:
        why = ua.StatusCode(error.code).name if isinstance(error, UaStatusCodeError) else "it hung up"
        if why in _NOT_SIGNED_IN:
            raise SourceError(f"the server did not let us sign in ({why}): check `username` and `password`") from error
        if client.identity and any(word in why for word in ("Certificate", "Security", "hung up")):
            raise SourceError(f"the server refused us ({why}): make it trust {client.identity}") from error
        raise
