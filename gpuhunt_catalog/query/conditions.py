"""This module holds the test behind each filter. `filters.py` declares the filters."""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np
from msgspec import Struct

from ..model.errors import UsageError, did_you_mean, misspelled
from ..model.gpu_table import FAMILIES, GPU_VENDORS, NOT_GPUS
from ..model.listing import CPU_ARCHITECTURES, FABRICS, FLAGS, MACHINE_KINDS, SIZED_AT_LAUNCH, machine_kind_of
from ..model.volumes import Placement
from .columns import Columns, Mask, Numbers
from .gpu_spec import ANY_COUNT, GpuChoice
from .ranges import Range, parse_range, parse_size
from .values import chance, cuda_version, price, read_version, switch, words

NOT_ARM = "not-arm"  # dstack and SkyPilot take any CPU that is not known to be Arm for x86.


class Filterable(Protocol):
    """This protocol is what a filter can ask of the offers: their columns, their chances and their freshness."""

    @property
    def columns(self) -> Columns: ...
    def chances(self) -> Numbers: ...
    def fresh(self, live: bool) -> Mask: ...


class Condition(Struct, frozen=True):
    """A condition is one test that offers must pass, with the label by which the explanation names it."""

    label: str
    test: Callable[[Filterable], Mask]
    # This is the column whose null fails the test, and that column's name in a message.
    needs: tuple[str, str] | None = None
    note: str = ""  # The explanation adds this sentence if the condition removes any offer.
    essential: bool = False  # If true, an offer that fails this condition is never suggested as a near miss.
    # This returns notes on what was assumed, whatever the result.
    remarks: Callable[[Filterable], list[str]] = lambda view: []
    # This raises if the filter has a name that no offer in the view has.
    check: Callable[[Filterable], None] = lambda view: None
    lacking: str = ""  # A plan prints these words after the count of the offers that the condition removed.
    # This returns the offers that could pass if the needed value were known.
    among: Callable[[Filterable], Mask] | None = None

    def lacks_value(self, view: Filterable) -> Mask:
        """Return the offers that fail only because the value that the condition needs is unknown."""
        unknown = view.columns.is_null(self.needs[0]) if self.needs else np.zeros(len(view.columns), np.bool_)
        return unknown & self.among(view) if self.among else unknown


def any_of(masks: Iterable[Mask], columns: Columns) -> Mask:
    """Return the rows that are in any of these masks."""
    return reduce(np.logical_or, masks, np.zeros(len(columns), np.bool_))


def _within(label: str, column: str, bounds: Range, what: str = "") -> Condition:
    exact = column in ("cpu", "memory") and bounds.low == bounds.high
    note = f"{label} means exactly that much. For at least, write {label}.." if exact else ""
    needs = (column, what) if what else None

    def test(view: Filterable) -> Mask:
        mask = bounds.holds(view.columns.number(column))
        return mask | _chosen_at_launch(view.columns, column) if column in ("cpu", "memory") else mask

    return Condition(label, test, needs, note)


def flagged(columns: Columns, *flags: str) -> Mask:
    """Return the offers that have any of these flags."""
    return columns.text("flags").where(lambda own: not set(flags).isdisjoint(own.split()))


def _chosen_at_launch(columns: Columns, size: str) -> Mask:
    return flagged(columns, SIZED_AT_LAUNCH) & columns.is_null(size)


def _is_gpu(columns: Columns) -> Mask:
    """Return the rows with a GPU, and not a TPU or an FPGA. A card whose maker is unknown counts as a GPU."""
    other_maker = columns.text("gpu_vendor").where(lambda vendor: vendor not in GPU_VENDORS)
    return ~other_maker & ~columns.text("gpu_name").among(NOT_GPUS)


def is_slice(columns: Columns) -> Mask:
    """Return the rows that rent only a part of a card."""
    count = columns.number("gpu_count")
    return ((count > 0) & (count < 1)) | columns.text("gpu_variant").among({"MIG"})


def whole_cards(choices: Sequence[GpuChoice]) -> list[Condition]:
    """Return the condition that leaves out slices of cards, except those that a choice asks for."""
    asked = gpus([choice for choice in choices if choice.asks_for_slices], "")

    def test(view: Filterable) -> Mask:
        return ~is_slice(view.columns) | reduce(np.logical_and, (condition.test(view) for condition in asked))

    note = "For a slice of a card, give its memory alone, as in --gpu 10GB.., or a count such as --gpu A10:0.1.."
    return [Condition("keeping to whole cards", test, note=note)]


