"""This module defines the command `catalog show`."""

import json
from operator import itemgetter
from typing import Any

import click

from ...catalog.descriptions import DESCRIBED, describe
from ...catalog.reader.fields import FIELDS
from ...model.offer import gpu_label, record_of
from ...model.times import iso
from ..display.output import print_records, say
from ..display.sources import report_sources
from ..display.table import Column, print_table
from ..options import format_option, open_catalog, reader_options


@click.command("show")
@click.argument("offer_id")
@format_option
@reader_options
def command(offer_id: str, form: str, **options: Any) -> None:
    """Show all that is known of one offer. Give its id, or the start of its id.

    \b
      catalog show 4sbodn6zbrt2
    """
    catalog, _ = open_catalog(options, reports=True)
    offer = catalog.get(offer_id)
    source = catalog.sources()[offer.provider]
    status = report_sources([source])
    record = record_of(offer)
    if form == "json":
        click.echo(json.dumps(record, default=iso, indent=2))
    elif form != "table":
        print_records(form, FIELDS, [record])
    else:
        rows = [(name, line) for name in DESCRIBED for line in describe(offer, name)]
        print_table([Column("OFFER", itemgetter(0)), Column(gpu_label(offer), itemgetter(1))], rows)
    if offer.reported:
        say(f"A report counts this {offer.reported} as sold out. `catalog report {offer.id} --launched` ends that.")
    raise SystemExit(status)
