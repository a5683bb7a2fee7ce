"""Rewrites the table of machine types from EC2's own descriptions."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import click
from pydantic import ValidationError

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.scrape import ScrapeError
from gpuhunt_catalog.scrape.records import complaint
from gpuhunt_catalog.scrape.tables import write_table

from .machines import TABLE, Description, Machine, read_table

HEADER = """\
# EC2 machine types. Source: DescribeInstanceTypes. Updated {date:%Y-%m-%d}.
# Written by `python -m gpuhunt_providers.aws.update_table`. Devices are spelled as EC2 spells them.
"""


@click.command()
@click.argument("replies", type=click.File("rb"), nargs=-1, required=True)
@click.option("--table", type=click.Path(dir_okay=False, path_type=Path), default=TABLE, help="The table to rewrite.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The day of the replies, if not today.")
@click.option("--drop-missing", is_flag=True, help="Remove the types that no reply names.")
def main(replies: tuple[BinaryIO, ...], table: Path, date: datetime | None, drop_missing: bool) -> None:
    """Update the table from what `aws ec2 describe-instance-types --output json` prints (- is standard input).

    A region describes only its own types, so give several regions' replies. Types that none names are kept.
    """
    try:
        old = read_table(table) if table.exists() else {}
        described = [description for reply in replies for description in _descriptions(reply)]
        named = {description.instance_type for description in described}
        new = {name: machine for name, machine in old.items() if name in named or not drop_missing}
        for description in described:
            if machine := description.machine():
                new[machine.name] = machine
            else:
                click.echo(f"Passed over {description.instance_type}: its accelerator has no model or count.", err=True)
        write_table(table, HEADER.format(date=date or now()), Machine, new)
    except ValidationError as error:
        raise click.ClickException(f"{table} has a bad row at {complaint(error)}.") from None
    except (OSError, UnicodeError, ScrapeError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"{table}: {len(new)} types, {len(new.keys() - old.keys())} of them new.", err=True)


def _descriptions(reply: BinaryIO) -> list[Description]:
    try:
        body: Any = json.load(reply)
    except ValueError:
        raise ScrapeError(f"{reply.name} is not JSON. Run the AWS CLI with --output json.") from None
    entries = body.get("InstanceTypes") if isinstance(body, dict) else None
    if not entries or not isinstance(entries, list):
        raise ScrapeError(f"{reply.name} has no InstanceTypes. Give the whole reply of describe-instance-types.")
    try:
        return [Description.model_validate(entry) for entry in entries]
    except ValidationError as error:
        raise ScrapeError(f"{reply.name} has an entry of a new shape at {complaint(error)}.") from None


if __name__ == "__main__":
    main()
