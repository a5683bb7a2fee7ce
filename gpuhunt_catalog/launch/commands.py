"""The `render` command for an offer."""

import shlex
from collections.abc import Mapping
from typing import Any

from ..model.errors import UsageError
from ..model.offer import Offer
from ..query.filters import flag
from .render import render

_BEST_FIRST = ("runpod", "akash", "dstack", "skypilot")
ON_THE_MACHINE = "docker"  # For an offer that none of those can rent.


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
    # The disk is chosen in renting, and a file brings its own image.
    given = {name: value for name, value in options.items() if name != "disk"}
    return _joined(ON_THE_MACHINE, given if "file" in given else given | {"image": "IMAGE"})


def _joined(target: str, options: Mapping[str, Any]) -> str:
    words = ["--for", target]
    for name, value in options.items():
        words += [flag(name), str(value)]
    return shlex.join(words)
