"""What a provider declares about itself."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict

from ..model.listing import Continent, CpuArch, Listing, MachineKind

if TYPE_CHECKING:
    from .fees import FeeTable
    from .session import Scrape

MAX_KEY_BYTES = 64 << 10


@dataclass(frozen=True)
class Key:
    """An environment variable that holds a credential."""

    name: str
    required: bool = True
    aliases: tuple[str, ...] = ()  # Other variables that give the same thing, tried in order.
    gives: str = ""  # For an optional key: what it adds, such as "stock".
    secret: bool = True  # False for a setting, such as a profile's name, that ordinary text may hold too.
    unless: str = ""  # For a required key: another declared key whose presence makes this one unnecessary.

    def value(self, environment: Mapping[str, str]) -> str | None:
        values = (environment.get(name, "").strip() for name in (self.name, *self.aliases))
        return next(filter(None, values), None)


class Facts(TypedDict, total=False):
    """What a scraper knows of an offer without asking its API. Each is a field of `Listing`."""

    machine_kind: MachineKind | None
    cpu_arch: CpuArch | None
    shared_memory: bool | None
    network_volumes: bool | None
    continent: Continent | None


@dataclass(frozen=True, kw_only=True)
class Provider:
    """Registered under the entry-point group `gpuhunt_catalog.providers`, whose key is its name."""

    title: str
    scrape: Callable[["Scrape"], None]
    # "yes" makes its parts stock feeds by default, where absence means sold out; the others, price lists.
    reports_stock: Literal["yes", "no", "with a key"]
    checked_against: str = "nothing stated"
    keys: tuple[Key, ...] = ()
    options: tuple[str, ...] = ()  # What `[providers.NAME.options]` may set.
    console: str = ""  # The https address at which one rents, for the web page.
    terms: str = ""  # A caution about its terms of service.
    opt_in: bool = False  # Polled only when named, on the command line or in the configuration.
    slow: bool = False  # Its poll keeps a processor busy for a minute, and gets a workflow job to itself.
    rate: tuple[int, float] = (10, 1)  # At most this many requests in this many seconds.
    concurrency: int = 4
    timeout: float = 20  # Seconds, for one request.
    deadline: float = 300  # Seconds, for the whole poll.
    drifts: tuple[str, ...] = ()  # Columns that wander from poll to poll: logged, but not shown as changes.
    country_of: Callable[[str], str | None] = lambda region: None  # For imported files, which give no country.
    # For what else an imported row leaves unknown. It is asked for the continent with the place alone, and for the
    # other facts with the machine alone.
    facts_of: Callable[[Listing], Facts] = lambda offer: {}
    fees: "FeeTable | None" = None  # For the fees and fabrics that a listing, or an imported row, leaves unknown.
    # A network volume's region and type, by its id. None if that takes a key that is not set.
    find_volume: Callable[["Scrape", str], tuple[str, str | None] | None] | None = None
    private_fields: tuple[str, ...] = ()  # Keys in its JSON replies whose values no recording may hold.

    def missing_keys(self, environment: Mapping[str, str]) -> list[str]:
        present = {key.name for key in self.keys if key.value(environment)}
        return [key.name for key in self.keys if key.required and present.isdisjoint((key.name, key.unless))]


def read_key_file(path: str) -> bytes:
    """For a key that is given as a path. Raises OSError."""
    with open(os.path.expanduser(path), "rb") as file:  # noqa: PTH111, PTH123 (pathlib raises on `~key.json`)
        return file.read(MAX_KEY_BYTES)
