"""Turns a JSON or XML document into records: the paths of its fields, such as `joints[0].current`, and their values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from pydantic_core import from_json

from jointwatch.errors import InputError
from jointwatch.files.timeunits import clock_unit

type Record = tuple[tuple[str, ...], Sequence[Any]]

MAX_RECORD_BYTES = 1_000_000
MAX_FIELDS = 4_096

_MAX_PATH = 256
_TOO_MANY = f"it has over {MAX_FIELDS:,} fields"
_NESTED = frozenset((dict, list))
_TAG_KEYS = (("id", "v"), ("id", "value"), ("name", "value"), ("tag", "value"))


def read_json(data: bytes, batch: str | None, within: str = "", name: str = "") -> Iterator[Record]:
    """`batch` is the path of the list of records, where it cannot be told.

    `within` goes before every path. `name` does so instead where the document is a bare value or array, or has
    a field called `value`, and so does not say what it holds.
    """
    if len(data) > MAX_RECORD_BYTES:
        raise InputError(f"it is over {MAX_RECORD_BYTES:,} bytes")
    try:
        document = from_json(data.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
    except ValueError as error:
        raise InputError(f"it is no JSON: {error}") from None
    return _records(document, batch, within, name)


def read_xml(data: bytes, batch: str | None) -> Iterator[Record]:
    """`data` is one element. It starts with its own tag, so it has no DTD, and no entity can be expanded."""
    try:
        return _records(_as_fields(ElementTree.fromstring(data), 0), batch, "", "")
    except ElementTree.ParseError as error:
        raise InputError(f"it is no XML: {error}") from None


def _as_fields(element: ElementTree.Element, depth: int) -> Any:
    if depth > _MAX_PATH // 2:
        raise InputError("it is nested too deeply")
    text = (element.text or "").strip()
    if not (len(element) or element.attrib):
        return text
    children = defaultdict(list)
    for child in element:
        children[child.tag.rpartition("}")[2]].append(_as_fields(child, depth + 1))
    fields = {tag: found[0] if len(found) == 1 else found for tag, found in children.items()}
    return element.attrib | fields | ({"": text} if text else {})


def _records(document: Any, batch: str | None, within: str, name: str) -> Iterator[Record]:
    for sample in _samples(document, batch):
        paths: list[str] = []
        values: list[Any] = []
        if type(sample) is dict and "value" not in sample:
            _flatten(sample, within, paths, values)
        else:
            _flatten(sample if type(sample) is dict else {"" if name else "value": sample}, name, paths, values)
        yield tuple(paths), values


def _samples(document: Any, batch: str | None) -> Sequence[Any]:
    if batch:
        for key in batch.split("."):
            if not (isinstance(document, dict) and key in document):
                raise InputError(f"it has no `{batch}`")
            document = document[key]
    if type(document) is dict:
        if (clock := _clock_key(tuple(document))) and type(document[clock]) is list:
            rows = len(document[clock])
            columns = {key: column for key, column in document.items() if type(column) is list and len(column) == rows}
            return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        # A list of objects may be the joints of one sample. It is a batch only if each has a time of its own.
        for items in document.values():
            if type(items) is list and items and type(items[0]) is dict and _clock_key(tuple(items[0])):
                document = items
                break
    if not (type(document) is list and document and type(document[0]) is dict):
        return (document,)
    return document if _untagged(document[0]) is document[0] else list(map(_untagged, document))


@lru_cache(maxsize=256)
def _clock_key(keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys[:MAX_FIELDS] if clock_unit(key[:_MAX_PATH]) is not None), None)


def _untagged(item: Any) -> Any:
    """Gateways send `{"id": "current1", "v": 0.4, "q": true, "t": ...}`, where `q` says that the value is good."""
    for name, value in _TAG_KEYS if type(item) is dict else ():
        if value in item and type(item.get(name)) is str:
            clock = _clock_key(tuple(item))
            return {item[name]: None if item.get("q") is False else item[value]} | (
                {clock: item[clock]} if clock else {}
            )
    return item


def _flatten(node: Any, within: str, paths: list[str], values: list[Any]) -> None:
    keyed = type(node) is dict
    own = _paths(within, tuple(node) if keyed else len(node))
    for path, item in zip(own, node.values() if keyed else node, strict=True):
        if (kind := type(item)) is list and item and type(item[0]) not in _NESTED:
            paths += _paths(path, len(item))
            values += item
        elif kind in _NESTED:
            _flatten(item, path, paths, values)
        else:
            paths.append(path)
            values.append(item)
        if len(paths) > MAX_FIELDS:
            raise InputError(_TOO_MANY)


@lru_cache(maxsize=1024)
def _paths(within: str, keys: tuple[str, ...] | int) -> tuple[str, ...]:
    if (keys if isinstance(keys, int) else len(keys)) > MAX_FIELDS:
        raise InputError(_TOO_MANY)
    if isinstance(keys, int):
        paths = tuple(f"{within}[{index}]" for index in range(keys))
    else:
        paths = tuple(f"{within}.{key}" if within and key else within or key for key in keys)
    if max(map(len, paths), default=0) > _MAX_PATH:
        raise InputError(f"a field's path is over {_MAX_PATH} characters long")
    return paths
