"""This module parses `--gpu`, which takes dstack's syntax, SkyPilot's syntax and plain speech."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

from ..model.errors import UnknownNameError, UsageError, did_you_mean
from ..model.gpu_table import FAMILIES, VENDORS
from ..model.gpus import parse_gpu, read_spelling, split_count, tpu_chips
from .ranges import Range, match_range

ANY_COUNT = Range(1e-9)
_MOST_GPUS = 512
_VENDOR_WORDS = {vendor: vendor for vendor in VENDORS} | {"tpu": "google", "tt": "tenstorrent"}
# Providers use these words in their names for cards. Any other word that the parser ignored is likely a typo.
_HARMLESS = {"blackwell", "hopper", "ampere", "tensor", "core", "ext", "max", "pro", "gpus", "spot"}


@dataclass(frozen=True)
class GpuChoice:
    """This is one alternative of `--gpu`. A field that is None accepts any value."""

    name: str | None = None
    variant: str | None = None
    vendor: str | None = None
    memory: Range | None = None
    count: Range | None = None

    @property
    def takes_cpu_only(self) -> bool:
        """Return whether a machine without a GPU passes."""
        return self.count is not None and self.count.low == 0

    @property
    def asks_for_slices(self) -> bool:
        """Return whether the choice asks for less than a whole card.

        It does if it names a fraction, a MIG slice, only a memory size, or less memory than the model has.
        """
        if self.count and self.count.low >= 1:
            return self.variant == "MIG"
        if self.variant == "MIG" or (self.count and (ANY_COUNT.low < self.count.low < 1 or 0 < self.count.high < 1)):
            return True
        sizes = FAMILIES[self.name].sizes if self.name in FAMILIES else ()
        return self.memory is not None and (not self.name or self.memory.high < min(sizes, default=0))

    def describe(self) -> str:
        """Describe the choice in words."""
        if self.count and self.count.high == 0:
            return "no GPU"
        family = FAMILIES.get(self.name or "")
        variant = self.variant or ("of any variant" if family and len(family.variants) > 1 else "")
        model = f"{self.name} {variant}".strip() if self.name else f"any {self.vendor or 'NVIDIA or AMD'} GPU"
        if self.takes_cpu_only and not (self.name or self.vendor or self.memory):
            model = "any accelerator or none"
        memory = f"{self.memory.describe(' GB')} each" if self.memory else "any memory"
        return f"{model}, {memory}, {f'count {self.count.describe()}' if self.count else 'any count'}"


@lru_cache(256)
def parse_gpu_spec(text: str) -> tuple[GpuChoice, ...]:
    """Return the alternatives that a value of `--gpu` stands for.

    Models, a vendor, the memory of one GPU and a count may come in any order, with ":" between them.
    """
    pieces = text.split(",")
    if len(pieces) > 1 and all(":" in piece for piece in pieces) and _are_models(pieces):
        return tuple(choice for piece in pieces for choice in parse_gpu_spec(piece))  # H100:8,A100:4
    found: dict[str, GpuChoice] = {}
    models: list[GpuChoice] = []
    for part in _parts(text):
        if not part:
            raise UsageError(f'"{text}" has an empty part. Write it like H100:8 or nvidia:40GB..:2.')
        if part.lower() in _VENDOR_WORDS:
            kind, choice = "vendor", GpuChoice(vendor=_VENDOR_WORDS[part.lower()])
        elif not read_spelling(part).family and (ranged := match_range(part.lower().removesuffix("x"))):
            kind, choice = ("memory", GpuChoice(memory=ranged[0])) if ranged[1] else ("count", _count(part, ranged[0]))
        else:
            kind, choice = "model", GpuChoice()
            models += [_model(name.strip()) for name in part.split(",")]
        if kind in found:
            advice = " Separate models with commas: A100,H100." if kind == "model" else ""
            raise UsageError(f'"{text}" gives the {kind} twice.{advice}')
        found[kind] = choice
    counts = {model.count for model in models} - {None}
    if len(counts) == 1 and models[0].count and "count" not in found:  # 8xH100,H200
        models = [replace(model, count=models[0].count) for model in models]
    return tuple(_combined(text, model, found) for model in models or [GpuChoice()])


def separate_models(text: str) -> list[str]:
    """Return a spec for each model that a spec names: `A100,H100:8` gives `A100:8` and `H100:8`."""
    pieces, parts = text.split(","), text.split(":")
    if all(":" in piece for piece in pieces) and _are_models(pieces):
        return pieces
    listed = next((number for number, part in enumerate(parts) if "," in part), 0)
    return [":".join([*parts[:listed], name, *parts[listed + 1 :]]) for name in parts[listed].split(",")]


def _are_models(specs: list[str]) -> bool:
    """Return whether each piece begins with a model's name, as in `H100:8,A100:4` but not in `8:H100,H200:80GB`."""
    return all(read_spelling(spec.partition(":")[0]).family for spec in specs)


