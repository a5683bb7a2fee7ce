"""This module declares every filter once.

The command's options, the library's keywords and the explanation all come from here.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

import numpy as np
from msgspec import Struct

from ..model.errors import UsageError, did_you_mean
from ..model.listing import FABRICS
from ..model.providers import provider_name
from ..model.volumes import Volume, placements
from ..threads import lazy
from . import conditions, names
from .columns import Mask, Numbers
from .conditions import Condition, Filterable
from .engine import passing
from .gpu_spec import ANY_COUNT, GpuChoice, check_names, parse_gpu_spec
from .ranges import Range, range_text
from .values import price, switch, words

if TYPE_CHECKING:
    from .models import ModelFilter


class Option(Struct, frozen=True):
    """An option declares one filter or parameter, with its help and the function that builds its test."""

    metavar: str
    help: str
    build: Callable[[Any, str], list[Condition]] | None = None  # If this is None, `Question` reads the option itself.
    form: Literal["value", "repeated", "switch", "library only"] = "value"


Several = str | Sequence[str] | None
Bound = str | float | None
Span = Bound | tuple[Bound, Bound]  # A range, as text or as its two ends.


class Filters(TypedDict, total=False):
    """These are the filters of a question. A value of None is the same as leaving the filter out."""

    gpu: Annotated[
        Several | int,
        Option(
            "SPEC", "H100:8, 8xH100, 'h100 sxm', A100-80GB, 24GB.., H100,H200:2..8, or 0 for none.", form="repeated"
        ),
    ]
    model: Annotated[
        str | PathLike[str] | None, Option("MODEL", "Only what this model fits: a Hugging Face id, or its config.json.")
    ]
    task: Annotated[
        Literal["serve", "lora", "qlora", "finetune"] | None,
        Option("TASK", "With --model: serve (the default), lora, qlora or finetune."),
    ]
    context: Annotated[int | str | None, Option("N", "Tokens in one sequence: 32k. Default: 8k, or 2k for training.")]
    batch: Annotated[int | str | None, Option("N", "Sequences that are held at once. Default: 1.")]
    quantization: Annotated[str | None, Option("FORMAT", "The weights' format: fp8 or int4. Default: as stored.")]
    tight: Annotated[bool | None, Option("", "Also the machines that the model only just fits.", form="switch")]
    region: Annotated[
        Several, Option("PLACE", "A region, zone, glob, country, continent, or eu.", names.region, "repeated")
    ]
    provider: Annotated[Several, Option("NAME", "Only these providers; the rest are not read.", form="repeated")]
    cloud: Annotated[
        Several, Option("NAME", "Only this cloud's machines, from it or a reseller.", names.cloud, "repeated")
    ]
    instance: Annotated[Several, Option("NAME", "An instance name or glob: 'p5*'.", names.instance, "repeated")]
    exclude: Annotated[
        Several, Option("NAME", "Leave out a provider, cloud, place, GPU, instance or id.", names.exclude, "repeated")
    ]
    cpu: Annotated[Span, Option("RANGE", "vCPUs: 8 (exactly), 8.., 8+, ..8 or 4..16.", conditions.cpu)]
    cpu_arch: Annotated[str | None, Option("ARCH", "x86, arm, or not-arm for x86 and unknown.", conditions.cpu_arch)]
    memory: Annotated[Span, Option("RANGE", "RAM: 64GB.., or 4x for at least 4 GB per vCPU.", conditions.memory)]
    disk: Annotated[Span, Option("RANGE", "Disk: 500GB.. or ..1TB. One chosen at launch passes.", conditions.disk)]
    total_gpu_memory: Annotated[
        Span, Option("RANGE", "The memory of all GPUs together, such as 160GB..", conditions.total_gpu_memory)
    ]
    compute_capability: Annotated[
        Bound | tuple[int, int], Option("RANGE", "8.0 (at least) or 8.0..8.9.", conditions.compute_capability)
    ]
    cuda: Annotated[Bound, Option("VERSION", "Only where the driver runs at least this CUDA: 12.8.", conditions.cuda)]
    min_price: Annotated[Bound, Option("USD", "At least this an hour, for the whole instance.", conditions.min_price)]
    max_price: Annotated[Bound, Option("USD", "At most this an hour, for the whole instance.", conditions.max_price)]
    spot: Annotated[bool | None, Option("", "Spot offers, which the provider may take back.", form="switch")]
    on_demand: Annotated[bool | None, Option("", "On-demand offers. With spot too, both kinds.", form="switch")]
    tier: Annotated[
        Several,
        Option("TIER", "The class of host, such as secure, community or serverless.", conditions.tier, "repeated"),
    ]
    machine_kind: Annotated[
        Several, Option("KIND", "vm, container or bare_metal.", conditions.machine_kind, "repeated")
    ]
    fabric: Annotated[
        Several,
        Option("KIND", f"The network between machines: {', '.join(FABRICS)}.", conditions.fabric, "repeated"),
    ]
    network_volume: Annotated[
        bool | None, Option("", "Only where a network volume can be mounted.", conditions.network_volume, "switch")
    ]
    volume: Annotated[
        str | Sequence[str | Sequence[str | Volume] | Volume] | None,
        Option("NAME", "Only where this registered volume can be mounted; a,b for either.", form="repeated"),
    ]
    shm_size: Annotated[
        Bound, Option("SIZE", "Only where /dev/shm can be this large; 0 for no need.", conditions.shm_size)
    ]
    allowed_flags: Annotated[
        Several, Option("FLAGS", "Leave out offers with any other flag; '' for none.", conditions.allowed_flags)
    ]
    in_stock: Annotated[
        bool | None, Option("", "Only what was in stock when last checked.", conditions.in_stock, "switch")
    ]
    min_chance: Annotated[
        Bound, Option("CHANCE", "The least chance of being in stock now: 0.8 or 80%.", conditions.min_chance)
    ]
    include_retired: Annotated[bool | None, Option("", "Also offers that are long gone.", form="switch")]
    any_of: Annotated[
        Sequence[Mapping[str, Any]] | None, Option("", "Sets of filters, of which one must pass.", form="library only")
    ]


OPTIONS: dict[str, Option] = {name: hint.__metadata__[0] for name, hint in Filters.__annotations__.items()}

# An offer passes and fails these filters as its price and its stock change.
MOVING = ("in_stock", "min_chance", "min_price", "max_price")
_ANY_PRICE = Range(0, math.inf)
MODEL_OPTIONS = ("task", "context", "batch", "quantization", "tight")
MARKETS = frozenset({"spot", "on_demand"})
_NOT_RETIRED = Condition("leaving out retired offers", lambda view: view.columns.number("retired") == 0)


def flag(name: str) -> str:
    """Return the command-line option for a keyword."""
    return "--" + name.replace("_", "-")


def given_names(filters: Mapping[str, Any]) -> set[str]:
    """Return the names of the filters that have a value."""
    return {name for name, value in filters.items() if value is not None}


@dataclass(frozen=True)
class MovingFilters:
    """These are the filters that an offer passes and fails as its price and its stock change."""

    prices: Range = _ANY_PRICE
    in_stock: bool = False
    # Each alternative has a question that describes its offers, and its own filters on price and stock.
    any_of: "tuple[tuple[Question, MovingFilters], ...]" = ()

    @property
    def limits_nothing(self) -> bool:
        """Return whether every price and every state of stock passes."""
        return self == MovingFilters()

    def alternatives(self) -> "list[Question]":
        """Return the questions of all the alternatives, including nested ones."""
        return [question for one, limits in self.any_of for question in (one, *limits.alternatives())]

    def passes(self, prices: Numbers, in_stock: Mask, described: "Mapping[Question, Mask]") -> Mask:
        """Return the rows that pass. `described` has the rows that each alternative describes."""
        mask = (self.prices.holds(prices) | (self.prices == _ANY_PRICE)) & (in_stock | (not self.in_stock))
        if self.any_of:
            mask &= np.any([described[one] & own.passes(prices, in_stock, described) for one, own in self.any_of], 0)
        return mask


def moving_names(filters: Mapping[str, Any]) -> list[str]:
    """Return the names of the filters on price and stock that are in use, including those under `any_of`."""
    within = (name for own in _alternatives(filters) for name in moving_names(own))
    return [*(name for name in MOVING if filters.get(name)), *within]


def _moving_filters(filters: Mapping[str, Any]) -> MovingFilters:
    """Return the filters on price and stock, without those under `any_of`."""
    low, high, in_stock = map(filters.get, ("min_price", "max_price", "in_stock"))
    prices = Range(price(low or 0), math.inf if high is None else price(high))
    if prices.low > prices.high:
        raise UsageError("--min-price is above --max-price. Did you mean them the other way round?")
    return MovingFilters(prices, in_stock is not None and switch(in_stock, "--in-stock"))


def without_moving(filters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the filters that say what an offer is, without those on its price and its stock."""
    lasting = {name: value for name, value in filters.items() if name not in MOVING}
    if isinstance(sets := lasting.get("any_of"), list | tuple):
        lasting["any_of"] = [without_moving(own) if isinstance(own, Mapping) else own for own in sets]
    return lasting


