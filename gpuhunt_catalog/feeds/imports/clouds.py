"""This module corrects each cloud's rows from gpuhunt's and SkyPilot's files to match our scraper's offers."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ...model.gpus import parse_gpu
from ...model.listing import NOT_OFFERED
from ...model.places import country_code
from ...model.skypilot import RUNPOD_IDS, vast_country
from .cells import Row
from .columns import provider_data_in
from .rows import Fields, Rows

Step = Callable[[Rows], None]


def _nothing(rows: Rows) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class ImportedCloud:
    """This holds the corrections for one cloud's imported rows."""

    from_gpuhunt: Step = _nothing
    from_skypilot: Step = _nothing
    # This step runs after either peer's layout, and gives a row the identity that our scraper would. Where one offer of
    # ours stands for several rows, the step sets the field `folds`, and the cheapest row is taken.
    as_scraped: Step = _nothing
    # This step runs after any layout, and applies what has changed at the cloud since old files were written.
    as_today: Step = _nothing
    currency: str = "USD"  # Both peers publish the cloud's own figures as if they were dollars.
    skypilot_sums_gpu_memory: bool = False  # GpuInfo's size is that of all the cards.
    other_names: tuple[str, ...] = ()  # The cloud's file in a zip may have one of these names.

    def currency_of(self, row: Row) -> Fields:
        """Return the currency of a row's prices, and remark on a currency other than USD."""
        if self.currency != "USD":
            row.remarks.append(f"whose prices were read as {self.currency}, in which this cloud quotes them")
        return {"currency": self.currency}


def _setting(**fields: object) -> Step:
    return lambda rows: rows.apply(lambda row: fields)


def _gcp_from_gpuhunt(rows: Rows) -> None:
    def place(row: Row) -> Fields:
        zone = re.fullmatch(r"(.+\d)-[a-z]", row.fields["region"])
        return {"region": zone[1], "zone": zone[0]} if zone else {}

    rows.apply(place, fields=["region"])


def _gcp_as_scraped(rows: Rows) -> None:
    def attached(row: Row) -> Fields:
        gpu = row.fields["gpu"]
        is_attached = gpu and row.fields["instance_name"].startswith("n1-")
        return {"native_key": f"nvidia-tesla-{gpu.name.lower()}"} if is_attached else {}

    rows.apply(attached, fields=["instance_name", "gpu"])


def _lambda_from_gpuhunt(rows: Rows) -> None:
    def in_gib(row: Row) -> Fields:
        """Convert a size back to GiB, because gpuhunt turns Lambda's GiB into decimal GB."""
        return {name: round(size / 1.074) for name, size in row.fields.items() if size and size % 1}

    rows.apply(in_gib, fields=["memory", "disk_size"])


def _nebius_as_scraped(rows: Rows) -> None:
    def machine(row: Row) -> Fields:
        name = row.fields["instance_name"].replace("_", " ", 1)
        if name.startswith("gpu-rtx6000"):  # It is not the Turing card of that name.
            return {"instance_name": name, "gpu": parse_gpu("RTX PRO 6000")}
        return {"instance_name": name}

    rows.apply(machine, fields=["instance_name"])


def _primeintellect_from_skypilot(rows: Rows) -> None:
    def machine(row: Row) -> Fields:
        """Read a machine from a name such as `CLOUD__1xA100_80GB__20__110`."""
        cloud, separator, _ = row.fields["instance_name"].partition("__")
        name = row.text("upstreamcloudid") or row.fields["instance_name"]
        return {"instance_name": name, "cloud": cloud, "native_key": cloud} if separator else {}

    def place(row: Row) -> Fields:
        """Read a place from a text such as `FI - HEL-1`."""
        country, separator, data_center = (row.fields["region"] or "").partition(" - ")
        return {"country": country_code(country), "region": data_center if separator else country}

    rows.apply(machine, cells=["upstreamcloudid"], fields=["instance_name"])
    rows.apply(place, fields=["region"])


def _runpod_from_gpuhunt(rows: Rows) -> None:
    """Tell the tier from the location. A data center's id has a hyphen, and a Community host's country has none."""
    rows.apply(lambda row: {"tier": "secure" if "-" in row.fields["region"] else "community"}, fields=["region"])
    rows.apply(lambda row: {"disk_size": None})