def gpus(choices: Sequence[GpuChoice], label: str, *, any_accelerator: bool = False) -> list[Condition]:
    """Keep the offers that match any of these choices of GPU."""

    def model(choice: GpuChoice, columns: Columns) -> Mask:
        wanted = {"gpu_name": choice.name, "gpu_variant": choice.variant, "gpu_vendor": choice.vendor}
        masks = [columns.text(column).among({value}) for column, value in wanted.items() if value]
        if not (choice.name or choice.vendor or any_accelerator or (choice.takes_cpu_only and not choice.memory)):
            masks.append(_is_gpu(columns))
        return reduce(np.logical_and, masks, columns.number("gpu_count") > 0)

    def memory(choice: GpuChoice, columns: Columns) -> Mask:
        return choice.memory.holds(columns.number("gpu_memory")) if choice.memory else np.ones(len(columns), np.bool_)

    def count(choice: GpuChoice, columns: Columns) -> Mask:
        return (choice.count or ANY_COUNT).holds(columns.number("gpu_count"))

    def test(*aspects: Callable[[GpuChoice, Columns], Mask]) -> Callable[[Filterable], Mask]:
        def passes(choice: GpuChoice, columns: Columns) -> Mask:
            mask = reduce(np.logical_and, (aspect(choice, columns) for aspect in aspects))
            return mask | (columns.number("gpu_count") == 0) if choice.takes_cpu_only else mask

        return lambda view: any_of((passes(choice, view.columns) for choice in choices), view.columns)

    if len({(choice.memory, choice.count) for choice in choices}) != 1:
        return [Condition(label, test(model, memory, count), essential=True)]
    # The model, the memory and the count are separate conditions, so that an empty result can suggest another count or
    # size of the same model.
    first = choices[0]
    variant = ("gpu_variant", "variant") if first.variant else None
    return [
        Condition(
            f"the model in {label}" if first.memory or first.count else label,
            test(model),
            variant,
            essential=True,
            among=lambda view: view.columns.text("gpu_name").among({choice.name or "" for choice in choices}),
        ),
        *([Condition(f"the memory in {label}", test(memory), ("gpu_memory", "GPU memory"))] if first.memory else []),
        *([Condition(f"the count in {label}", test(count))] if first.count else []),
    ]


def cpu(value: Any, label: str) -> list[Condition]:
    """Keep the offers whose vCPUs are in a range. dstack's form `arm:8..` also sets the architecture."""
    return [
        condition
        for part in str(value).split(":")
        for condition in (
            cpu_arch(part, label)
            if part.strip().lower() in CPU_ARCHITECTURES
            else [_within(label, "cpu", parse_range(part, "range of vCPUs", size=False), "vCPUs")]
        )
    ]


def cpu_arch(value: Any, label: str) -> list[Condition]:
    """Keep the offers with this CPU architecture."""
    word = str(value).strip().lower()
    if word == NOT_ARM:
        return [Condition(label, lambda view: ~view.columns.text("cpu_arch").among({"arm"}))]
    architecture = CPU_ARCHITECTURES.get(word)
    if architecture is None:
        raise UsageError(f'No CPU architecture is called "{value}". Write x86, arm or {NOT_ARM}.')
    note = f"--cpu-arch {NOT_ARM} also takes those whose CPU is unknown." if architecture == "x86" else ""
    return [
        Condition(label, lambda view: view.columns.text("cpu_arch").among({architecture}), ("cpu_arch", "CPU"), note)
    ]


def memory(value: Any, label: str) -> list[Condition]:
    """Keep the offers whose RAM is in a range."""
    if ratio := re.fullmatch(r"(\d+(?:\.\d+)?)x", str(value).strip().lower()):  # SkyPilot's GB for each vCPU.
        least = float(ratio[1])

        def test(view: Filterable) -> Mask:
            columns = view.columns
            return (columns.number("memory") >= least * columns.number("cpu")) | _chosen_at_launch(columns, "memory")

        return [Condition(label, test, ("memory", "RAM"))]
    return [_within(label, "memory", parse_range(value, "range of memory", size=True), "RAM")]


def disk_range(value: Any) -> Range:
    """Parse a range of disk sizes."""
    return parse_range(value, "size for --disk", size=True)


def disk(value: Any, label: str) -> list[Condition]:
    """Keep the offers whose disk is in a range, or is chosen at launch."""
    bounds = disk_range(value)

    def test(view: Filterable) -> Mask:
        chosen = view.columns.is_null("disk_size") & _can_grow_to(view.columns, bounds.low)
        return bounds.holds(view.columns.number("disk_size")) | chosen

    def remarks(view: Filterable) -> list[str]:
        if bounds.low == bounds.high and (view.columns.number("disk_size") > bounds.high).any():
            return [f"{label} leaves out offers that come with more. For at least, write {label}.."]
        return []

    return [Condition(label, test, remarks=remarks)]


