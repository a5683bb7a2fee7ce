import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import click

from ..catalog.frame import FIELDS
from ..model.offer import Offer, gpu_label, percent
from ..model.times import iso
from .offer_table import strip
from .options import format_option, open_catalog, reader_options
from .output import money, print_records, print_table
from .sources import report_sources

_UNITS = {"gpu_memory": " GB", "memory": " GB", "disk_size": " GB"}
# Where null says more than "unknown".
_NULL_MEANS = {"disk_size": "chosen at launch, or unknown", "last_in_stock": "never seen"}
_LEFT_OUT_IF_NULL = {"cloud", "native_key", "zone", "tier", "continent", "gpu_variant", "price_per_gpu"}


@click.command("show")
@click.argument("offer_id")
@format_option
@reader_options
def command(offer_id: str, form: str, **options: Any) -> None:
    """All that is known of one offer, by its id or the start of it."""
    catalog, _ = open_catalog(options)
    offer = catalog.get(offer_id)
    status = report_sources([catalog.sources()[offer.provider]])
    record = {name: getattr(offer, name) for name in FIELDS}
    if form == "json":
        click.echo(json.dumps(record, default=iso, indent=2))
    elif form == "csv":
        print_records(form, FIELDS, [record])
    else:
        names = [name for name in FIELDS if record[name] is not None or name not in _LEFT_OUT_IF_NULL]
        print_table(["OFFER", gpu_label(offer)], ([name, _text(offer, name)] for name in names), wrap=(1,))
    raise SystemExit(status)


def _text(offer: Offer, name: str) -> str:
    value = getattr(offer, name)
    if value is None:
        return _NULL_MEANS.get(name, "unknown")
    if name in ("price", "price_per_gpu"):
        return f"{money(value)} an hour"
    if name == "chance":
        return percent(value)
    if name == "week":
        return strip(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, tuple):
        return ", ".join(value) or "none"
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False) if value else "none"
    return f"{value}{_UNITS.get(name, '')}"
