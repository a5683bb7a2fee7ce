"""From a machine type to what can be rented of it, and the charges that make up each price."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpuhunt_catalog.scrape import (
    CPU_ARCHITECTURES,
    EXTRAS_MAY_APPLY,
    CpuArch,
    Facts,
    Listing,
    MachineKind,
    ScrapeError,
    parse_gpu,
)

from . import facts
from .api import AcceleratorType, MachineType
from .rates import ANY_LOCAL_SSD, Charge

_ACCELERATED = re.compile(r"a\d|g[2-9]|ct\d|tpu")
_BUNDLES_SSD = re.compile(r"(a2-ultragpu|a3|z\d).*(?<!nolssd)|.*-lssd.*")
_G4_VCPUS_PER_GPU = 48


@dataclass(frozen=True)
class Configuration:
    offer: Listing  # With no place or price yet.
    charges: Sequence[Charge]


def series_of(name: str) -> str:
    return name.partition("-")[0]


def facts_of(offer: Listing) -> Facts:
    return _facts(offer.instance_name)


def _facts(name: str, reported_arch: CpuArch | None = None) -> Facts:
    kind: MachineKind = "bare_metal" if name.endswith("-metal") else "vm"
    arch = reported_arch or _arch_of(series_of(name))
    return Facts(machine_kind=kind, cpu_arch=arch, network_volumes=True, shared_memory=True)


def _arch_of(series: str) -> CpuArch | None:
    if series in facts.ARM_SERIES:
        return "arm"
    return "x86" if series in facts.X86_SERIES else None


def configurations(machine: MachineType, in_zone: Sequence[AcceleratorType]) -> Iterator[Configuration]:
    series = series_of(machine.name)
    host = _host(machine)
    if machine.accelerators:
        yield _with_tpus(host, machine) if series in facts.TPUS else _with_built_in_gpus(host, machine)
    elif _ACCELERATED.match(series):
        raise ScrapeError("an accelerator machine with no accelerators listed")
    else:
        yield host
    for kind in in_zone if series == "n1" else ():
        for count, (vcpus, memory) in facts.N1_LIMITS.get(kind.name, {}).items():
            if count <= kind.maximum_cards_per_instance and machine.guest_cpus <= vcpus and _gb(machine) <= memory:
                attached = _with_gpus(host, kind.name, count)
                yield replace(attached, offer=replace(attached.offer, native_key=kind.name))


def _gb(machine: MachineType) -> float:
    return machine.memory_mb / 1024


def _host(machine: MachineType) -> Configuration:
    name, series = machine.name, series_of(machine.name)
    partitions = machine.bundled_local_ssds.partition_count if machine.bundled_local_ssds else 0
    ssd = partitions * next((gb for of, gb in facts.SSD_PARTITIONS.items() if re.fullmatch(of, name)), 375)
    offer = Listing(
        instance_name=name,
        price=0,
        cpu=machine.guest_cpus,
        memory=_gb(machine),
        flags=(EXTRAS_MAY_APPLY,) if not ssd and _BUNDLES_SSD.fullmatch(name) else (),
        provider_data={"local_ssd_gb": ssd} if ssd else {},
        **_facts(name, CPU_ARCHITECTURES.get(str(machine.architecture).lower())),
    )
    if name in facts.WHOLE_MACHINE_SKUS:
        return Configuration(offer, [Charge((facts.WHOLE_MACHINE_SKUS[name],), 1)])
    keys = (name, "-".join(name.split("-")[:2]), series)
    family = next((facts.FAMILIES[key] for key in keys if key in facts.FAMILIES), series.upper())
    charges = []
    for what, quantity in (("Core", facts.BILLED_CORES.get(name, machine.guest_cpus)), ("Ram", _gb(machine))):
        sku = f"{family} Instance {what}"
        charges.append(Charge((sku, f"{family} {what}") if series == "c2" else (sku,), quantity))
        if series == "m2":
            charges.append(Charge((f"Memory Optimized Upgrade Premium for {sku}",), quantity))
    if ssd:
        own = (f"{family} Instance Local SSD", f"{series.upper()} Instance Local SSD")
        charges.append(Charge((*own, ANY_LOCAL_SSD), ssd))
    return Configuration(offer, charges)


def _with_gpus(host: Configuration, kind: str, count: int) -> Configuration:
    if kind not in facts.GPUS:
        raise ScrapeError(f"its accelerator, {kind}, is not in providers/gcp/facts.py")
    model, skus = facts.GPUS[kind]
    return Configuration(
        replace(host.offer, gpu=parse_gpu(model), gpu_count=count), [*host.charges, Charge(skus, count)]
    )


def _with_built_in_gpus(host: Configuration, machine: MachineType) -> Configuration:
    built_in, series = machine.accelerators[0], series_of(machine.name)
    whole = _with_gpus(host, built_in.guest_accelerator_type, built_in.guest_accelerator_count)
    # The SKUs of an A4's GPUs and of a G4's slices pay for the whole machine.
    if series == "a4":
        return Configuration(whole.offer, whole.charges[-1:])
    if series == "g4" and machine.guest_cpus < _G4_VCPUS_PER_GPU:
        share = machine.guest_cpus / _G4_VCPUS_PER_GPU  # The API counts a slice as 1 GPU.
        return Configuration(replace(whole.offer, gpu_count=share), [Charge(("1/8 vGPU no lssd",), share * 8)])
    return whole


def _with_tpus(host: Configuration, machine: MachineType) -> Configuration:
    generation, skus, api_name = facts.TPUS[series_of(machine.name)]
    chips = machine.accelerators[0].guest_accelerator_count
    data = {"tpu_type": f"{api_name[0]}-{api_name[1] * chips}"} if api_name else {}
    # A chip's price includes its host.
    return Configuration(
        replace(host.offer, gpu=parse_gpu(generation), gpu_count=chips, provider_data=data), [Charge(skus, chips)]
    )
