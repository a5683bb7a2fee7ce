"""This module parses the plain values of filters, which are words, switches, prices, chances and versions."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..model.errors import UsageError

MOST_CHARACTERS = 2000


class PublicModelId(str):
    """This type marks a model's id that a server's caller gave.

    Such an id is never read as a path or sent with a token.
    """


def words(value: Any, what: str, separator: str | None = ",") -> list[str]:
    """Return the words of one value or of several. Each value may hold several words with commas between them."""
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    texts = [str(item) for item in items]
    if any(len(text) > MOST_CHARACTERS for text in texts):
        raise UsageError(f"A {what} may have at most {MOST_CHARACTERS} characters.")
    found = [word.strip() for text in texts for word in (text.split(separator) if separator else [text])]
    if texts and not any(found):
        raise UsageError(f"The {what} is empty.")
    return list(filter(None, found))


def switch(value: Any, label: str) -> bool:
    """Return a value as true or false, and refuse any other value."""
    if not isinstance(value, bool | np.bool_):
        raise UsageError(f"{label}: this takes True or False.")
    return bool(value)


def _number(value: Any, what: str, example: str, high: float = math.inf) -> float:
    text = str(value).strip().removeprefix("$")
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") and high == 1 else float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= high:
        raise UsageError(f'"{value}" is not a valid {what}. Write a number such as {example}.')
    return number


def price(value: Any) -> float:
    """Return a price in USD an hour."""
    return _number(value, "price in USD an hour", "2.50")


def chance(value: Any) -> float:
    """Return a chance from 0 to 1."""
    return _number(value, "chance", "0.8 or 80%", high=1)


def read_version(text: str) -> tuple[int, int] | None:
    """Return a version as two numbers, because 12.10 comes after 12.9."""
    found = re.fullmatch(r"([0-9]{1,2})(?:\.([0-9]{1,2})(?:\.[0-9]{1,3})?)?", text)
    return (int(found[1]), int(found[2] or 0)) if found else None


def cuda_version(value: Any) -> tuple[int, int]:
    """Return the least CUDA version that will do, from `12.8`, `12.8+`, `12.8..` or `>=12.8`."""
    version = read_version(str(value).strip().removeprefix(">=").removesuffix("+").removesuffix(".."))
    if version is None:
        raise UsageError(f'"{value}" is not a CUDA version. Write the least that your image needs, such as 12.8.')
    return version
