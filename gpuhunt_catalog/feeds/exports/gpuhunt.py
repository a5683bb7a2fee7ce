"""This module writes the feed that gpuhunt 0.1.30 and later read, and that dstack reads through gpuhunt."""

import io
import json
import math
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from ...catalog.api import Catalog
from ...model.errors import LeftOutError
from ...model.fees import largest_disk
from ...model.listing import SIZED_AT_LAUNCH
from ...model.offer import Offer
from ...model.places import OCI_REGIONS
from ...store.blobs.base import Blobs
from .report import ExportReport, offers_of, to_csv

COLUMNS = (
    *("instance_name", "location", "price", "cpu", "memory", "gpu_count", "gpu_name", "gpu_memory", "spot"),
    *("disk_size", "gpu_vendor", "flags", "cpu_arch", "provider_data"),
)
EMPTY = "an empty file"
VERSIONS_KEPT = timedelta(days=7)

_VENDORS = ("nvidia", "amd", "google", "intel", "tenstorrent")
_SUFFIXES = {"NVL": "NVL", "Workstation": "WK", "MaxQ": "MaxQ", "MIG": "MIG", "Laptop": "laptop"}


@dataclass(frozen=True, kw_only=True)
class GpuhuntCloud:
    """This says how one cloud's rows differ from the plain rows."""

    locations: Callable[[Offer], list[str | None]] = lambda offer: [offer.region]
    # dstack hides a row with a flag that it does not know, so ours are never passed on.
    flag: Callable[[Offer], str] = lambda offer: ""
    provider_data: Callable[[Offer], dict[str, Any]] = lambda offer: {}
    disk_size: Callable[[Offer], float | None] = lambda offer: offer.disk_size
    # dstack takes each of its rows as available. For the others it checks stock itself, or expects none.
    only_in_stock: bool = False


def _gcp_flag(offer: Offer) -> str:
    series = offer.instance_name.partition("-")[0]
    return f"gcp-{series}" if series in ("a4", "g4") else ""


def _nebius_data(offer: Offer) -> dict[str, Any]:
    return {key: value for key, value in offer.provider_data.items() if key in ("fabrics", "is_preemptible_flat_rate")}


def _runpod_disk(offer: Offer) -> float | None:
    most = largest_disk(offer.fee_details, offer.cpu)
    return most if most < math.inf else offer.disk_size


# The client asks for these nine, and for no others.
PROVIDERS = {
    "aws": GpuhuntCloud(),
    "azure": GpuhuntCloud(),
    "gcp": GpuhuntCloud(
        locations=lambda offer: [offer.zone],
        flag=_gcp_flag,
        provider_data=lambda offer: {"is_dws_calendar_mode": False},
    ),
    "oci": GpuhuntCloud(
        locations=lambda offer: [offer.region] if offer.region else [*OCI_REGIONS],
        flag=lambda offer: "oci-spot" if offer.spot else "",
    ),
    "nebius": GpuhuntCloud(provider_data=_nebius_data),
    "verda": GpuhuntCloud(),
    "lambdalabs": GpuhuntCloud(flag=lambda offer: "lambda-arm" if offer.cpu_arch == "arm" else ""),
    "runpod": GpuhuntCloud(
        flag=lambda offer: "" if offer.gpu_count else "runpod-cpu", disk_size=_runpod_disk, only_in_stock=True
    ),
    "cloudrift": GpuhuntCloud(),
}


def export_gpuhunt(
    catalog: Catalog, blobs: Blobs, *, min_chance: float | None = None
) -> tuple[str, list[ExportReport]]:
    """Write the feed, and return its version."""
    now = datetime.now(UTC)
    version = f"{now:%Y%m%d-%H%M%S%f}"
    reports = [ExportReport(provider) for provider in PROVIDERS]
    archives = {report.name: _archive(catalog, blobs, report, min_chance) for report in reports}
    for provider, archive in archives.items():
        blobs.write(f"v3/{provider}/{version}/catalog.zip", archive)
    for provider, archive in archives.items():
        blobs.write(f"v3/{provider}/latest/catalog.zip", archive)
    # The pointers come last: a client that has seen a version never fetches it again.
    for provider in archives:
        blobs.write(f"v3/{provider}/version", version.encode())
    oldest = f"{now - VERSIONS_KEPT:%Y%m%d}"
    ours = (re.fullmatch(r"v3/\w+/(\d{8})-\d{12}/catalog\.zip", key) for key in blobs.list("v3"))
    blobs.delete(match[0] for match in ours if match and match[1] < oldest)
    return version, reports


def _archive(catalog: Catalog, blobs: Blobs, report: ExportReport, min_chance: float | None) -> bytes:
    offers = offers_of(catalog, report.name, report)
    # An empty file would wipe the client's rows, and a failure is no sell-out.
    if report.unreadable and (last := blobs.read(f"v3/{report.name}/latest/catalog.zip")):
        report.warning = f"its last export is repeated. {report.warning}"
        return last.data
    report.instead = EMPTY
    rows = []
    for offer in offers or ():
        try:
            rows += _rows(offer, PROVIDERS[report.name], min_chance)
        except LeftOutError as reason:
            report.left_out[str(reason)] += 1
    rows.sort(key=lambda row: row["price"])  # The client merges the files without sorting them.
    report.rows = len(rows)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{report.name}.csv", to_csv(COLUMNS, rows))
    return data.getvalue()


def _rows(offer: Offer, cloud: GpuhuntCloud, min_chance: float | None) -> list[dict[str, Any]]:
    likely = min_chance is not None and (offer.chance or 0) >= min_chance
    if cloud.only_in_stock and offer.region and offer.stock == "sold_out" and not likely:
        raise LeftOutError("sold out")
    if not offer.cpu or not offer.memory:
        raise LeftOutError("with unknown vCPUs or RAM")
    if SIZED_AT_LAUNCH in offer.flags:
        raise LeftOutError("of a flexible shape")
    row = {
        "instance_name": offer.instance_name,
        "price": offer.price,
        "cpu": max(int(offer.cpu), 1),
        "memory": float(offer.memory),
        "gpu_count": math.ceil(offer.gpu_count),  # A slice is one GPU with the slice's memory.
        "spot": offer.spot,
        "disk_size": cloud.disk_size(offer),
        "flags": cloud.flag(offer),
        "cpu_arch": offer.cpu_arch or "x86",
        "provider_data": json.dumps(cloud.provider_data(offer)),
    }
    if offer.gpu_count:
        row |= _gpu(offer)
    if not all(locations := cloud.locations(offer)):
        raise LeftOutError("with no location")
    return [row | {"location": location} for location in locations]


def _gpu(offer: Offer) -> dict[str, Any]:
    if offer.gpu_vendor not in _VENDORS or not offer.gpu_memory:
        raise LeftOutError("with a GPU whose maker or memory gpuhunt cannot take")
    if offer.gpu_vendor == "google":
        # dstack starts TPUs through the TPU API, as one accelerator under that API's name.
        if not (shape := offer.provider_data.get("tpu_type")):
            raise LeftOutError("with a TPU that the TPU API has no name for")
        total = offer.gpu_memory * offer.gpu_count
        return {"instance_name": shape, "gpu_count": 1, "gpu_name": shape, "gpu_memory": total, "gpu_vendor": "google"}
    name = f"{offer.gpu_name}{_SUFFIXES.get(offer.gpu_variant or '', '')}"
    return {"gpu_name": name, "gpu_memory": float(offer.gpu_memory), "gpu_vendor": offer.gpu_vendor}
