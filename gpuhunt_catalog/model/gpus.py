"""This module parses every provider's and every user's way of spelling a GPU."""

import re
from dataclasses import dataclass
from functools import lru_cache

from msgspec import Struct

from .gpu_table import FAMILIES, VENDORS, Family


@dataclass(frozen=True, slots=True)
class Gpu:
    """This class describes a GPU by its standard name, variant, vendor and memory."""

    name: str
    variant: str | None = None
    vendor: str | None = None
    memory: float | None = None  # GB of one GPU, or of one MIG slice.

    @property
    def on_grace(self) -> bool:
        """Return whether the GPU comes joined to Grace, NVIDIA's Arm CPU."""
        return self.name.startswith(("GH", "GB"))


_BRANDS = {vendor: vendor for vendor in VENDORS} | {
    **dict.fromkeys(("geforce", "tesla", "quadro", "q"), "nvidia"),
    **dict.fromkeys(("instinct", "radeon"), "amd"),
    "habana": "intel",
}
_VARIANTS = {  # If a name holds several variants, the first one here wins.
    "MIG": r"mig",
    "Laptop": r"laptop|mobile",
    "NVL": r"nvl",
    "MaxQ": r"max ?q|mq",
    "Workstation": r"workstation|wk|ws|we",
    "Server": r"server|b?se",
    "SFF": r"sff",
    "FHHL": r"fhhl",
    "SXM": r"sxm\d?|hbm3(?!e)|mega|[dh]gx",
    "PCIe": r"pci ?e",
}
_VARIANT_WORDS = {variant: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])") for variant, words in _VARIANTS.items()}
_SIZE = re.compile(r"(?<![a-z\d.])(?:\dg\.)?(\d+(?:\.\d+)?) ?(?:gib|gi|gb|g)(?![a-z\d])")
_TPU = re.compile(r"(?:google )?(?:tpu ?)?(v5litepod|v5e|v5p|v6e|v[234]|v?7x)(?: (\d+))?")
_NOISE = re.compile(r"\b(?:gpu|hbm\d?e?|nvlink|oam|ac|pc|cc|edition|generation|k8s|station)\b")
_CARD_SIZES = "16|32|40|64|80|94|96|141|180|192|288"
# These rules separate what is glued to a model number: letters that stand for a variant, or a size.
_SHORTHAND = (
    (re.compile(r"dgx spark"), "gb10"),
    (re.compile(rf"(sxm[2-6]?|pcie|nvl|[ahv][128]00)({_CARD_SIZES})(?=gi?b?\b)"), r"\1 \2"),
    (re.compile(r"(pro ?(?:6000|4500)) ?s\b"), r"\1 server"),
    (re.compile(r"4000 ?sada"), "4000 sff ada"),
    (re.compile(r"(rtx ?\d0\d0)m\b"), r"\1 laptop"),
)
_COUNT_FIRST = re.compile(r"(?P<count>\d{1,3}(?:\.\d+)?\+?)(?:\s*[x\N{MULTIPLICATION SIGN}*]\s*|\s+)(?P<name>.+)", re.I)
_COUNT_LAST = re.compile(r"(?P<name>.+?)\s?[x\N{MULTIPLICATION SIGN}*]\s*(?P<count>\d{1,3}\+?)", re.I)
_COUNT_IN_BRACKETS = re.compile(r"(?P<name>[^(]+)\(x?(?P<count>\d{1,3})x?\)", re.I)
# A reported size within this fraction of a nominal size is rounded to it: 22.4 to 24, 262 to 288, 192 to 180.
_SNAP = 0.11


def spellings_of(family: Family) -> set[str]:
    """Return the names by which people call a family, in upper case and without spaces."""
    spellings = {family.name.upper(), *family.aliases}
    spellings |= {re.sub("SUPER$", "S", spelling) for spelling in spellings}
    # People say "4090" and "3080 Ti", but "6000" alone names four cards.
    return spellings | {s[3:] for s in spellings if re.match(r"[RG]TX[1-5][06][5-9]0", s)}


_BY_SPELLING = {spelling: family for family in FAMILIES.values() for spelling in spellings_of(family)}


class Spelling(Struct, frozen=True):
    """This holds the family, variant, vendor and memory that a GPU's name states.

    Whatever the name leaves out is None.
    """

    family: Family | None
    name: str
    variant: str | None
    vendor: str | None
    memory: float | None
    ignored: tuple[str, ...] = ()  # These words followed the family's name and meant nothing.


