"""Rewrites the table of sizes from Azure's Resource SKUs."""

from typing import Any

import click

from gpuhunt_catalog.scrape import Record, ScrapeError, update_command

from .sizes import GPU_TABLE, TABLE, Size, read_gpus

HEADER = """\
# Azure virtual machine sizes. Source: Resource SKUs. Updated {date:%Y-%m-%d}.
# Written by `python -m gpuhunt_providers.azure.update_table`. GB are 2^30 bytes.
"""
HELP = """Update the table from what `az vm list-skus --all --output json` prints (- is standard input).

Sizes that no reply names are kept.
"""
ARCHITECTURES = {"x64": "x86", "arm64": "arm"}


class Capability(Record):
    name: str
    value: str


class Sku(Record):
    name: str
    capabilities: list[Capability] | None = None

    def size(self) -> Size | None:
        """None if it lacks its vCPUs or its memory."""
        facts = {capability.name: capability.value for capability in self.capabilities or ()}
        try:
            return Size.model_validate(
                {
                    "name": self.name,
                    # A constrained size such as E8-2ds_v5 gives its parent's count as vCPUs.
                    "vcpus": facts.get("vCPUsAvailable") or facts.get("vCPUs"),
                    "memory_gb": facts.get("MemoryGB"),
                    "arch": ARCHITECTURES.get(facts.get("CpuArchitectureType", "").lower()),
                    "local_disk_gb": round(int(facts.get("MaxResourceVolumeMB", 0)) / 1024),
                    "reports_gpus": float(facts.get("GPUs", 0)) > 0,
                }
            )
        except ValueError:
            return None


def sizes_in(reply: Any) -> dict[str, Size | None]:
    entries = [entry for entry in reply if isinstance(entry, dict)] if isinstance(reply, list) else []
    skus = [Sku.model_validate(entry) for entry in entries if entry.get("resourceType") == "virtualMachines"]
    if not skus:
        raise ScrapeError("lists no virtual machines. Give the whole output of `az vm list-skus`.")
    sizes = {size.name: size for sku in skus if (size := sku.size())}
    if unread := sorted({sku.name for sku in skus} - sizes.keys()):
        click.echo(f"Passed over for want of vCPUs or MemoryGB: {', '.join(unread)}.", err=True)
    if unnamed := sorted(name for name in sizes.keys() - read_gpus().keys() if sizes[name].has_accelerator):
        click.echo(f"Not published until {GPU_TABLE.name} names their GPU: {', '.join(unnamed)}.", err=True)
    return {**dict.fromkeys(unread), **sizes}


main = update_command(TABLE, Size, HEADER, sizes_in, help=HELP)

if __name__ == "__main__":
    main()
