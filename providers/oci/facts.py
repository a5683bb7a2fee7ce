"""What a shape's name tells of it."""

import re
import tomllib
from importlib.resources import files

from gpuhunt_catalog.scrape import CPU_ARCHITECTURES, CpuArch, Facts, Listing, MachineKind

GPU_SHAPES = tomllib.loads((files(__package__) / "gpu_shapes.toml").read_text("utf-8"))
_KINDS: dict[str, MachineKind] = {"VM": "vm", "BM": "bare_metal"}
_AMPERE = re.compile(r"\w+\.Standard\.A\d\.")
_INTEL_OR_AMD = re.compile(r"\w+\.(Standard|DenseIO|Optimized|HPC)(\d|\.E\d)\.")


def facts_of(offer: Listing) -> Facts:
    return shape_facts(offer.instance_name)


def shape_facts(name: str, reported_arch: CpuArch | None = None) -> Facts:
    kind = _KINDS.get(name.partition(".")[0])
    return Facts(machine_kind=kind, cpu_arch=reported_arch or _arch_of(name), network_volumes=True, shared_memory=True)


def _arch_of(name: str) -> CpuArch | None:
    if name in GPU_SHAPES:
        *_, arch = GPU_SHAPES[name]
        return CPU_ARCHITECTURES[arch]
    if _AMPERE.match(name):
        return "arm"
    return "x86" if _INTEL_OR_AMD.match(name) else None