def _check_keywords(filters: Mapping[str, Any]) -> None:
    for name in filters:
        if name not in OPTIONS:
            from .gpuhunt import KEYWORDS

            if name in KEYWORDS:
                raise UsageError(f'"{name}" is gpuhunt\'s keyword. Write query(**from_gpuhunt({name}=...)).')
            raise UsageError(f'No filter is called "{name}".{did_you_mean(name, OPTIONS)}')


def _as_typed(name: str, value: Any) -> Any:
    """Return a range that was given by its two ends as text."""
    if name in ("cpu", "memory", "disk", "total_gpu_memory") and isinstance(value, tuple | list) and len(value) == 2:
        return None if tuple(value) == (None, None) else range_text(*value)
    return value


class Question:
    """A question is a parsed set of filters. A wrong value raises here, before any store is read."""

    def __init__(
        self,
        filters: Mapping[str, Any],
        find_volume: Callable[[str], Volume],
        *,
        job: bool = False,
        advice: bool = False,
        nodes: int = 1,
    ) -> None:
        """Parse the filters into conditions.

        With `job`, `disk` is the size that a job needs, and an offer passes if the rest can be bought. With `advice`,
        only whole cards on demand pass, unless the filters ask for others.
        """
        _check_keywords(filters)
        self.given = given = {name: typed for name in filters if (typed := _as_typed(name, filters[name])) is not None}
        self.policy: Question | None = None  # Its names are checked along with this question's.
        self._alternatives = [Question(own, find_volume, job=job) for own in _alternatives(given)]
        self.gpus: list[GpuChoice] = list(
            dict.fromkeys(gpu for alternative in self._alternatives for gpu in alternative.gpus)
        ) or [GpuChoice()]
        if "gpu" in given:
            self.gpus = [choice for spec in words(given["gpu"], "GPU", None) for choice in parse_gpu_spec(spec)]
        self.providers = None
        if "provider" in given:
            self.providers = list(dict.fromkeys(map(provider_name, words(given["provider"], "provider"))))
        if "min_price" in given:
            _moving_filters(given)  # This refuses a lowest price above the highest.

        unnamed = "the GPUs under any_of" if self._alternatives else "having a GPU"
        # An instance that is named in full is wanted, whatever accelerator or slice it has.
        instances = words(given.get("instance", []), "instance name")
        names_a_machine = bool(instances) and not any(map(names.is_glob, instances))
        self.conditions = conditions.gpus(
            self.gpus,
            self._label("gpu") if "gpu" in given else unnamed,
            any_accelerator=names_a_machine or bool(self._alternatives),
        )
        if given.keys() & MARKETS:
            self.conditions += conditions.market(given.get("spot"), given.get("on_demand"))
        elif advice and not any(alternative.given.keys() & MARKETS for alternative in self._alternatives):
            self.conditions.append(conditions.ON_DEMAND_BY_DEFAULT)
        elif advice:
            for alternative in self._alternatives:
                if not alternative.given.keys() & MARKETS:
                    alternative.conditions.append(conditions.ON_DEMAND_BY_DEFAULT)
        if advice and not names_a_machine and not ("total_gpu_memory" in given and "gpu" not in given):
            self.conditions += conditions.whole_cards(self.gpus)
        if given.get("volume"):
            mounts = placements(volume_needs(given["volume"], find_volume))
            self.conditions += conditions.volumes(mounts, self._label("volume"))
            self.providers = self.providers or list(dict.fromkeys(mount.provider for mount in mounts))
        for name, option in OPTIONS.items():
            build = conditions.disk_for_a_job if job and name == "disk" else option.build
            if build and name in given:
                self.conditions += build(given[name], self._label(name))
        self.model: ModelFilter | None = None
        if "model" in given:
            from . import models

            self.model = models.ModelFilter(given, nodes)
            self.conditions += self.model.conditions()
        elif stray := [name for name in MODEL_OPTIONS if given.get(name)]:
            raise UsageError(f"{flag(stray[0])} describes the work of a model. Give --model too.")
        if self._alternatives:
            self.conditions.append(_any_passes(self._alternatives))
        if not given.get("include_retired"):
            self.conditions.append(_NOT_RETIRED)

    @property
    def counts(self) -> tuple[float, float]:
        """Return the fewest and the most GPUs that a match can have."""
        ranges = [choice.count or ANY_COUNT for choice in self.gpus] or [ANY_COUNT]
        return min(bounds.low for bounds in ranges), max(bounds.high for bounds in ranges)

    @property
    def names_gpus(self) -> bool:
        """Return whether the filters say which GPUs are wanted."""
        return any(question.given.keys() & {"gpu", "model"} for question in (self, *self._alternatives))

    @lazy
    def kinds(self) -> tuple[str, ...]:
        """Return which of a provider's two files of offers, "gpu" and "cpu", can hold a match."""
        fewest, most = self.counts
        return ("gpu",) * (most > 0) + ("cpu",) * (fewest == 0)

    def check_names(self, gpus: Collection[str], regions: Collection[str]) -> None:
        """Refuse a name that neither our tables nor the catalog know: it is a typo, not an empty result."""
        check_names(self.gpus, gpus)
        if self.policy:
            try:
                self.policy.check_names(gpus, regions)
            except UsageError as error:
                raise UsageError(f"The configuration's [policy]: {error}") from None
        if "region" in self.given:
            names.check_places(self.given["region"], regions)

    def check(self, view: Filterable) -> None:
        """Raise if a filter has a name that is misspelt, judging by the names in this view."""
        for condition in self.conditions:
            condition.check(view)

    def remarks(self, view: Filterable) -> list[str]:
        """Return sentences on what the filters assumed, and on names that match none of these offers."""
        notes = [note for condition in self.conditions for note in condition.remarks(view)]
        if self.policy:  # A name that leaves out nothing may be misspelt, and would then allow what it was to forbid.
            found = view.columns.cached((self.policy, "remarks"), partial(self.policy.remarks, view))
            notes += [f"In the configuration's [policy]: {note}" for note in found if "Did you mean" in note]
        return notes

    def takes(self, view: Filterable) -> Mask:
        """Return the rows that pass every filter, including the filter on providers."""
        mask = passing(view, self.conditions)
        return mask if self.providers is None else mask & view.columns.text("provider").among(self.providers)

    def moving(self, filters: Mapping[str, Any]) -> MovingFilters:
        """Return the filters on price and stock, if this question was parsed from `without_moving(filters)`."""
        pairs = zip(self._alternatives, _alternatives(filters), strict=True)
        any_of = tuple((alternative, alternative.moving(own)) for alternative, own in pairs)
        if all(limits.limits_nothing for _, limits in any_of):
            return _moving_filters(filters)
        return replace(_moving_filters(filters), any_of=any_of)

    def disk_needed(self, view: Filterable) -> Numbers:
        """Return the GB of disk for each row. If an offer fits several alternatives, the smallest need counts."""
        least = conditions.disk_range(self.given["disk"]).low if "disk" in self.given else 0
        needed = np.full(len(view.columns), max(least, self.model.workload.disk if self.model else 0), np.float64)
        if self._alternatives:
            sizes = [np.where(one.takes(view), one.disk_needed(view), np.inf) for one in self._alternatives]
            needed = np.maximum(needed, np.min(sizes, axis=0))
        return needed

    def describe(self) -> str:
        """Return the filters as a user would type them."""
        return " ".join(self._label(name) for name in self.given if name not in ("include_retired", "any_of"))

    def _label(self, name: str) -> str:
        value = self.given[name]
        if name == "spot" and not value:
            return "--on-demand"
        return flag(name) if isinstance(value, bool) else f"{flag(name)} {_shown(value)}"


