"""This module implements the filter `--model`, which keeps the machines that a model fits."""

import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..model.errors import UsageError, did_you_mean
from ..model.fit import Fit
from ..model.offer import FrozenDict
from ..sizing.cards import Card
from ..sizing.formats import SIXTEEN_BITS, parse_format, stored_format
from ..sizing.shape import read_shape
from ..sizing.workload import TASKS, TIGHT_UTILIZATION, UTILIZATION, Workload
from ..threads import lazy
from .columns import Columns, Mask, Numbers, Rows
from .conditions import Condition, Filterable, disk_for_a_job, is_slice
from .hub import hub_id, read_config
from .values import read_version, switch

LEAST_CUDA = (13, 0)  # vLLM's image is built on CUDA 13.
_USUAL_CONTEXT = {"serve": 8192}
_TRAINING_CONTEXT, _MOST_NODES = 2048, 64


class ModelFilter:
    """This holds `--model` with its options. The config is read only when it is first needed."""

    def __init__(self, given: Mapping[str, Any], nodes: int = 1) -> None:
        self.model, self.nodes = given["model"], nodes
        self.id = hub_id(self.model)
        self.task = str(given.get("task") or "serve").strip().lower()
        if self.task not in TASKS:
            raise UsageError(f'--task must be {", ".join(TASKS)}, not "{self.task}".{did_you_mean(self.task, TASKS)}')
        self._context, self._batch = (_whole(given.get(name), f"--{name}") for name in ("context", "batch"))
        self._format = parse_format(given["quantization"]) if given.get("quantization") else None
        if self._format and self.task in ("qlora", "finetune"):
            raise UsageError(f"--task {self.task} has a format of its own. Leave out --quantization.")
        self._takes_tight = switch(given.get("tight") or False, "--tight")
        self._fits: tuple[Rows, list[Fit | None]] | None = None
        self.condition = Condition(f"the GPUs that {self.model} needs", self.passes, essential=True)

    @lazy
    def workload(self) -> Workload:
        """Return the workload to size, which is the model's shape with the task, the context and the batch."""
        config = read_config(self.model)
        try:
            shape, stored = read_shape(config), stored_format(config)
        except (UsageError, AttributeError, KeyError, TypeError, ValueError) as error:
            cause = error if isinstance(error, UsageError) else "Its quantization_config cannot be read."
            raise UsageError(f"{self.model}: {cause}") from None
        context = self._context or min(_USUAL_CONTEXT.get(self.task, _TRAINING_CONTEXT), shape.longest_context)
        if context > shape.longest_context:
            raise UsageError(f"{self.model} takes at most {shape.longest_context:,} tokens. Give a shorter --context.")
        chosen = self._format if self._format and self._format.name != stored.name else stored
        in_float32 = stored is SIXTEEN_BITS and "float32" in (config.get("dtype"), config.get("torch_dtype"))
        return Workload(
            shape=shape,
            stored=stored,
            format=chosen,
            download=max(stored.weights(shape) * (2 if in_float32 else 1), chosen.weights(shape)),
            task=self.task,
            context=context,
            batch=self._batch or 1,
        )

    def conditions(self) -> list[Condition]:
        """Return the conditions on the GPUs, the disk and the host's driver."""

        def has_the_disk(view: Filterable) -> Mask:
            return disk_for_a_job(self.workload.disk, "")[0].test(view)

        def has_the_driver(view: Filterable) -> Mask:
            return ~view.columns.text("cuda_version").where(lambda text: (read_version(text) or (0, 0)) < LEAST_CUDA)

        driver = [Condition("the CUDA 13 that vLLM needs", has_the_driver)] if self.task == "serve" else []
        return [self.condition, Condition(f"the disk that {self.model} needs", has_the_disk), *driver]

    def passes(self, view: Filterable, *, tight: bool = False) -> Mask:
        """Return the offers that fit, and with `tight` or `--tight` also those that only just do."""
        kinds, fits = self._fits_of(view.columns)
        return np.array([bool(fit and (tight or self._takes_tight or not fit["tight"])) for fit in fits], bool)[kinds]

    def fits(self, columns: Columns, rows: Rows) -> list[Fit | None]:
        """Return how the model fits each of these offers."""
        kinds, fits = self._fits_of(columns)
        return [fits[kind] for kind in kinds[rows].tolist()]

    def requests(self, columns: Columns) -> Numbers:
        """Return how many requests each offer holds at once."""
        kinds, fits = self._fits_of(columns)
        return np.array([(fit and fit["requests"]) or np.nan for fit in fits], np.float64)[kinds]

    def _fits_of(self, columns: Columns) -> tuple[Rows, list[Fit | None]]:
        kinds, machines = _machines(columns)
        if (known := self._fits) is None or known[0] is not kinds:
            fits = (self.workload.fit(card, count, self.nodes) for card, count in machines)
            known = self._fits = kinds, [fit and cast(Fit, FrozenDict(fit)) for fit in fits]
        return known

    def in_smaller_formats(self) -> Iterator[tuple[str, "ModelFilter"]]:
        """Yield each option that needs less memory, such as `--quantization fp8`, with the resulting filter."""
        work = self.workload
        if work.task == "serve":
            formats = [parse_format(name) for name in ("fp8", "int4")]
            ways = {
                f"--quantization {new.name}": replace(work, format=new)
                for new in formats
                if new.bytes < 0.9 * work.format.bytes
            }
        else:
            ways = {"--task qlora": replace(work, task="qlora")} if work.task == "lora" else {}
        for option, smaller in ways.items():
            other = copy(self)
            vars(other).update(workload=smaller, _fits=None)
            yield option, other

    def assumptions(self) -> str:
        """Return one sentence on what the sizing assumes."""
        work = self.workload
        sequences = f"{work.batch:,} x {work.context:,} tokens"
        if work.task == "serve":
            return f"Sized for vLLM, with {work.format.name} weights and {sequences}."
        return (
            f"Sized for {sequences} on each GPU, with checkpointing and sharding. The range starts at the "
            "leanest setup."
        )

    def sums(self, fit: Fit) -> str:
        """Return how the memory of one fit adds up."""
        if self.task == "serve":
            share = TIGHT_UTILIZATION if fit["tight"] else UTILIZATION
            parts, room = ("weights", "cache", "overhead"), f"{share:.0%} of the {fit['memory_usable']:g} GiB"
        else:
            parts, room = (
                ("weights and optimizer", "activations", "overhead and margin"),
                f"{fit['memory_usable']:g} GiB",
            )
        sizes = (fit["weights"], fit["cache"], fit["overhead"])
        added = " + ".join(f"{size:g} GiB of {part}" for size, part in zip(sizes, parts, strict=True))
        return (
            f"On each GPU of the first row: {added} = {fit['memory_needed']:g} GiB, of {room} that "
            f"the card really has. The disk needs {self.workload.disk:,} GB, with the image."
        )

    def fewest_nodes(self, columns: Columns, rows: Rows) -> str | None:
        """Return a sentence on the smallest cluster of these offers that the work fits."""
        kinds, machines = _machines(columns)
        largest_first = sorted(
            (machines[kind] for kind in set(kinds[rows].tolist())), key=lambda own: -own[0].usable * own[1]
        )
        for nodes in range(self.nodes + 1, _MOST_NODES + 1):
            for card, count in largest_first:
                if (fit := self.workload.fit(card, count, nodes)) and not fit["tight"]:
                    start = "No one machine will do." if self.nodes == 1 else f"{self.nodes} machines will not do."
                    return f"{start} {nodes} nodes of {count}x {card.name} would: use `catalog plan --nodes {nodes}`."
        return None


