"""This module completes GPUs, regions and providers in the shell."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import click

from ..model.errors import CatalogError
from ..settings import load_settings


def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """Return the GPUs, regions or providers that begin with the typed text.

    The names come from the built-in tables and the local cache, so that a key press never waits for a network.
    """
    from ..model.gpu_table import FAMILIES
    from ..model.places import COUNTRY_NAMES, GROUPS

    countries = [name.lower().replace(" ", "-") for name in COUNTRY_NAMES.values()]
    names = {"gpu": [*FAMILIES], "region": [*GROUPS, *countries], "provider": []}[parameter.name or ""]
    with suppress(CatalogError):
        for provider, (gpus, regions) in _names_in_heads(context.params).items():
            names += {"gpu": gpus, "region": regions, "provider": [provider]}[parameter.name or ""]
    before, comma, last = typed.rpartition(",")
    fitting = {name for name in names if name.isprintable() and name.lower().startswith(last.lower())}
    return [before + comma + name for name in sorted(fitting)]


def _names_in_heads(options: Mapping[str, Any]) -> dict[str, tuple[Iterable[str], Iterable[str]]]:
    from ..catalog.reader.loader import Loader
    from ..store.cache import CachedStore
    from ..store.store import Store

    settings = load_settings(options.get("store"), options.get("config"))
    store = Store.open(settings)
    if store.blobs.remote:
        store = CachedStore(store.blobs, settings.cache_path(), offline=True)
    loader = Loader(store, settings.timeout.total_seconds(), pin=None, refresh=None)
    snapshots = (loaded.published.snapshot for loaded in loader.get(loader.names(), ()) if loaded.published)
    return {snapshot.provider: (snapshot.gpus, snapshot.regions) for snapshot in snapshots}
