"""Times are integer nanoseconds inside, and RFC 3339 text in the API."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from jointwatch.errors import InputError
from jointwatch.tables import SECOND

MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 9_000_000_000 * SECOND
"""In the year 2255, and far enough below 2**63 to add a year to."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A "+" that nobody escaped in a query arrives as a space.
_RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[-+ ]\d\d:\d\d)", re.ASCII)


def format_time(ns: int) -> str:
    seconds, fraction = divmod(ns, SECOND)
    digits = f".{fraction:09d}".rstrip("0") if fraction else ""
    return f"{(_EPOCH + timedelta(seconds=seconds)).isoformat()[:19]}{digits}Z"


def format_minute(ns: int) -> str:
    return f"{format_time(ns)[:16].replace('T', ' ')} UTC"


def in_words(ns: int) -> str:
    for size, unit in ((DAY, "days"), (HOUR, "h"), (MINUTE, "min")):
        if ns >= 2 * size:
            return f"{ns // size} {unit}"
    return f"{ns // SECOND} s"


def parse_time(text: object) -> int:
    match = _RFC_3339.fullmatch(text.upper()) if isinstance(text, str) else None
    if not match:
        raise InputError("a time is written with its zone, like 2027-01-31T08:00:00Z")
    seconds = (datetime.fromisoformat(match[1] + match[3].replace(" ", "+")) - _EPOCH) // timedelta(seconds=1)
    ns = seconds * SECOND + int((match[2] or "")[:9].ljust(9, "0"))
    if not 0 <= ns <= END_OF_TIME:
        raise InputError("a time lies between the years 1970 and 2255")
    return ns


_AS_TEXT = PlainSerializer(format_time, return_type=str, when_used="json")
_SCHEMA = WithJsonSchema({"type": "string", "format": "date-time", "examples": ["2027-01-31T08:00:00Z"]})

TimeIn = Annotated[int, BeforeValidator(parse_time), _AS_TEXT, _SCHEMA]
"""For requests. It takes only text, since a bare number could be in any unit."""

Time = Annotated[int, BeforeValidator(lambda at: parse_time(at) if isinstance(at, str) else at), _AS_TEXT, _SCHEMA]
"""For responses: give it nanoseconds."""
