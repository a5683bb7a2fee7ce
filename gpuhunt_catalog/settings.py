"""This module reads the settings. An option overrides the environment, which overrides the configuration file."""

import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from .model.errors import UsageError
from .model.providers import provider_name
from .model.times import parse_duration

if TYPE_CHECKING:
    from pydantic import TypeAdapter

APP = "gpuhunt-catalog"
MAX_TYPED_BYTES = 1 << 20
WATCH_KEYS = ("webhook", "notify", "quiet")  # Any other key of a watch is a filter.


class _FromText:
    """This lets pydantic read "15m", without importing pydantic in the many runs that have no configuration file."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(lambda value: parse_duration(str(value)))


class _NoSwitch:
    """This refuses true and false for a number, which pydantic would read as 1 and 0."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def checked(value: Any) -> Any:
            _require(not isinstance(value, bool), "write a number, and not true or false")
            return value

        return core_schema.no_info_before_validator_function(checked, handler(source))


Duration = Annotated[timedelta, _FromText()]
Number = Annotated[float, _NoSwitch()]


class _Section:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise ValueError(rule)


@dataclass(frozen=True)
class Guards(_Section):
    """These are the thresholds at which a poll or an offer is held back."""

    stock_share: Number = 0.1  # A stock feed is held if its count in stock falls below this share of the last count.
    stock_floor: int = 10  # That guard applies only if at least this many offers were in stock.
    loss_share: Number = 0.5  # A price list is held if it loses more than this share of its rows.
    loss_floor: int = 20  # That guard applies only to a list of at least this many rows.
    believe_after: int = 3  # A fall in stock or in rows is published once this many polls in a row have shown it.
    price_ratio: Number = 3  # A poll is held if its median price moves by more than this factor.
    implausible_ratio: Number = 15  # A poll is held if its GPUs cost this many times more or less than is usual.
    offer_ratio: Number = 9  # An offer is set aside if its price jumps away from the usual by more than this factor.
    part_floor: int = 8  # A part's prices are judged by themselves if it has this many offers.

    def __post_init__(self) -> None:
        _require(0 <= self.stock_share <= 1 and 0 <= self.loss_share <= 1, "a share must be from 0 to 1")
        _require(self.price_ratio > 1, "price_ratio must be above 1")
        _require(self.implausible_ratio > 1, "implausible_ratio must be above 1")
        _require(self.offer_ratio > 1, "offer_ratio must be above 1")
        _require(self.believe_after >= 1, "believe_after must be at least 1")


@dataclass(frozen=True)
class ProviderSettings(_Section):
    """These are the settings of one provider."""

    enabled: bool = True
    interval: Duration | None = None
    timeout: Duration | None = None  # This limits one request.
    deadline: Duration | None = None  # This limits the whole poll.
    options: dict[str, Any] = field(default_factory=dict)  # Each scraper declares the options that it takes.

    def __post_init__(self) -> None:
        _require(timedelta(0) not in (self.interval, self.timeout, self.deadline), "a duration must be above 0")


@dataclass(frozen=True)
class S3(_Section):
    """These are the settings for a store on S3."""

    unsigned: bool = False
    # This accepts a server that ignores If-Match, which is safe with one publisher only.
    unconditional_writes: bool = False


@dataclass(frozen=True)
class Exports(_Section):
    """These are the destinations that are written after each collection."""

    gpuhunt: str | None = None
    skypilot: str | None = None
    site: str | None = None


def _check_address(written: str | None) -> None:
    if written is not None:
        _require(bool(written.strip()), "an address is empty")
        rule = "for a variable within an address, write ${NAME}, and for a dollar sign %24"
        _require(not re.search(r".\$[A-Z_]{2}", written.strip()), rule)


