"""This module loads made-up replies for the demo and the contract tests.

A provider's `sample` package has `reply(request, at)`, which answers as its API would at that time, and
optionally `KEYS`, the names of the keys to pretend are set, and `EVERY_HOURS`, how often the demo polls it
(otherwise the demo leaves it out).
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec

import httpx

from ..model.times import HOUR_MS, to_ms
from .rates import ECB
from .registry import entry_point

_RATES = """<!-- Made up. --><Envelope xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref"><Cube>
<Cube time="2026-01-02"><Cube currency="USD" rate="1.10"/><Cube currency="INR" rate="100"/></Cube></Cube></Envelope>"""


@dataclass(frozen=True)
class Sample:
    """A sample is a provider's made-up API, with made-up keys for it."""

    environment: dict[str, str]
    every_hours: int | None
    _reply: Callable[[httpx.Request, datetime], httpx.Response]

    def reply(self, request: httpx.Request, at: datetime) -> httpx.Response:
        """Return the made-up reply to a request at a given time. Requests for exchange rates are answered too."""
        return httpx.Response(200, text=_RATES) if request.url == ECB else self._reply(request, at)

    def transport(self, at: datetime) -> httpx.BaseTransport:
        """Return an HTTP transport that gives the made-up replies for a given time."""
        return httpx.MockTransport(lambda request: self.reply(request, at))


def load_sample(provider: str) -> Sample | None:
    """Return a provider's sample, or None if the provider has no `sample` package."""
    package = import_module(entry_point(provider).module)
    if not hasattr(package, "__path__") or not find_spec(f"{package.__name__}.sample"):
        return None
    module = import_module(f"{package.__name__}.sample")
    keys = {name: f"made-up-{name.lower()}" for name in getattr(module, "KEYS", ())}
    return Sample(keys, getattr(module, "EVERY_HOURS", None), module.reply)


def level(name: str, at: datetime) -> float:
    """Return a made-up level of supply from 0 to 1, which holds for a few hours and is the same in every run."""
    hour = to_ms(at) // HOUR_MS
    if hour % 24 == int(_draw(name, -3) * 24):  # Everything is in stock once a day, so the demo has the docs' offers.
        return 1
    spell = 2 + int(_draw(name, -1) * 7)
    return _draw(name, (hour + int(_draw(name, -2) * spell)) // spell)


@lru_cache(maxsize=8192)
def _draw(name: str, step: int) -> float:
    return random.Random(f"{name}/{step}").random()