def disk_for_a_job(value: Any, label: str) -> list[Condition]:
    """Keep the offers that have at least this much disk, or on which the rest can be bought."""
    bounds = disk_range(value)
    bounds = Range(bounds.low) if bounds.low == bounds.high else bounds

    def test(view: Filterable) -> Mask:
        columns, included = view.columns, view.columns.number("disk_size")
        for_sale = np.isnan(included) | ((included < bounds.low) & ~columns.is_null("disk_price"))
        return bounds.holds(included) | (for_sale & _can_grow_to(columns, bounds.low))

    return [Condition(label, test)]


def _can_grow_to(columns: Columns, size: float) -> Mask:
    def most() -> Numbers:
        details = columns.text("fee_details")
        disks = [json.loads(text or "{}").get("disk", {}) for text in details.values]
        whole, per_vcpu = (
            np.array([disk.get(key, math.inf) for disk in disks])[details.codes] for key in ("most", "most_per_vcpu")
        )
        largest: Numbers = np.fmin(whole, per_vcpu * columns.number("cpu"))
        return largest

    return columns.cached("most_disk", most) >= size


def fabric(value: Any, label: str) -> list[Condition]:
    """Keep the offers with one of these networks between machines."""
    wanted = {word.lower() for word in words(value, "fabric")}

    def check(view: Filterable) -> None:
        known = {*FABRICS, *view.columns.text("fabric").lowered.values[:-1]}
        for word in sorted(wanted - known):
            hint = did_you_mean(word, known) or f" Write {', '.join(FABRICS)}."
            raise UsageError(f'No fabric is called "{word}".{hint}')

    def test(view: Filterable) -> Mask:
        return view.columns.text("fabric").lowered.among(wanted)

    def remarks(view: Filterable) -> list[str]:
        if wanted == {"rdma"}:
            return ["rdma means RDMA of an unknown kind. For any kind, write --fabric rdma,infiniband,roce,efa."]
        return []

    note = "An offer has a fabric only where that comes at its price. Clusters that are sold apart are not listed."
    return [Condition(label, test, ("fabric", "fabric"), note, remarks=remarks, check=check)]


def total_gpu_memory(value: Any, label: str) -> list[Condition]:
    """Keep the offers whose GPU memory, summed over the GPUs, is in a range."""
    bounds = parse_range(value, "range of GPU memory", size=True)

    def test(view: Filterable) -> Mask:
        count = view.columns.number("gpu_count")
        # A slice's memory is already its share.
        return bounds.holds(np.where(count > 0, view.columns.number("gpu_memory") * np.maximum(count, 1), 0))

    return [Condition(label, test, ("gpu_memory", "GPU memory"))]


def compute_capability(value: Any, label: str) -> list[Condition]:
    """Keep the offers whose GPU has a compute capability in a range."""
    text = ".".join(map(str, value)) if isinstance(value, tuple) else str(value)
    bounds = parse_range(text, "compute capability", size=False)
    high = bounds.high if ".." in text else math.inf  # A bare figure is a minimum, as in dstack.
    names = {name for name, gpu in FAMILIES.items() if bounds.low <= (gpu.compute_capability or math.nan) <= high}
    note = "Only NVIDIA's GPUs have a compute capability."
    return [Condition(label, lambda view: view.columns.text("gpu_name").among(names), note=note)]


def cuda(value: Any, label: str) -> list[Condition]:
    """Keep the offers on which this version of CUDA runs."""
    least = cuda_version(value)

    def runs_it(version: str) -> bool:
        known = read_version(version)
        return known is not None and known >= least

    def test(view: Filterable) -> Mask:
        text = view.columns.text
        own_driver = text("machine_kind").among({"vm", "bare_metal"}) & text("cuda_version").is_null()
        return text("gpu_vendor").among({"nvidia"}) & (text("cuda_version").where(runs_it) | own_driver)

    def remarks(view: Filterable) -> list[str]:
        passing = test(view)
        said = []
        if (passing & view.columns.text("cuda_version").is_null()).any():
            said.append(f"{label} lets in VMs and bare metal, where the driver comes with the image that you choose.")
        if (passing & view.columns.text("provider").among({"runpod"})).any():
            said.append("RunPod's hosts differ in their CUDA. `render --cuda` holds a pod to the version.")
        return said

    return [Condition(label, test, ("cuda_version", "CUDA version"), remarks=remarks)]


def min_price(value: Any, label: str) -> list[Condition]:
    """Keep the offers that cost at least this much an hour."""
    return [_within(label, "price", Range(low=price(value)))]


def max_price(value: Any, label: str) -> list[Condition]:
    """Keep the offers that cost at most this much an hour."""
    return [_within(label, "price", Range(high=price(value)))]


