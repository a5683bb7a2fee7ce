"""Facts about EC2's machine types, which no price feed gives: our table, and EC2's descriptions that fill it."""

import re
from functools import cache
from pathlib import Path

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_pascal

from gpuhunt_catalog.scrape import CpuArch, Detail, Facts, Listing, MachineKind, Record, parse_gpu, read_table

TABLE = Path(__file__).with_name("machines.csv")
SXM_FAMILIES = ("p3", "p4", "p5")  # EC2 names the chip, and never its form.


class Machine(Record):
    """A row of the table."""

    name: str
    vcpus: int
    memory_mib: int
    arch: CpuArch | None = None
    local_disk_gb: int = 0
    device: str = ""  # A GPU or another accelerator, as EC2 spells it.
    device_maker: str = ""
    device_count: float = 0
    device_mib: int = 0  # Of a whole device, also where the count is a fraction.
    fabric: str | None = None
    fabric_gbps: float | None = None

    def listing(self) -> Listing | None:
        """With no place or price yet. None if EC2 names no model of accelerator, as it once did for H200."""
        form = "SXM" if self.name.startswith(SXM_FAMILIES) else ""
        gpu = parse_gpu(self.device, self.device_mib / 1024, form=form, vendor=self.device_maker)
        if (self.device or self.device_count) and not (gpu and self.device_count):
            return None
        return Listing(
            instance_name=self.name,
            price=0,
            gpu=gpu,
            gpu_count=self.device_count,
            cpu=self.vcpus,
            memory=self.memory_mib / 1024,
            fabric=self.fabric,
            fabric_gbps=self.fabric_gbps,
            # The root disk is an EBS volume of any size, so this is no bound on `disk_size`.
            provider_data={"local_disk_gb": self.local_disk_gb} if self.local_disk_gb else {},
            **_facts(self.name, self.arch),
        )


@cache
def bundled() -> dict[str, Listing]:
    """The table's types, by name."""
    return {name: listing for name, machine in read_table(TABLE, Machine).items() if (listing := machine.listing())}


def facts_of(offer: Listing) -> Facts:
    known = bundled().get(offer.instance_name)
    return _facts(offer.instance_name, known.cpu_arch if known else None)


def _facts(name: str, arch: CpuArch | None) -> Facts:
    kind: MachineKind = "bare_metal" if ".metal" in name else "vm"
    return Facts(machine_kind=kind, cpu_arch=arch, network_volumes=True, shared_memory=True)


class _Ec2Record(Record):
    model_config = ConfigDict(alias_generator=to_pascal)


class _Memory(_Ec2Record):
    mib: int = Field(alias="SizeInMiB")


class _Vcpus(_Ec2Record):
    default_v_cpus: int


class _Processor(_Ec2Record):
    supported_architectures: list[str]


class _Storage(_Ec2Record):
    gb: int = Field(alias="TotalSizeInGB")


class _Network(_Ec2Record):
    efa_supported: bool
    network_performance: str = ""

    @property
    def fabric(self) -> str:
        return "efa" if self.efa_supported else "ethernet"

    @property
    def gbps(self) -> float | None:
        """From `25 Gigabit`, `4x 100 Gigabit` or a peak, `Up to 10 Gigabit`. Old types have a word: `High`.

        The speeds of `NetworkCards` would not do: they add up to more than some machines get.
        """
        speed = re.fullmatch(
            r"(?:Up to )?(?:([0-9]{1,3})x )?([0-9]{1,6}(?:\.[0-9]+)?) Gigabit", self.network_performance
        )
        return int(speed[1] or 1) * float(speed[2]) if speed else None


class _Device(_Ec2Record):
    name: str = Field(min_length=1)
    manufacturer: str = ""
    count: int
    gpu_partition_size: float = Field(1, gt=0)
    logical_gpu_count: int = 1
    memory_info: _Memory | None = None


class _Devices(_Ec2Record):
    gpus: tuple[_Device, ...] = ()
    neuron_devices: tuple[_Device, ...] = ()
    accelerators: tuple[_Device, ...] = ()
    fpgas: tuple[_Device, ...] = ()


class Description(_Ec2Record):
    """An entry of DescribeInstanceTypes."""

    instance_type: str
    v_cpu_info: _Vcpus
    memory_info: _Memory
    processor_info: _Processor
    instance_storage_info: _Storage | None = None
    network_info: Detail[_Network] = None
    gpu_info: _Devices | None = None
    neuron_info: _Devices | None = None
    inference_accelerator_info: _Devices | None = None
    fpga_info: _Devices | None = None
    media_accelerator_info: _Devices | None = None

    def machine(self) -> Machine | None:
        """None if it has accelerators and does not say which, or how many."""
        architectures = {name.removesuffix("_mac") for name in self.processor_info.supported_architectures}
        machine = Machine(
            name=self.instance_type,
            vcpus=self.v_cpu_info.default_v_cpus,
            memory_mib=self.memory_info.mib,
            arch="arm" if "arm64" in architectures else "x86" if "x86_64" in architectures else None,
            local_disk_gb=self.instance_storage_info.gb if self.instance_storage_info else 0,
            fabric=self.network_info.fabric if self.network_info else None,
            fabric_gbps=self.network_info.gbps if self.network_info else None,
        )
        info = self.gpu_info or self.neuron_info or self.inference_accelerator_info
        if not (info := info or self.fpga_info or self.media_accelerator_info):
            return machine
        if not (devices := info.gpus or info.neuron_devices or info.accelerators or info.fpgas):
            return None
        device, share = devices[0], devices[0].gpu_partition_size
        machine = machine.model_copy(
            update={
                "device": device.name,
                "device_maker": device.manufacturer,
                # For a slice of a GPU, Count has been both 0 and 1, and the memory is the slice's.
                "device_count": float(share * device.logical_gpu_count if share < 1 else device.count),
                "device_mib": round(device.memory_info.mib / share) if device.memory_info else 0,
            }
        )
        return machine if machine.listing() else None