@dataclass(frozen=True)
class Addresses(_Section):
    """These are the addresses for messages.

    They are secrets, and each may be `$NAME` for a variable of the environment.
    """

    webhook: str | None = field(default=None, repr=False)
    notify: list[str] | str = field(default_factory=list, repr=False)  # These are URLs for Apprise.

    def __post_init__(self) -> None:
        for written in (self.webhook, *([self.notify] if isinstance(self.notify, str) else self.notify)):
            _check_address(written)


@dataclass(frozen=True)
class Watch(Addresses):
    """A watch has filters, and the addresses that are told of new matches."""

    quiet: Duration = timedelta(hours=6)  # An offer is not announced again within this time.
    # In the file, the filters stand beside the watch's other keys.
    filters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PriceRule(_Section):
    """A rule gives a team's own price for some of a provider's on-demand offers. `instance` and `region` take globs."""

    provider: str
    instance: list[str] | str = ""
    region: list[str] | str = ""
    gpu_count: Number | None = None
    price: Number | None = None  # USD an hour for the whole machine.
    discount: Number | None = None

    def __post_init__(self) -> None:
        _require((self.price is None) != (self.discount is None), "give either a price or a discount")
        _require(self.price is None or bool(self.instance), "a price needs the instance that it is for")
        _require((self.price or 0) >= 0, "a price must be 0 or more")
        _require(0 <= (self.discount or 0) <= 1, "write a discount as a share from 0 to 1: 0.2 for 20% off")


@dataclass(frozen=True)
class Settings(_Section):
    """These are all the settings. schedules/hourly.toml shows each key."""

    store: str = ""
    cache_dir: str = ""
    api_root: str = ""
    volumes_file: str = ""
    reports: str = ""  # This names a store in which reports of failed launches are shared.
    poll: list[str] = field(default_factory=list)  # If the list is empty, every provider that can run is polled.
    interval: Duration = timedelta(hours=1)
    jitter: Duration = timedelta(minutes=2)
    timeout: Duration = timedelta(seconds=15)  # A reader waits this long for the store.
    keep_versions: Duration = timedelta(days=7)
    guards: Guards = Guards()
    s3: S3 = S3()
    export: Exports = Exports()
    rates: dict[str, Number] = field(default_factory=dict)  # These rates, in USD for one unit, replace the ECB's.
    # This maps a provider to the share off its on-demand prices.
    discounts: dict[str, Number] = field(default_factory=dict)
    prices: list[PriceRule] = field(default_factory=list)
    policy: dict[str, Any] = field(default_factory=dict)  # These filters apply to every question.
    watches: dict[str, Watch] = field(default_factory=dict)
    alerts: Addresses = field(default_factory=Addresses)  # These addresses are told when a provider is in trouble.
    heartbeat: str | None = field(default=None, repr=False)  # This address is called after each run that published.
    providers: dict[str, ProviderSettings] = field(default_factory=dict)
    # This maps a container engine and a GPU vendor to flags.
    launch: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require(min(self.interval, self.timeout) > timedelta(0), "interval and timeout must be above 0")
        _check_address(self.heartbeat)
        for currency, rate in self.rates.items():
            _require(bool(re.fullmatch("[A-Z]{3}", currency)) and rate > 0, "write a rate as EUR = 1.08")
        for name, share in self.discounts.items():
            _require(0 <= share <= 1, f"discounts.{name} is {share:g}. Write a share from 0 to 1: 0.2 for 20% off")
        names = list(map(provider_name, self.discounts))
        for name in names:
            _require(names.count(name) == 1, f"there are two discounts for {name}. Keep one")
        for name in self.watches:
            rule = f'"{name}" cannot name a watch. Use up to 60 letters and digits, with "-" or "_" between'
            _require(bool(re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name)), rule)

    def without_addresses(self) -> "Settings":
        """Return the settings without the secret addresses."""
        watches = {name: replace(watch, webhook=None, notify=[]) for name, watch in self.watches.items()}
        return replace(self, watches=watches, alerts=Addresses(), heartbeat=None)

    def price_rules(self) -> list[PriceRule]:
        """Return the rules under [[prices]], and after them one for each provider under [discounts]."""
        return [*self.prices, *(PriceRule(name, discount=share) for name, share in self.discounts.items())]

    def provider(self, name: str) -> ProviderSettings:
        """Return one provider's settings."""
        return self.providers.get(name) or ProviderSettings()

    def interval_of(self, name: str) -> timedelta:
        """Return how often a provider is polled."""
        return self.provider(name).interval or self.interval

    def cache_path(self) -> Path:
        """Return the folder of the cache."""
        if self.cache_dir:
            return expanded(self.cache_dir)
        from platformdirs import user_cache_path

        return user_cache_path(APP)

    def volumes_path(self) -> Path:
        """Return the file that lists the registered volumes."""
        return expanded(self.volumes_file) if self.volumes_file else data_path("volumes.json")