def market(spot: Any, on_demand: Any) -> list[Condition]:
    """Keep spot or on-demand offers. If both switches are given, keep both kinds."""
    wants_spot = not switch(on_demand, "--on-demand") if spot is None else switch(spot, "--spot")
    wants_on_demand = not wants_spot if on_demand is None else switch(on_demand, "--on-demand")
    if not (wants_spot or wants_on_demand):
        raise UsageError("An offer is either spot or on demand, so spot and on_demand cannot both be false.")
    if wants_spot and wants_on_demand:
        return []
    return [_within("--spot" if wants_spot else "--on-demand", "spot", Range(wants_spot, wants_spot))]


ON_DEMAND_BY_DEFAULT = Condition(
    "keeping to on-demand offers", lambda view: view.columns.number("spot") == 0, note="For spot offers, add --spot."
)


def tier(value: Any, label: str) -> list[Condition]:
    """Keep the offers of these classes of host."""
    tiers = {word.lower() for word in words(value, "tier")}

    def check(view: Filterable) -> None:
        known = {"secure", "community", *view.columns.text("tier").lowered.values[:-1]}
        for word in sorted(tiers - known):
            hint = did_you_mean(word, known) or f" Write {' or '.join(sorted(known, reverse=True))}."
            raise UsageError(f'No tier is called "{word}".{hint}')

    return [
        Condition(label, lambda view: view.columns.text("tier").lowered.among(tiers), ("tier", "tier"), check=check)
    ]


def machine_kind(value: Any, label: str) -> list[Condition]:
    """Keep the offers of these kinds of machine."""
    kinds = set()
    for word in words(value, "kind of machine"):
        if not (kind := machine_kind_of(word)):
            hint = did_you_mean(word, MACHINE_KINDS) or " Write vm, container or bare_metal."
            raise UsageError(f'No kind of machine is called "{word}".{hint}')
        kinds.add(kind)
    needs = "machine_kind", "kind of machine"
    return [Condition(label, lambda view: view.columns.text("machine_kind").among(kinds), needs)]


def in_stock(value: Any, label: str) -> list[Condition]:
    """Keep the offers that were in stock when last checked."""
    condition = Condition(label, lambda view: view.columns.text("stock").among({"in_stock"}), ("stock_known", "stock"))
    return [condition] if switch(value, label) else []


def min_chance(value: Any, label: str) -> list[Condition]:
    """Keep the offers with at least this chance of being in stock now."""
    least = chance(value)
    return [Condition(label, lambda view: view.chances() >= least, ("stock_known", "stock"))]


def network_volume(value: Any, label: str) -> list[Condition]:
    """Keep the offers that can mount a network volume."""
    return [_within(label, "network_volumes", Range(1, 1), "volume support")] if switch(value, label) else []


def shm_size(value: Any, label: str) -> list[Condition]:
    """Keep the offers that can have this much shared memory."""
    size = parse_size(value, "size of shared memory")
    if not size:
        return []

    def test(view: Filterable) -> Mask:
        columns = view.columns
        chosen = _chosen_at_launch(columns, "memory")
        settable: Mask = columns.number("shared_memory") == 1
        return settable & (chosen | (columns.number("memory") >= size))

    note = (
        "Shared memory needs a VM or bare-metal machine with that much RAM, or an Akash provider with the ram "
        "storage class. RunPod has no setting for it, so its offers are left out."
    )
    return [Condition(label, test, ("shared_memory", "shared memory"), note)]


def volumes(placements: Sequence[Placement], label: str) -> list[Condition]:
    """Keep the offers that can mount these volumes."""

    def test(view: Filterable) -> Mask:
        columns = view.columns
        regions = {placement.region for placement in placements}
        mask = columns.text("region").where(lambda name: name.lower() in regions)
        rows = np.flatnonzero(mask)
        places = zip(*(columns.text(name).take(rows) for name in ("provider", "region", "zone", "tier")), strict=True)
        mask[rows] = [any(placement.admits(*place) for placement in placements) for place in places]
        return mask

    where = " or ".join(dict.fromkeys(placement.volumes[0].place for placement in placements))
    return [
        Condition(
            label, test, note=f"Only offers in {where} can mount it, so no other region is offered.", essential=True
        )
    ]


def allowed_flags(value: Any, label: str) -> list[Condition]:
    """Keep the offers that have no flag other than these."""
    allowed = set(words(value, "flag")) if value else set()

    def check(view: Filterable) -> None:
        column = view.columns.text("flags")
        # A flag that none of these offers has may be another provider's, so only a near miss is refused.
        known = {*FLAGS, *(flag for flags in column.values[:-1] for flag in flags.split())}
        for word in allowed - known:
            if meant := misspelled(word.replace("_", "-"), known):
                raise UsageError(f'No flag is called "{word}". Did you mean {meant}?')

    def test(view: Filterable) -> Mask:
        return view.columns.text("flags").where(lambda flags: allowed.issuperset(flags.split()))

    return [Condition(label, test, check=check)]