def _machines(columns: Columns) -> tuple[Rows, list[tuple[Card, int]]]:
    """Return each offer's index into a list of the distinct machines, and that list of cards with their counts."""
    return columns.cached("machines", lambda: _distinct_machines(columns))


def _distinct_machines(columns: Columns) -> tuple[Rows, list[tuple[Card, int]]]:
    names, number = columns.text("gpu_name"), columns.number
    keys = np.nan_to_num(
        np.stack([names.codes, number("gpu_memory"), np.ceil(number("gpu_count")), is_slice(columns)], 1)
    )
    distinct, kinds = np.unique(keys, axis=0, return_inverse=True)
    # A model cannot be split over slices.
    return kinds.ravel(), [
        (Card(names.values[int(name)] or "", memory, bool(sliced)), 1 if sliced else max(int(count), 1))
        for name, memory, count, sliced in distinct.tolist()
    ]


def _whole(value: Any, option: str) -> int | None:
    """Read a count, in which `k` stands for 1,024."""
    if value is None:
        return None
    found = re.fullmatch(r"([1-9][0-9]{0,7}) ?([km]?)", str(value).strip().lower().replace(",", ""))
    if not found:
        raise UsageError(f'{option} must be a whole number above 0, such as 8 or 32k, not "{value}".')
    return int(found[1]) << {"": 0, "k": 10, "m": 20}[found[2]]
