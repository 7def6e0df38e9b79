"""ETags, so that one person's edit does not overwrite another's."""

import hashlib
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Response
from pydantic import BaseModel

from jointwatch_services.errors import Stale


@dataclass(frozen=True)
class Tagger:
    """A tag is a hash of the resource. Pass `version` instead where parts of the resource change by themselves."""

    response: Response
    expected: str | None

    def send[Model: BaseModel](self, resource: Model, version: object = None) -> Model:
        self.response.headers["ETag"] = _tag(resource if version is None else version)
        return resource

    def check(self, current: object) -> None:
        """Refuse if `If-Match` names another state than this resource or version. Call it with the row locked."""
        # A proxy that compresses responses marks their tags as weak.
        tags = {tag.strip().removeprefix("W/") for tag in (self.expected or "*").split(",")}
        if not tags & {"*", _tag(current)}:
            raise Stale("someone else has changed this since you read it: read it again, then repeat your change")


def _tag(state: object) -> str:
    text = state.model_dump_json() if isinstance(state, BaseModel) else str(state)
    return f'"{hashlib.sha256(text.encode()).hexdigest()[:24]}"'


async def _tagger(
    response: Response,
    if_match: Annotated[str | None, Header(alias="If-Match", description="The `ETag` that you last read.")] = None,
) -> Tagger:
    return Tagger(response, if_match)


ETags = Annotated[Tagger, Depends(_tagger)]
