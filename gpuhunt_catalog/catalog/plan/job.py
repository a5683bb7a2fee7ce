"""This module parses the options that describe a job."""

import math
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ...model.errors import UsageError, did_you_mean
from ...model.gpu_speed import WORKS, speeds_of
from ...model.gpu_table import FAMILIES
from ...model.gpus import parse_gpu
from ...model.times import parse_duration
from ...query.gpu_spec import check_names, parse_gpu_spec
from ...query.ranges import parse_size
from .formulas import PricedJob

MOST_HOURS = 876_000
MOST_NODES = 100_000


@dataclass(frozen=True)
class Timing:
    """This describes the machine on which a job's hours were measured."""

    label: str
    speed: float  # This is the speed of all the machine's GPUs together.
    work: str
    memory: float  # GB of one of those GPUs, or 0 if that is not known.
    count: float


def read_job(
    hours: Any, nodes: Any, replicas: Any, volume_size: Any, egress: Any, ingress: Any, term: Any
) -> PricedJob:
    """Return the job that these options describe, and refuse a wrong value."""
    return PricedJob(
        hours=read_hours(hours, "--hours"),
        nodes=whole_number(nodes, "--nodes"),
        replicas=whole_number(replicas, "--replicas"),
        volume=_size(volume_size, "--volume-size"),
        egress=_size(egress, "--egress"),
        ingress=_size(ingress, "--ingress"),
        term=0 if term is None else months_of(term),
    )


def read_hours(value: Any, option: str) -> float:
    """Return the hours that a number or a duration stands for."""
    try:
        hours = float(str(value))
    except ValueError:
        try:
            hours = parse_duration(value if isinstance(value, timedelta) else str(value)) / timedelta(hours=1)
        except UsageError:
            hours = math.nan
    if not 0 < hours <= MOST_HOURS:
        raise UsageError(f'{option} must be a number above 0 and up to {MOST_HOURS:,}, not "{value}".')
    return hours


def whole_number(value: Any, option: str) -> int:
    """Return an option's value as a count, and refuse any other value."""
    if not re.fullmatch("[0-9]{1,6}", text := str(value).strip()) or not 1 <= int(text) <= MOST_NODES:
        raise UsageError(f'{option} must be a whole number from 1 to {MOST_NODES:,}, not "{value}".')
    return int(text)


def _size(value: Any, option: str) -> float:
    return 0 if value is None else parse_size(value, f"size for {option}")


def months_of(term: Any) -> int:
    """Return the months of a term such as `3mo` or `1y`."""
    text = str(term).strip().lower()
    if found := re.fullmatch(r"([1-9][0-9]{0,2}) ?(mo|months?|y|yrs?|years?)", text):
        return int(found[1]) * (12 if found[2].startswith("y") else 1)
    hint = (
        f"Elsewhere m is minutes: for months, write {text}o." if re.fullmatch("[0-9]+m", text) else "Write 3mo or 1y."
    )
    raise UsageError(f'--term must be a number of months or years, not "{term}". {hint}')


def read_timing(measured_on: str | None, work: str | None) -> Timing | None:
    """Return the speed and the memory of the machine that `--measured-on` names."""
    if measured_on is None:
        if work is not None:
            raise UsageError("--work says how to scale the hours from another GPU, and needs --measured-on.")
        return None
    work = str(work or "train").strip().lower()
    if work not in WORKS:
        raise UsageError(f'No --work is called "{work}".' + (did_you_mean(work, WORKS) or " Write train or decode."))
    gpu, *others = parse_gpu_spec(str(measured_on))
    ranges = [bounds for bounds in (gpu.count, gpu.memory) if bounds and bounds.low != bounds.high]
    if others or ranges or not gpu.name:
        raise UsageError(f'--measured-on takes one model and its count, such as A100:8, and not "{measured_on}".')
    check_names([gpu], ())
    cards = [speed for speed in speeds_of(gpu.name, gpu.variant, gpu.memory and gpu.memory.low) if speed.at(work)]
    if not cards:
        raise UsageError(
            f'The speed of "{measured_on}" is not known, so its hours cannot be scaled. Leave out --measured-on.'
        )
    # The fastest possible card is assumed, so that the job is not promised to end sooner than it will.
    card, count = max(cards, key=lambda speed: speed.at(work) or 0), gpu.count.low if gpu.count else 1
    words = [f"{count:g}x", card.name, card.variant, card.memory and f"{card.memory:g}GB"]
    memory = (
        card.memory
        or (gpu.memory and gpu.memory.low)
        or getattr(parse_gpu(gpu.name, form=card.variant or ""), "memory", 0)
    )
    label = " ".join(str(word) for word in words if word)
    return Timing(label, (card.at(work) or 0) * count, work, memory or max(FAMILIES[gpu.name].sizes, default=0), count)
