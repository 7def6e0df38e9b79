"""Records over plain TCP, from a controller that listens or one that connects. Not a byte is ever sent to it."""

import asyncio
import re
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, IPvAnyNetwork, field_validator, model_validator

from jointwatch_edge.access import Address
from jointwatch_edge.connectors.base import Connector
from jointwatch_edge.connectors.formats import Binary, Delimited, Format, Json, Xml, parse_columns
from jointwatch_edge.connectors.link import BACKLOG_BYTES, GULP_S, Closed, Link
from jointwatch_edge.connectors.records import Recorder, RecordOptions
from jointwatch_edge.reasons import SourceError, reason_for
from jointwatch_edge.stream import Stream

_MAX_SENDERS = 256  # above what can wait to be accepted, so that only forgotten ones are dropped
_FIRST_MARK = re.compile(rb"[^\s\0\x02\[\xef\xbb\xbf]")


class TcpOptions(RecordOptions):
    protocol = "tcp"

    format: Literal["json", "xml", "delimited", "binary"] | None = Field(
        default=None, description="Text is told by its first character."
    )
    records: str | None = Field(default=None, description="The path of the list of records in a batch.")
    columns: str | None = Field(default=None, description="Such as time,position[6]; in binary, with types.")
    separator: str | None = Field(default=None, pattern=r'^[^\r\n"]$')
    byte_order: Literal["big", "little"] | None = None
    marker: str = Field(default="", pattern=r"^([0-9A-Fa-f]{2} ?){0,32}$", description="What starts a binary record.")
    listen: bool = Field(default=False, description="Wait at the URL's address for the controller to connect.")
    sender: IPvAnyNetwork | None = Field(default=None, description="The address or network that may connect.")

    @field_validator("columns")
    @classmethod
    def _are_columns(cls, columns: str | None) -> str | None:
        if columns is not None:
            parse_columns(columns)
        return columns

    @model_validator(mode="after")
    def _binary_is_described(self) -> Self:
        typed = [bool(kind) for path, kind in parse_columns(self.columns) if path != "_"] if self.columns else [False]
        if self.format == "binary" and not (all(typed) and self.byte_order):
            raise ValueError("binary records need a `byte_order`, and `columns` like time:uint32,position:float32[6]")
        if self.format != "binary" and any(typed):
            raise ValueError("columns with types need `format: binary`")
        return self

    def new_format(self, first_character: bytes) -> Format:
        kind = self.format or {b"{": "json", b"<": "xml"}.get(first_character)
        if kind == "binary":
            return Binary(self.columns or "", self.byte_order or "big", bytes.fromhex(self.marker))
        if kind in ("json", "xml"):
            return Json(self.records) if kind == "json" else Xml(self.records)
        return Delimited(self.columns, self.separator)


class Tcp(Connector[TcpOptions]):
    options_model = TcpOptions

    def __init__(self, address: Address, options: TcpOptions, data_dir: Path) -> None:
        super().__init__(address, options, data_dir)
        self._recorder = Recorder(options, may_rename=True)

    @property
    def changes_only(self) -> bool:
        return self.options.changes_only

    async def run(self, stream: Stream) -> None:
        host = await self.address.resolve()
        self._recorder.begin(stream)
        await (self._listen_at(host, stream) if self.options.listen else self._connect_to(host, stream))

    async def _connect_to(self, host: str, stream: Stream) -> None:
        with closing(Link("the controller")) as link:
            await asyncio.get_running_loop().create_connection(lambda: link, host, self.address.port)
            await self._read(link, stream)

    async def _read(self, link: Link, stream: Stream) -> None:
        data = await link.read()
        while not (mark := _FIRST_MARK.search(data)) and not self.options.format:
            data = await link.read()
        records = self.options.new_format(mark[0] if mark else b"")
        self.description = f"a TCP source of {type(records).__name__.lower()} records"
        while True:
            self._recorder.add(records.feed(data))
            hurry = self._recorder.by_arrival or len(data) >= BACKLOG_BYTES
            await asyncio.sleep(0 if hurry else min(GULP_S, stream.pause_s))
            data = await link.read()

    async def _listen_at(self, host: str, stream: Stream) -> None:
        """Connections may overlap: some controllers make one for each record, and a rebooted one never hangs up."""
        if not (self.options.sender or ip_address(host).is_loopback):
            raise SourceError("anyone could send here: give `sender`, the controller's address")
        senders: dict[Link, asyncio.Task[None]] = {}

        def accept() -> Link:
            if len(senders) >= _MAX_SENDERS:
                senders.pop(next(iter(senders))).cancel()
            link = Link("the controller")
            senders[link] = asyncio.create_task(self._serve(link, stream))
            senders[link].add_done_callback(lambda _: senders.pop(link, None))
            senders[link].add_done_callback(lambda _: link.close())
            return link

        listener = await asyncio.get_running_loop().create_server(accept, host, self.address.port)
        began = stream.heard_at
        try:
            while True:
                await asyncio.sleep(min(1, self.options.silence_s / 4))
                # Only the controller can connect again, so one that pauses is not hung up on.
                if senders and stream.heard_at > began:
                    stream.alive()
        finally:
            listener.close()
            for task in senders.values():
                task.cancel()

    async def _serve(self, link: Link, stream: Stream) -> None:
        try:
            await self._admit(await link.peer())
            await self._read(link, stream)
        except Closed:
            pass
        except Exception as error:
            self._recorder.note("connection", f"a connection was ended: {reason_for(error)}")

    async def _admit(self, peer: str) -> None:
        if self.options.sender and ip_address(peer) not in self.options.sender:
            raise SourceError(f"{peer} is not the `sender`")
        await self.address.access.resolve(peer, self.address.port)
