"""The options of an OPC UA stream."""

import re
from typing import Literal, Self

from asyncua import ua
from asyncua.ua.uaerrors import UaError
from pydantic import Field, field_validator, model_validator

from jointwatch_edge.connectors.mapping import MappedOptions, SignIn
from jointwatch_edge.options import File


class OpcUaOptions(MappedOptions, SignIn):
    protocol = "opc.tcp"

    robotics: bool = Field(default=True, description="Read the axes that OPC 40010 describes, besides `signals`.")
    device: str | None = Field(default=None, description="Which motion device, where there are several.")
    rate_hz: float | None = Field(default=None, ge=0.01, le=10_000, description="Else as fast as the server can.")
    publish_s: float = Field(default=0.1, ge=0.01, le=5, description="How often the server sends what it has queued.")
    queue_size: int = Field(default=5_000, ge=2, le=1_000_000, description="For each node, at the server.")
    clock: Literal["source", "server"] = Field(default="source", description="Which of a value's two times to keep.")
    align_s: float = Field(default=0.001, ge=0, le=10)
    security: Literal["best", "encrypt", "sign", "none"] = "best"
    server_fingerprint: str | None = Field(default=None, description="SHA-256. Else the first one seen is kept.")
    certificate: File | None = Field(default=None, description="The agent's own. Else it makes one.")
    private_key: File | None = None
    user_certificate: File | None = Field(default=None, description="To sign in with, in place of a password.")
    user_private_key: File | None = None

    @field_validator("signals")
    @classmethod
    def _are_nodes(cls, signals: dict[str, str]) -> dict[str, str]:
        for source in signals.values():
            try:
                ua.ExpandedNodeId.from_string(source)
            except UaError:
                raise ValueError(f"{source!r} is no node: write it like nsu=urn:maker:robot;s=Current") from None
        return signals

    @field_validator("server_fingerprint")
    @classmethod
    def _is_fingerprint(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch("[0-9a-f]{64}", given := re.sub(r"[\s:]", "", given).lower()):
            raise ValueError("give the certificate's SHA-256 fingerprint, 64 hexadecimal digits, as `probe` shows it")
        return given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.certificate) != bool(self.private_key) or bool(self.user_certificate) != bool(
            self.user_private_key
        ):
            raise ValueError("a certificate and its private key go together")
        if self.user_certificate and self.username:
            raise ValueError("give `username` or `user_certificate`, not both")
        if self.security == "none" and self.server_fingerprint:
            raise ValueError("`server_fingerprint` cannot be checked with `security: none`")
        return self
