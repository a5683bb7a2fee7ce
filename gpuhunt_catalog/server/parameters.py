"""This module declares what a server's caller may ask.

No parameter calls a cloud, waits, writes or reads a local file.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from ..model.errors import UsageError, did_you_mean
from ..query.filters import OPTIONS, Option
from ..query.values import PublicModelId

LONGEST_VALUE = 500  # One parameter may have this many characters, however often it is repeated.
LONGEST_TOKEN = 8000
MOST_NAMES = 20

_MEANT = {"cursor": ' Give a cursor as "since".', "next": ' Give that as "page".'}
# In a URL, + stands for a space. After a figure or before a time's offset, a space means nothing, and + was meant.
_LOST_PLUS = re.compile(r"(?<=[0-9])([MGT]i?B?)? (?=$|[,:])|(?<=[0-9]{2}:[0-9]{2}) (?=[0-9]{2}:?[0-9]{2}$)", re.I)
_NAMES = {name for name, option in OPTIONS.items() if option.form == "repeated"} - {"gpu"}  # They hold no range.
_NOT_SERVED = {
    **dict.fromkeys(("live", "wait"), "would call a cloud or wait"),
    **dict.fromkeys(("volume", "file", "config", "store"), "would read the server's own files"),
}


@dataclass(frozen=True)
class Parameter:
    """This describes one parameter of a route or a tool."""

    help: str
    kind: str = "string"  # This is the type's name in JSON Schema. An array holds strings.
    required: bool = False
    most: int = LONGEST_VALUE  # This limits an integer's value, or else the number of characters.

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        """Return pydantic's reader for one value, from which the published schema comes too."""
        types: dict[str, Any] = {
            "array": list[str],
            "boolean": bool,
            "integer": Annotated[int, Field(ge=0, le=self.most)],
            "string": Annotated[str, Field(max_length=self.most)],
        }
        return TypeAdapter(types[self.kind])

    @property
    def schema(self) -> dict[str, Any]:
        """Return the parameter's JSON Schema."""
        return self.adapter.json_schema()


Parameters = Mapping[str, Parameter]


def declared(options: Mapping[str, Option], *, required: Iterable[str] = ()) -> dict[str, Parameter]:
    """Return the parameters for these declared options."""
    kinds = {"value": "string", "repeated": "array", "switch": "boolean"}
    return {
        name: Parameter(option.help, kinds[option.form], name in required)
        for name, option in options.items()
        if option.form in kinds and name not in _NOT_SERVED
    }


def filters(*without: str) -> dict[str, Parameter]:
    """Return the filters that a caller may use."""
    return declared({name: option for name, option in OPTIONS.items() if name not in without})


def limit(default: int, most: int) -> dict[str, Parameter]:
    """Return the parameter `limit`, with its default and its maximum."""
    return {"limit": Parameter(f"At most this many. Default: {default}.", "integer", most=most)}


def with_plus_signs(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Restore the plus sign in values such as `8+`, which a URL turns into a space."""
    return [(name, value if name in _NAMES else _LOST_PLUS.sub(r"\1+", value)) for name, value in pairs]


def read(given: Iterable[tuple[str, Any]], parameters: Parameters) -> dict[str, Any]:
    """Convert a URL's pairs of texts, or JSON's values, into the library's arguments."""
    grouped: dict[str, list[Any]] = {}
    for name, value in given:
        if name in _NOT_SERVED:
            raise UsageError(f'"{name}" {_NOT_SERVED[name]}, and is not served. Use the command or the library.')
        if name not in parameters:
            hint = _MEANT.get(name) or did_you_mean(name[:50], parameters)
            raise UsageError(f'No parameter is called "{name[:50]}".{hint}')
        if value is not None:
            grouped.setdefault(name, []).extend(value if isinstance(value, list) else [value])
    for name, parameter in parameters.items():
        if parameter.required and not grouped.get(name):
            raise UsageError(f'"{name}" is needed. {parameter.help}')
    return {
        name: _value(name, parameters[name], values)
        for name, values in grouped.items()
        if values or parameters[name].kind != "array"
    }


def _value(name: str, parameter: Parameter, values: list[Any]) -> Any:
    texts = [str(int(given) if isinstance(given, float) and given.is_integer() else given) for given in values]
    longest = LONGEST_VALUE if parameter.kind == "integer" else parameter.most
    if sum(map(len, texts)) > longest or (parameter.kind == "array" and ",".join(texts).count(",") >= MOST_NAMES):
        raise UsageError(f'"{name}" may have at most {longest:,} characters, and {MOST_NAMES} names.')
    if parameter.kind == "array":
        return texts
    if len(texts) != 1:
        raise UsageError(f'"{name}" is given {len(texts)} times, and takes one value.')
    if name == "model":
        return PublicModelId(texts[0])
    try:
        return parameter.adapter.validate_python(texts[0])
    except ValidationError:
        expected = {"boolean": "true or false", "integer": f"a whole number from 0 to {parameter.most:,}"}
        raise UsageError(f'"{name}" takes {expected.get(parameter.kind, "text")}, and not "{texts[0]}".') from None
