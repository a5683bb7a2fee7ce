"""Jobs, which run any image until it ends. The list names no place and no underlying cloud."""

import re
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from gpuhunt_catalog.scrape import CamelRecord, Detail, Listing, OpenPart, Record, Scrape, ScrapeError, parse_gpu


class Accelerator(Record):
    model: str
    quantity: PositiveInt
    vram: Detail[str] = None  # Of all of them together.
    manufacturer: Detail[str] = None


class Flavor(CamelRecord):
    name: str
    accelerator: Accelerator | None
    micro_usd: PositiveFloat = Field(alias="unitCostMicroUSD")  # For the whole flavor.
    unit_label: Literal["minute"]
    cpu: Detail[str] = None
    ram: Detail[str] = None
    ephemeral_storage: Detail[str] = None


def scrape_jobs(scrape: Scrape) -> None:
    with scrape.part("jobs") as part:
        reply = scrape.api("https://huggingface.co/api").get("/jobs/hardware")
        flavors = part.records(Flavor, reply.parse(list[Any]), name="name")
        if not flavors:
            raise ScrapeError(f"{reply.label}: the list is empty")
        for flavor in flavors:
            _add(part, flavor)


def _add(part: OpenPart, flavor: Flavor) -> None:
    gpu, count = None, 0
    if accelerator := flavor.accelerator:
        count, vram = accelerator.quantity, _amount(accelerator.vram, "GB")
        gpu = parse_gpu(accelerator.model, vram and vram / count, vendor=accelerator.manufacturer)
    if gpu is None and not flavor.name.startswith("cpu-"):
        part.skip(flavor.name, "is no CPU flavor, but names no GPU model")
        return
    part.add(
        Listing(
            instance_name=flavor.name,
            gpu_count=count,
            tier="jobs",
            # The price page's $1.00 an hour comes as 16,667 a minute.
            price=round(flavor.micro_usd * 60 / 1e6, 2),
            gpu=gpu,
            cpu=_amount(flavor.cpu, "vCPU"),
            memory=_amount(flavor.ram, "GB"),
            disk_size=_amount(flavor.ephemeral_storage, "GB"),
            machine_kind="container",
        )
    )


def _amount(text: str | None, unit: str) -> float | None:
    """Of `46 GB`. In another unit it is unknown."""
    found = re.fullmatch(rf"(\d+(?:\.\d+)?) ?{unit}", text or "")
    return float(found[1]) if found else None
