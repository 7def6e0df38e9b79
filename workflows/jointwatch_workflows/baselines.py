"""A baseline: all that a workflow learnt about one healthy robot, as data that is safe to open."""

import zlib
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from jointwatch.arms import Arm
from jointwatch.errors import InputError
from jointwatch.packing import pack, unpack
from jointwatch_operators.contract import Model
from jointwatch_workflows.spec import Workflow

FORMAT = 1
_MAGIC = b"JWMODEL"


@dataclass(frozen=True)
class Baseline:
    """Stored as `JWMODEL`, a format byte, a little-endian CRC-32 of the rest, and the fields as MessagePack."""

    workflow: Workflow
    arm: Arm | None = None
    models: dict[str, Model] = field(default_factory=dict)
    """By node."""
    seconds: float = 0.0
    """How much data it was learnt from."""

    @property
    def notes(self) -> list[str]:
        return self._gather("notes")

    @property
    def provisional(self) -> list[str]:
        """Why it should be learnt again from more data; empty if it need not."""
        return self._gather("provisional")

    @property
    def reveals(self) -> dict[str, str]:
        """For each cause, "" if some node can find it in this robot's data, or else why none can."""
        found: dict[str, str] = {}
        for model in self.models.values():
            for cause, reason in model.get("reveals", {}).items():
                found[cause] = found.get(cause, reason) and reason
        return found

    def _gather(self, name: str) -> list[str]:
        return [str(line) for model in self.models.values() for line in model.get(name, ())]

    def encode(self) -> bytes:
        arm = self.arm.model_dump(mode="json") if self.arm else None
        workflow = self.workflow.model_dump(mode="json")
        body = pack({"workflow": workflow, "arm": arm, "models": self.models, "seconds": self.seconds})
        return _MAGIC + bytes([FORMAT]) + zlib.crc32(body).to_bytes(4, "little") + body

    @classmethod
    def decode(cls, data: bytes) -> Baseline:
        head, body = data[len(_MAGIC) : len(_MAGIC) + 5], data[len(_MAGIC) + 5 :]
        if not data.startswith(_MAGIC) or not body:
            raise InputError("this is not a model: `jointwatch learn` makes one")
        if head[0] != FORMAT:
            raise InputError(f"this model has format {head[0]}, which needs a newer Jointwatch")
        if zlib.crc32(body).to_bytes(4, "little") != head[1:]:
            raise InputError("this model is damaged or cut short: copy or learn it again")
        fields: Any = unpack(body)
        try:
            arm = Arm.model_validate(fields["arm"]) if fields["arm"] else None
            models = {str(node): dict(model) for node, model in dict(fields["models"]).items()}
            return cls(Workflow.model_validate(fields["workflow"]), arm, models, float(fields["seconds"]))
        except (KeyError, TypeError, ValueError, ValidationError) as error:
            raise InputError("this model is damaged: its fields are not those of a model") from error
