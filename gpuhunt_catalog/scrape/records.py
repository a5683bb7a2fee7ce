"""Bases for the models of a provider's replies."""

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    """Ignores fields that it does not declare."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class CamelRecord(Record):
    """Declared in snake_case, read from camelCase."""

    model_config = ConfigDict(alias_generator=to_camel)


def complaint(error: ValidationError) -> str:
    """The first field at fault. Never its value, which may be private."""
    first = error.errors(include_input=False)[0]
    return f"{'.'.join(map(str, first['loc'])) or 'the top level'}: {first['msg']}"
