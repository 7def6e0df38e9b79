"""A YAML file that people edit, read so that nothing changes by surprise and each error names its line."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from jointwatch.errors import InputError, message_of
from jointwatch.names import NAME_PATTERN

MAX_BYTES = 4_000_000

Place = Sequence[str | int]

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_TAG = "tag:yaml.org,2002:"
_PLAINER = {
    "missing": "is missing",
    "tuple_type": "should be a list, with `- ` before each entry",
    "model_type": "should be settings, each written `key: value`",
    "dict_type": "should be settings, each written `key: value`",
}


def _as_written(text: str) -> Any:
    """`007`, `1.10` and `no` stay text, unlike in YAML 1.1. Where a number is wanted, pydantic still finds one."""
    for kind in (int, float):
        with suppress(ValueError):
            if str(kind(text)) == text and text[-1].isdigit():
                return kind(text)
    return {"true": True, "false": False}.get(text, text)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in keys:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            keys.add(str(key.value))
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}

    def with_variables(self, node: yaml.ScalarNode) -> str:
        def fill(match: re.Match[str]) -> str:
            if not match[1] and match[2] not in os.environ:
                raise yaml.MarkedYAMLError(problem=f"the variable {match[2]} is not set", problem_mark=node.start_mark)
            return match[0][1:] if match[1] else os.environ[match[2]]

        return _VARIABLE.sub(fill, node.value)


for _kind in ("int", "float", "bool", "timestamp"):
    _Loader.add_constructor(_TAG + _kind, lambda _, node: _as_written(node.value))
_Loader.add_constructor(_TAG + "str", _Loader.with_variables)


def parse_value(key: str, text: str) -> Any:
    """One value from the command line: a list or mapping as in the file, and anything else as it is typed."""
    try:
        return yaml.load(text, _Loader) if text.startswith(("[", "{")) else _as_written(text)
    except yaml.YAMLError:
        raise InputError(f"the value of {key} is no YAML list or mapping") from None


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"{path} is too large for a configuration: the limit is {MAX_BYTES:,} bytes")
        try:
            loader = _Loader(text)
            self._root = loader.get_single_node()
            self.data = self._root and loader.construct_document(self._root)
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            hint = ": indent with spaces" if "'\\t'" in str(error.problem) else ""
            raise InputError(f"{path}{line}: {error.problem}{hint}") from None
        except yaml.YAMLError, RecursionError:
            raise InputError(f"{path} is not YAML text: save it as UTF-8") from None
        if not isinstance(self.data, dict):
            raise InputError(f"{path} holds no settings: `jointwatch edge probe URL` writes a file to start from")

    def error(self, place: Place, problem: str) -> InputError:
        return InputError(f"{self.path}, {self._describe(place, problem)}")

    def invalid(self, error: ValidationError, within: Place, known: Sequence[str]) -> InputError:
        """`known` are the keys to suggest for a misspelt one. Values are left out, since they may be secrets."""
        problems = []
        # A misspelt key comes first, since it often explains the one that is missing.
        for found in sorted(error.errors(), key=lambda found: found["type"] != "extra_forbidden")[:3]:
            problem = message_of(found)
            if found["type"] == "extra_forbidden":
                key = str(found["loc"][-1])
                close = get_close_matches(key.lower(), known, 1)
                problem = "not a setting here" + (f" (did you mean `{close[0]}`?)" if close and close != [key] else "")
            elif found.get("ctx", {}).get("pattern") == NAME_PATTERN:
                problem = "use up to 63 letters, digits, '.', '-' and '_'"
            problems.append(self._describe((*within, *found["loc"]), _PLAINER.get(found["type"], problem)))
        return InputError(f"{self.path}, {'; '.join(problems)}")

    def _describe(self, place: Place, problem: str) -> str:
        node, line = self._root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == step]):
                line, node = pairs[-1][0].start_mark.line, pairs[-1][1]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
        name = ".".join(str(step) for step in place if not isinstance(step, int))
        return f"line {line + 1}: {name}{': ' * bool(name)}{problem}"
