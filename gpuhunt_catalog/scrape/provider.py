"""This module defines what a provider declares about itself."""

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
    """A key is an environment variable that holds a credential."""

    name: str
    required: bool = True
    aliases: tuple[str, ...] = ()  # These other variables are tried in order if the first is not set.
    gives: str = ""  # An optional key adds this, such as "stock".
    secret: bool = True  # False for a setting, such as a profile's name, that ordinary text may hold too.
    unless: str = ""  # A required key is not needed if this other key is set.

    def value(self, environment: Mapping[str, str]) -> str | None:
        """Return the value of the first of the key's variables that is set, or None."""
        values = (environment.get(name, "").strip() for name in (self.name, *self.aliases))
        return next(filter(None, values), None)


class Facts(TypedDict, total=False):
    """These are the facts that a scraper knows of an offer without asking its API. Each is a field of `Listing`."""

    machine_kind: MachineKind | None
    cpu_arch: CpuArch | None
    shared_memory: bool | None
    network_volumes: bool | None
    continent: Continent | None


@dataclass(frozen=True, kw_only=True)
class Provider:
    """This class declares a provider. Its key in the entry-point group `gpuhunt_catalog.providers` is its name."""

    title: str
    scrape: Callable[["Scrape"], None]
    # With "yes", parts are stock feeds by default, so a missing offer is sold out. Otherwise they are price lists.
    reports_stock: Literal["yes", "no", "with a key"]
    checked_against: str = "nothing stated"
    keys: tuple[Key, ...] = ()
    options: tuple[str, ...] = ()  # These are the keys that `[providers.NAME.options]` may set.
    console: str = ""  # The https address at which one rents, for the web page.
    terms: str = ""  # A caution about its terms of service.
    opt_in: bool = False  # If true, the provider is polled only when the command line or the configuration names it.
    slow: bool = False  # True if a poll keeps a processor busy for a minute, and so gets its own workflow job.
    rate: tuple[int, float] = (10, 1)  # At most this many requests in this many seconds.
    concurrency: int = 4
    timeout: float = 20  # Seconds, for one request.
    deadline: float = 300  # Seconds, for the whole poll.
    drifts: tuple[str, ...] = ()  # These columns vary from poll to poll, so their changes are logged but not shown.
    country_of: Callable[[str], str | None] = lambda region: None  # This gives the country of an imported row.
    # This fills in the other facts that an imported row lacks. It is called with only the place to get the continent,
    # and with only the machine to get the rest.
    facts_of: Callable[[Listing], Facts] = lambda offer: {}
    # This table gives the fees and fabrics that a listing or an imported row leaves unknown.
    fees: "FeeTable | None" = None
    # This returns a network volume's region and type from its id, or None if the key that it needs is not set.
    find_volume: Callable[["Scrape", str], tuple[str, str | None] | None] | None = None
    private_fields: tuple[str, ...] = ()  # No recording may hold the values of these keys of the provider's replies.

    def missing_keys(self, environment: Mapping[str, str]) -> list[str]:
        """Return the names of the required keys that are not set."""
        present = {key.name for key in self.keys if key.value(environment)}
        return [key.name for key in self.keys if key.required and present.isdisjoint((key.name, key.unless))]


def read_key_file(path: str) -> bytes:
    """Return up to `MAX_KEY_BYTES` of a key that is given as a path. Raise OSError if it cannot be read."""
    with open(os.path.expanduser(path), "rb") as file:  # noqa: PTH111, PTH123 (pathlib raises on `~key.json`)
        return file.read(MAX_KEY_BYTES)