def _parts(text: str) -> list[str]:
    parts: list[str] = []
    for part in map(str.strip, text.split(":")):
        said, (model, _, last) = read_spelling(part), part.rpartition(" ")
        if parts and said.variant and not said.name:  # H100:sxm
            parts[-1] += f" {part}"
        elif read_spelling(model).family and match_range(last) and (not said.family or set(last) & set(".<>")):
            parts += [model, last]  # H100 8, and H100 80GB..
        else:
            parts.append(part)
    return parts


def check_names(choices: Collection[GpuChoice], in_catalog: Collection[str]) -> None:
    """Raise if a choice names a GPU that is neither known nor in the catalog."""
    for name in (choice.name for choice in choices):
        if name and name not in FAMILIES and name not in in_catalog:
            hint = did_you_mean(name, [*FAMILIES, *in_catalog, *VENDORS]) or " `catalog gpus --gpu 0..` lists them."
            raise UnknownNameError(f'No GPU is called "{name}".{hint}', "gpu", name)


def _count(text: str, count: Range) -> GpuChoice:
    if count.low > _MOST_GPUS:
        hint = did_you_mean(f"RTX{text}", FAMILIES) or " For memory, add a unit: 80GB."
        raise UsageError(f'"{text}" would be a count of GPUs.{hint}')
    low = count.low if count.low != -math.inf else ANY_COUNT.low if count.high else 0
    return GpuChoice(count=replace(count, low=low))


def _model(text: str) -> GpuChoice:
    count = Range(chips, chips) if (chips := tpu_chips(text)) else None
    counted, model = split_count(text)
    if counted and (ranged := match_range(counted)):
        text, count = model, ranged[0]
    said = read_spelling(text)
    memory = (said.memory and Range(said.memory, math.inf if text.endswith("+") else said.memory)) or None
    if ".." in text or set(text) & set("<>=") or not (said.name or memory):
        raise UsageError(
            f'"{text}" is not a GPU model, size or count. Write it like H100:8, 24GB.. or A100:40GB..80GB.'
        )
    family, variant = said.family, said.variant
    if family:
        variants = [form for form in family.variants if form != "-"]
        if variant == "PCIe" and not {"PCIe", "SXM"} & set(variants):
            variant = None  # It comes in no other form, so its offers do not say.
        for word in said.ignored:
            if word not in _HARMLESS:
                hint = did_you_mean(word, variants) or " Separate models with commas."
                raise UsageError(f'"{word}" means nothing in "{text}".{hint}')
        if variant and variant not in (*variants, "MIG", "Laptop"):
            forms = f" It comes as {', '.join(variants)}." if variants else ""
            raise UsageError(f"There is no {variant} variant of the {family.name}.{forms}")
        if said.memory and said.memory > 2 * max(family.sizes, default=math.inf):
            memory = None  # That size is not the GPU's own memory, as in "GH200 480GB".
    return GpuChoice(said.name or None, variant, None if family else said.vendor, memory, count)


def _combined(text: str, model: GpuChoice, parts: dict[str, GpuChoice]) -> GpuChoice:
    for kind in ("vendor", "memory", "count"):
        if kind in parts:
            if getattr(model, kind) not in (None, value := getattr(parts[kind], kind)):
                raise UsageError(f'"{text}" gives the {kind} twice.')
            model = replace(model, **{kind: value})
    family = FAMILIES.get(model.name or "")
    if family and model.vendor not in (None, family.vendor):
        raise UsageError(f"The {family.name} is made by {family.vendor}, not {model.vendor}.")
    if model.count and model.count.high == 0 and (model.name or model.vendor or model.memory):
        raise UsageError(f'"{text}" describes a GPU and asks for none. For CPU-only offers, write 0 alone.')
    if family and model.memory and model.memory.low == model.memory.high and model.variant not in ("MIG", "Laptop"):
        # Providers call one card 180 GB and 192 GB.
        card = parse_gpu(family.name, model.memory.low)
        if (
            card
            and card.memory in family.sizes
            and card.memory
            and abs(card.memory / max(model.memory.low, 1) - 1) < 0.15
        ):
            model = replace(model, memory=Range(card.memory, card.memory))
    return model
