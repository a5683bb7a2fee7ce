"""This module tells the user which data an answer rests on."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...model.times import spoken
from ..options import SAMPLE_WARNING
from .output import PARTIAL, say

if TYPE_CHECKING:
    import pandas as pd

    from ...catalog.api import Catalog
    from ...catalog.reader.results import Source


def report_sources(sources: Iterable["Source"], *, named: bool = False) -> int:
    """Warn of sample, missing, cached and stale data, and return the exit status.

    A provider that has never published takes nothing from the answer, and is only noted, unless it was `named`.
    """
    sources = list(sources)
    if any(source.sample for source in sources):
        say(SAMPLE_WARNING)
    awaited = [source.provider for source in sources if source.unpublished and not named]
    sources = [source for source in sources if source.provider not in awaited]
    for source in sources:
        age = spoken(source.age) if source.age is not None else ""
        if source.missing:
            say(f"Warning: {source.provider} is left out. {source.error}")
        elif source.cached:
            say(f"Warning: {source.provider} is from the cache, checked {age} ago. {source.error}")
        elif source.error:
            say(f"Warning: {source.provider} {source.error.rstrip('.')}. The catalog's offers stand in.")
        if source.warning:
            say(f"Warning: stale data. {source.warning}")
    if stale := [f"{source.provider} {spoken(source.age)}" for source in sources if source.stale and source.age]:
        say(f"Warning: stale data, last checked this long ago: {', '.join(stale)}.")
    if awaited:
        say(f"Note: no poll of {', '.join(awaited)} has succeeded yet. `catalog doctor {' '.join(awaited)}` says why.")
    return PARTIAL if any(source.missing or (source.error and not source.cached) for source in sources) else 0


def report_frame(catalog: "Catalog", frame: "pd.DataFrame", *, named: bool) -> int:
    """Warn of the providers and the history that a table over time lacks. Return the exit status."""
    status = report_loaded(catalog, named=named)
    for name, error in frame.attrs["errors"].items():
        if not catalog.sources()[name].error:
            say(f"Warning: {name} is left out. {error}")
            status = PARTIAL
    for note in frame.attrs["notes"]:
        say(f"Warning: {note}")
    return status


def report_loaded(catalog: "Catalog", *, named: bool = False) -> int:
    """Warn of sample, missing, cached and stale data among the providers that a catalog has read.

    Return the exit status.
    """
    return report_sources(catalog.sources().values(), named=named)
