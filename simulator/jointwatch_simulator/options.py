"""The command line's spelling of programs and faults: `name,key=value,key=value`."""

from typing import Any

from pydantic import BaseModel, ValidationError

from jointwatch.errors import InputError, explain


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """The name and its options. A value with colons, such as `0:0:1`, is a list."""
    name, *pairs = (part.strip() for part in text.split(","))
    options: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"in {text!r}, {pair!r} should be of the form name=value")
        options[key] = value.split(":") if ":" in value else value
    return name, options


def parse_options[Model: BaseModel](model: type[Model], first_field: str, text: str) -> Model:
    name, options = split_options(text)
    try:
        return model.model_validate({**options, first_field: name})
    except ValidationError as error:
        raise InputError(f"in {text!r}: {explain(error)}") from error