@lru_cache(maxsize=1024)
def read_spelling(text: str) -> Spelling:
    """Return the family, variant, vendor and memory that a text names."""
    rest = _words(text)
    if tpu := _TPU.fullmatch(rest):
        generation = {"v5litepod": "v5e", "v7x": "7x"}.get(tpu[1], tpu[1])
        return Spelling(FAMILIES[f"TPU{generation}"], f"TPU{generation}", None, "google", None)
    variant = _variant_in(rest)
    size = _SIZE.search(rest)
    for pattern in (_SIZE, *_VARIANT_WORDS.values(), _NOISE):
        rest = pattern.sub(" ", rest)
    vendor = next((_BRANDS[word] for word in rest.split() if word in _BRANDS), None)
    words = [word for word in re.findall(r"[a-z\d]+", rest) if word not in _BRANDS]
    family, used = _find_family(words)
    name = family.name if family else "".join(words).upper()
    return Spelling(family, name, variant, vendor, float(size[1]) if size else None, tuple(words[used:]))


def split_count(text: str) -> tuple[str | None, str]:
    """Return the count and the model in `8x H100` or `RTX 4090 x2`. Without a count, return None and the text."""
    if not read_spelling(text).family:
        if counted := _COUNT_FIRST.fullmatch(text.strip()):
            return counted["count"], counted["name"]
        counted = _COUNT_LAST.fullmatch(text.strip()) or _COUNT_IN_BRACKETS.fullmatch(text.strip())
        if counted and read_spelling(counted["name"]).family:
            return counted["count"], counted["name"].strip()
    return None, text


@lru_cache(maxsize=4096)
def parse_gpu(text: str, memory: float | None = None, *, form: str = "", vendor: str | None = None) -> Gpu | None:
    """Return the GPU that a provider calls `text`, or None if that names no model ("unknown", "N/A", "NVIDIA").

    `memory` is the reported GB of one GPU. `form` is other text that may name the variant, and `vendor`
    is used only for a model that the table lacks.
    """
    spelling = read_spelling(split_count(text)[1])
    if not spelling.family:  # In an unknown model, a leading number may be part of the name.
        spelling = read_spelling(text)
    if spelling.name in ("", "UNKNOWN", "NA", "NONE", "CPU"):
        return None
    variant = spelling.variant or _variant_in(_words(form))
    reported = spelling.memory or (memory if memory and memory > 0 else None)
    family = spelling.family
    if family is None:
        maker = spelling.vendor or _BRANDS.get((vendor or "").lower())
        return Gpu(spelling.name, variant, maker, reported and round(reported, 1))
    if variant in ("MIG", "Laptop"):
        # Neither has the memory of the card that it is named after.
        return Gpu(family.name, variant, family.vendor, reported and float(round(reported)))
    size = _nominal(family, reported)
    if family.name == "H100" and (variant == "NVL" or size == 94):
        variant, size = "NVL", 94.0
    if variant not in family.variants:
        variant = family.variants[0] if len(family.variants) == 1 else None
    return Gpu(family.name, variant, family.vendor, size)


def tpu_chips(text: str) -> int | None:
    """Return the number of chips in a TPU shape such as `v5litepod-8`, or None for any other text.

    The shapes of v2, v3, v4, v5p and 7x count cores, of which a chip has two.
    """
    shape = _TPU.fullmatch(_words(text))
    if not shape or not shape[2]:
        return None
    return int(shape[2]) // (1 if shape[1] in ("v5litepod", "v5e", "v6e") else 2)


def _words(text: str) -> str:
    words = re.sub(r"[^a-z\d.]+", " ", text.lower()).strip()
    for pattern, longhand in _SHORTHAND:
        words = pattern.sub(longhand, words)
    return words


def variant_named_in(text: str) -> str | None:
    """Return the GPU variant in an instance's name, such as SXM in `gpu_8x_h100_sxm5`, or None."""
    return _variant_in(_words(text))


def _variant_in(words: str) -> str | None:
    return next((variant for variant, pattern in _VARIANT_WORDS.items() if pattern.search(words)), None)


def _find_family(words: list[str]) -> tuple[Family | None, int]:
    """Return the family and the number of words that name it.

    Trailing words that only describe ("Blackwell") are dropped, but not those that are part of a name ("Ti").
    """
    for used in range(len(words), 0, -1):
        if family := _BY_SPELLING.get("".join(words[:used]).upper()):
            return family, used
        last = words[used - 1]
        if not last.isalpha() or len(last) < 3 or last in ("ada", "super", "ultra"):
            break
    return None, len(words)


def _nominal(family: Family, reported: float | None) -> float | None:
    sizes = family.sizes + family.rare_sizes
    if reported and sizes:
        nearest = min(sizes, key=lambda size: abs(size - reported))
        if abs(nearest - reported) <= _SNAP * nearest:
            return nearest
        if reported < min(sizes):
            return float(round(reported, 1))  # A slice of the card.
    # A figure above every size is an instance's total or the host's RAM.
    return family.sizes[0] if len(family.sizes) == 1 else None
