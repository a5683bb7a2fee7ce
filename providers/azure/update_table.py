"""Rewrites the table of sizes from Azure's Resource SKUs."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import click
from pydantic import ValidationError

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.scrape import Record, ScrapeError
from gpuhunt_catalog.scrape.records import complaint
from gpuhunt_catalog.scrape.tables import write_table

from .sizes import GPU_TABLE, TABLE, Size, read_gpus, read_table

HEADER = """\
# Azure virtual machine sizes. Source: Resource SKUs. Updated {date:%Y-%m-%d}.
# Written by `python -m gpuhunt_providers.azure.update_table`. GB are 2^30 bytes.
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


@click.command()
@click.argument("replies", type=click.File("rb"), nargs=-1, required=True)
@click.option("--table", type=click.Path(dir_okay=False, path_type=Path), default=TABLE, help="The table to rewrite.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The day of the replies, if not today.")
@click.option("--drop-missing", is_flag=True, help="Remove the sizes that no reply names.")
def main(replies: tuple[BinaryIO, ...], table: Path, date: datetime | None, drop_missing: bool) -> None:
    """Update the table from what `az vm list-skus --all --output json` prints (- is standard input).

    Sizes that no reply names are kept.
    """
    try:
        old = read_table(table) if table.exists() else {}
        skus = [sku for reply in replies for sku in _skus(reply)]
        named = {sku.name for sku in skus}
        read = {size.name: size for sku in skus if (size := sku.size())}
        if not read:
            raise ScrapeError("No size in the replies has vCPUs and MemoryGB among its capabilities.")
        new = {name: size for name, size in old.items() if name in named or not drop_missing} | read
        write_table(table, HEADER.format(date=date or now()), Size, new)
    except ValidationError as error:
        raise click.ClickException(f"{table} has a bad row at {complaint(error)}.") from None
    except (OSError, UnicodeError, ScrapeError) as error:
        raise click.ClickException(str(error)) from None
    if unread := sorted(named - read.keys()):
        click.echo(f"Passed over for want of vCPUs or memory: {', '.join(unread)}.", err=True)
    if unnamed := sorted(name for name in read.keys() - read_gpus().keys() if read[name].has_accelerator):
        click.echo(f"Not published until {GPU_TABLE.name} names their GPU: {', '.join(unnamed)}.", err=True)
    click.echo(f"{table}: {len(new)} sizes, {len(new.keys() - old.keys())} of them new.", err=True)


def _skus(reply: BinaryIO) -> list[Sku]:
    try:
        body: Any = json.load(reply)
    except ValueError:
        raise ScrapeError(f"{reply.name} is not JSON. Run the Azure CLI with --output json.") from None
    entries = body if isinstance(body, list) else []
    machines = [
        entry for entry in entries if isinstance(entry, dict) and entry.get("resourceType") == "virtualMachines"
    ]
    if not machines:
        raise ScrapeError(f"{reply.name} lists no virtual machines. Give the whole output of `az vm list-skus`.")
    try:
        return [Sku.model_validate(entry) for entry in machines]
    except ValidationError as error:
        raise ScrapeError(f"{reply.name} has an entry of a new shape at {complaint(error)}.") from None


if __name__ == "__main__":
    main()
