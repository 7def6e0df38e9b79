"""What a stream may touch. The agent's own file is trusted; what the server asks for must be on its allow-list."""

import asyncio
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from jointwatch.errors import InputError

_ENTRY = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<host>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_HOST_NAME = re.compile(r"(?=.*[a-z])[a-z0-9][a-z0-9._-]*")


class NotAllowed(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is not on this edge's allow-list: add it under `allow` in the agent's file")


@dataclass(frozen=True)
class _Hosts:
    hosts: IPv4Network | IPv6Network | str
    port: int | None

    @classmethod
    def parse(cls, entry: str) -> _Hosts:
        match = _ENTRY.fullmatch(entry)
        host = (match["v6"] or match["host"] if match else entry).lower()
        port = int(match["port"]) if match and match["port"] else None
        try:
            return cls(host if _HOST_NAME.fullmatch(host) else ip_network(host, strict=False), port)
        except ValueError:
            raise InputError(
                f"{entry!r} is no address, network, host name or absolute folder: write it like 192.168.1.0/24,"
                " 10.0.0.7:30004, robot-1.plant or /var/log/robots"
            ) from None

    def cover(self, name: str, address: str, port: int) -> bool:
        known = name == self.hosts if isinstance(self.hosts, str) else ip_address(address) in self.hosts
        return known and self.port in (None, port)


class Access:
    def __init__(self, folder: Path, allow: Sequence[str] | None = None) -> None:
        """Relative paths start at `folder`. With no `allow`, the setup is the user's own and may name anything."""
        self._folder = folder
        self._trusted = allow is None
        self._folders = [Path(entry).resolve() for entry in allow or () if entry.startswith("/")]
        self._hosts = [_Hosts.parse(entry) for entry in allow or () if not entry.startswith("/")]

    def file(self, path: Path) -> Path:
        found = (self._folder / path).resolve()
        if not self._trusted and not any(map(found.is_relative_to, self._folders)):
            raise NotAllowed(f"the file {path}")
        if not found.is_file():
            raise InputError(f"there is no file {found}")
        return found

    async def resolve(self, host: str, port: int) -> str:
        """The IP address to use. Connect to it, not to the name, which may resolve differently the next time."""
        if not self._trusted and not self._hosts:
            raise NotAllowed(f"{host}:{port}")
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # IPv4 first: controllers seldom listen on both.
        for address in sorted((str(entry[4][0]) for entry in found), key=lambda address: ":" in address):
            if self._trusted or any(hosts.cover(host, address, port) for hosts in self._hosts):
                return address
        raise NotAllowed(f"{host}:{port}")


@dataclass(frozen=True)
class Address:
    """A stream's URL, and the only way for a connector to turn it into something to connect to."""

    url: SplitResult
    port: int
    access: Access

    @property
    def host(self) -> str:
        """The name as written, for checking a certificate."""
        return self.url.hostname or ""

    async def resolve(self) -> str:
        """The IP address to connect to or listen on, once the allow-list has passed it. Call it on each attempt."""
        return await self.access.resolve(self.host, self.port)


def split_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        parts.port  # noqa: B018  (reading it checks it)
    except ValueError as error:
        raise InputError(f"{public_url(url)} is no URL: its host or port is malformed") from error
    return parts


def public_url(url: str) -> str:
    """The URL without its user, password and query, for status and logs."""
    return re.sub(r"//.*@", "//", url).partition("?")[0]