def _alternatives(given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return each alternative under `any_of` as a complete set of filters.

    An alternative inherits `gpu` and `instance` unless it names its own. Retired offers are left to the outer question.
    """
    sets = () if given.get("any_of") is None else given["any_of"]
    if not isinstance(sets, list | tuple) or not all(isinstance(own, Mapping) for own in sets):
        raise UsageError(
            'any_of takes a list of sets of filters, such as [{"gpu": "L4"}, {"gpu": "A10", "spot": True}].'
        )
    return [
        {"gpu": given.get("gpu"), "instance": given.get("instance"), **own, "include_retired": True} for own in sets
    ]


def _any_passes(alternatives: Sequence[Question]) -> Condition:
    def test(view: Filterable) -> Mask:
        return conditions.any_of((alternative.takes(view) for alternative in alternatives), view.columns)

    def remarks(view: Filterable) -> list[str]:
        return [
            f"No offer fits the alternative `{alternative.describe()}`."
            for alternative in alternatives
            if not alternative.takes(view).any()
        ]

    def check(view: Filterable) -> None:
        for alternative in alternatives:
            alternative.check(view)

    return Condition("any_of", test, remarks=remarks, check=check)


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple | set):
        return ",".join(map(_shown, value)) or "(none)"
    return value.name if isinstance(value, Volume) else str(value)


def volume_needs(value: Any, find: Callable[[str], Volume]) -> list[list[Volume]]:
    """Return the volumes that must be mounted. Each entry is a list of alternatives."""

    def alternatives(need: Any) -> list[Volume]:
        if isinstance(need, str):
            return [find(name) for name in words(need, "volume")]
        if isinstance(need, Volume):
            return [need]
        if not isinstance(need, Iterable):
            raise UsageError(f"{need} is not a volume. Give its name, in quotes.")
        return [volume for entry in need for volume in alternatives(entry)]

    several = isinstance(value, Iterable) and not isinstance(value, str)
    return [alternatives(need) for need in (value if several else [value])]
