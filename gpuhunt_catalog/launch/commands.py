"""The `render` command for an offer."""

import shlex
from collections.abc import Mapping
from typing import Any

from ..model.errors import UsageError
from ..model.offer import Offer
from ..query.filters import flag
from .render import render

_BEST_FIRST = ("runpod", "akash", "dstack", "skypilot", "docker")


def render_command(offer: Offer, options: Mapping[str, Any] = {}, *, config: str | None = None) -> str:
    return f"catalog render {offer.id} {render_options(offer, options, config=config)}"


def render_options(offer: Offer, options: Mapping[str, Any] = {}, *, config: str | None = None) -> str:
    """For the first target that takes it with these of `render`'s options. They may hold IMAGE, to be filled in."""
    for target in _BEST_FIRST:
        for given in (options, {**options, "image": "IMAGE"}):
            try:
                render(offer, target, config=config, **given)
            except UsageError:
                continue
            return _joined(target, given)
    return _joined(_BEST_FIRST[-1], {**options, "image": "IMAGE"})  # It will say what is in the way.


def _joined(target: str, options: Mapping[str, Any]) -> str:
    words = ["--for", target]
    for name, value in options.items():
        words += [flag(name), str(value)]
    return shlex.join(words)