_VARIABLES = {
    "store": "CATALOG_STORE",
    "cache_dir": "CATALOG_CACHE_DIR",
    "api_root": "CATALOG_API_ROOT",
    "reports": "CATALOG_REPORTS",
    "volumes_file": "CATALOG_VOLUMES_FILE",
}


def expanded(path: str | Path) -> Path:
    """Return a path with `~` expanded."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise UsageError(f"{path} is in no user's home folder. Did you mean ~/{str(path)[1:]}?") from None


def data_path(name: str) -> Path:
    """Return the path of a file in the user's data folder."""
    from platformdirs import user_data_path

    return user_data_path(APP) / name


def store_digest(url: str) -> str:
    """Return a short name for a store, which is the same however the store's path is spelled."""
    url = url if "://" in url else os.path.realpath(url)
    return f"{zlib.crc32(url.encode(errors='replace')):08x}"


def load_settings(
    store: str | os.PathLike[str] | None = None, config: str | os.PathLike[str] | None = None
) -> Settings:
    """Return the settings from the arguments, the environment and the configuration file."""
    config = config or os.environ.get("CATALOG_CONFIG")
    settings = _read_config(Path(config)) if config else Settings()
    chosen: dict[str, Any] = {key: os.environ[name] for key, name in _VARIABLES.items() if os.environ.get(name)}
    chosen["store"] = os.fspath(store or chosen.get("store") or settings.store or data_path("store"))
    return replace(settings, **chosen)


@cache
def _reader() -> "TypeAdapter[Settings]":
    from pydantic import TypeAdapter

    return TypeAdapter(Settings)


def _read_config(path: Path) -> Settings:
    import tomllib

    from pydantic import ValidationError

    try:
        return _reader().validate_python(_with_filters_apart(tomllib.loads(read_typed(path))))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply to be a configuration.") from None
    except ValidationError as error:
        raise UsageError(f"{path}: " + "; ".join(map(_complaint, error.errors()))) from None


def _with_filters_apart(document: dict[str, Any]) -> dict[str, Any]:
    def apart(watch: Any) -> Any:
        if not isinstance(watch, dict):
            return watch
        own = {key: value for key, value in watch.items() if key in WATCH_KEYS}
        return own | {"filters": {key: value for key, value in watch.items() if key not in own}}

    if isinstance(document.get("watches"), dict):
        document["watches"] = {name: apart(watch) for name, watch in document["watches"].items()}
    return document


def _complaint(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "unexpected_keyword_argument":
        return f'unknown key "{key}"'
    if error["type"] == "dataclass_type" and error["loc"][:1] == ("watches",):
        return f"{key}: a watch needs a name. Write [watches.NAME] above its filters"
    message: str = error["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message


def read_typed(path: Path) -> str:
    """Read a file that a person typed. No-break spaces, which come from copying a web page, become plain spaces."""
    return read_text(path, MAX_TYPED_BYTES).replace("\N{NO-BREAK SPACE}", " ")


def read_text(path: Path, limit: int) -> str:
    """Read a UTF-8 file, and refuse a file that is over the limit."""
    try:
        with expanded(path).open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise UsageError(f"{path} is larger than the limit of {limit >> 20} MB.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
