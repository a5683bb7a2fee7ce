"""`Detail[float]`: a field of a reply that is unknown if it cannot be read, and costs its record nothing more."""

from typing import Annotated, Any, TypeVar

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

T = TypeVar("T")


def _or_unknown(value: Any, read: ValidatorFunctionWrapHandler) -> Any:
    try:
        return read(value)
    except ValidationError:
        return None


Detail = Annotated[T | None, WrapValidator(_or_unknown)]
