"""This library finds GPU offers, with their prices, their stock and their chances of being in stock now.

from gpuhunt_catalog import Catalog

for offer in Catalog().query(gpu="H100:8", region="europe", network_volume=True):
    print(offer.provider, offer.region, offer.price, offer.chance)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .model.release import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from .catalog.api import Catalog as Catalog
    from .catalog.asynchronous import AsyncCatalog as AsyncCatalog
    from .catalog.history.changes import Changes as Changes
    from .catalog.history.versions import Version as Version
    from .catalog.market.past import Past as Past
    from .catalog.plan.plan import Plan as Plan
    from .catalog.reader.health import Health as Health
    from .catalog.reader.results import Offers as Offers
    from .catalog.reader.results import Source as Source
    from .launch.render import render as render
    from .launch.runfiles.detect import read_run_file as read_run_file
    from .launch.runfiles.run_file import RunFile as RunFile
    from .ledger.timeline import Sighting as Sighting
    from .model.change import Change as Change
    from .model.errors import CatalogError as CatalogError
    from .model.errors import NotFoundError as NotFoundError
    from .model.errors import StoreError as StoreError
    from .model.errors import UsageError as UsageError
    from .model.offer import Offer as Offer
    from .model.quote import Quote as Quote
    from .model.volumes import Volume as Volume
    from .query.filters import Filters as Filters
    from .query.gpuhunt import from_gpuhunt as from_gpuhunt
else:
    # A name is imported on first use, so that a program pays only for what it calls.
    _NAMES = {
        "catalog.api": "Catalog",
        "catalog.asynchronous": "AsyncCatalog",
        "catalog.history.changes": "Changes",
        "catalog.history.versions": "Version",
        "catalog.market.past": "Past",
        "catalog.plan.plan": "Plan",
        "catalog.reader.health": "Health",
        "catalog.reader.results": "Offers Source",
        "launch.render": "render",
        "launch.runfiles.detect": "read_run_file",
        "launch.runfiles.run_file": "RunFile",
        "ledger.timeline": "Sighting",
        "model.change": "Change",
        "model.errors": "CatalogError NotFoundError StoreError UsageError",
        "model.offer": "Offer",
        "model.quote": "Quote",
        "model.volumes": "Volume",
        "query.filters": "Filters",
        "query.gpuhunt": "from_gpuhunt",
    }
    _MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted([*_MODULES, "__version__"])

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