def _runpod_from_skypilot(rows: Rows) -> None:
    def machine(row: Row) -> Fields:
        name = row.fields["instance_name"]
        if not (pod := re.fullmatch(r"\d+x_(.+)_(SECURE|COMMUNITY)", name)):
            return {"tier": "secure"}
        if gpu_id := RUNPOD_IDS.get(pod[1]):
            return {"instance_name": gpu_id, "gpu": parse_gpu(gpu_id, form=name), "tier": pod[2].lower()}
        return {"instance_name": pod[1], "tier": pod[2].lower()}

    def place(row: Row) -> Fields:
        country, data_center = row.fields["region"], row.fields["zone"]
        # Old files name no data center, so the country must tell their rows apart.
        key = None if data_center else country
        return {"region": data_center, "zone": None, "country": country_code(country), "native_key": key}

    rows.apply(machine, fields=["instance_name"])
    rows.apply(place, fields=["region", "zone"])


def _runpod_today(rows: Rows) -> None:
    def unrentable(row: Row) -> Fields:
        """Flag spot pods as not offered, because RunPod no longer has them."""
        flags = " ".join(sorted({*(row.fields["flags"] or "").split(), NOT_OFFERED}))
        return {"spot_flags": flags} | ({"flags": flags} if row.fields["spot"] else {})

    rows.apply(unrentable, fields=["spot", "flags"])


def _runpod_as_scraped(rows: Rows) -> None:
    anywhere = {"region": None, "country": None, "native_key": None, "folds": True}
    rows.apply(lambda row: anywhere if row.fields["tier"] == "community" else {}, fields=["tier"])


def _vast_from_skypilot(rows: Rows) -> None:
    def machine(row: Row) -> Fields:
        """Read a machine from a name such as `1x-RTX_3090-48-65536`.

        In older files the name lacks the RAM at its end, and MemoryGiB is the cards' memory.
        """
        if not (named := re.fullmatch(r"\d+x-(.+?)-\d+(-\d+)?", row.fields["instance_name"])):
            return {}
        memory, hosting = row.fields["gpu"] and row.fields["gpu"].memory, row.number("hostingtype")
        fields = {
            "instance_name": named[1].replace("_", " "),
            "gpu": parse_gpu(named[1], memory, form="SXM" if named[1] == "H200" else ""),
            "tier": None if hosting is None else ("secure" if hosting else "community"),
            "native_key": f"{memory:g}GB" if memory else None,
        }
        return fields if named[2] else fields | {"memory": None}

    rows.apply(machine, cells=["hostingtype"], fields=["instance_name", "gpu"])
    rows.apply(lambda row: dict.fromkeys(("region", "country"), vast_country(row.fields["region"])), fields=["region"])


CLOUDS = {
    "aws": ImportedCloud(as_scraped=_setting(zone=None, folds=True)),
    "gcp": ImportedCloud(from_gpuhunt=_gcp_from_gpuhunt, as_scraped=_gcp_as_scraped),
    "lambdalabs": ImportedCloud(from_gpuhunt=_lambda_from_gpuhunt),
    "nebius": ImportedCloud(
        from_gpuhunt=lambda rows: rows.cell("provider_data", "provider_data", provider_data_in),
        as_scraped=_nebius_as_scraped,
    ),
    "oci": ImportedCloud(as_scraped=_setting(region=None, zone=None, folds=True)),
    "primeintellect": ImportedCloud(from_skypilot=_primeintellect_from_skypilot, skypilot_sums_gpu_memory=True),
    "runpod": ImportedCloud(
        from_gpuhunt=_runpod_from_gpuhunt,
        from_skypilot=_runpod_from_skypilot,
        as_scraped=_runpod_as_scraped,
        as_today=_runpod_today,
    ),
    "seeweb": ImportedCloud(currency="EUR"),
    "vastai": ImportedCloud(
        from_skypilot=_vast_from_skypilot, as_scraped=_setting(folds=True), skypilot_sums_gpu_memory=True
    ),
    "verda": ImportedCloud(other_names=("datacrunch",)),
}
