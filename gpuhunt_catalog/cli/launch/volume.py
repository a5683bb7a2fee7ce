"""This module defines the command `catalog volume`."""

from dataclasses import fields
from operator import attrgetter
from pathlib import Path

import click

from ...catalog.api import Catalog
from ...model.volumes import Volume
from ...settings import load_settings
from ...store.volumes import Registry
from ..display.output import print_records, say
from ..display.table import Column, print_table
from ..options import format_option, store_options


@click.group("volume")
def command() -> None:
    """Keep a local list of your network volumes, for `query --volume` and `render`. No volume is made or deleted.

    \b
      catalog volume list
    """


@command.command("register")
@click.option("-f", "--file", metavar="FILE", help="Take these from dstack's volume file. Options override it.")
@click.option("--name", help="What to call it here.")
@click.option("--backend", metavar="PROVIDER", help="The cloud that it is in.")
@click.option("--region", help="Where it is. With RUNPOD_API_KEY, it is looked up from --volume-id.")
@click.option("--volume-id", metavar="ID", help="The provider's id for it.")
@click.option("--type", metavar="TYPE", help="Such as ebs, or Akash's beta3.")
@click.option("--zone", help="Its zone, if it is tied to one.")
@click.option("--replace", "replacing", is_flag=True, help="Change a volume that is already registered.")
@store_options
def register(file: str | None, replacing: bool, store: str | None, config: str | None, **options: str | None) -> None:
    """Register a volume that you already have.

    \b
      catalog volume register --name my-volume --backend runpod --region EU-NL-1 --volume-id abc123
    """
    from ...launch import volumes

    given = volumes.read_volume_file(Path(file)) if file else {}
    given |= {key: value for key, value in options.items() if value is not None}
    for key in ("name", "backend"):
        if key not in given:
            raise click.UsageError(f"Missing option '--{key}'" + (f", which {file} lacks too." if file else "."))
    volume = Volume(**given | {"region": given.get("region", "").strip()})
    catalog = Catalog(store, config=config, refresh=None)
    volume, warnings = volumes.register(load_settings(store, config), catalog, volume, replacing=replacing)
    for warning in warnings:
        say(f"Warning: {warning}")
    say(f"Registered {volume.name}, in {volume.place}.")


@command.command("list")
@format_option
@store_options
def list_(form: str, store: str | None, config: str | None) -> None:
    """List the registered volumes.

    \b
      catalog volume list
    """
    volumes = Registry(load_settings(store, config).volumes_path()).all().values()
    names = [field.name for field in fields(Volume)]
    if form != "table":
        print_records(form, names, map(vars, volumes))
    elif volumes:
        print_table([Column[Volume](name.upper().replace("_", " "), attrgetter(name)) for name in names], volumes)
    else:
        say("No volume is registered. Add one with `catalog volume register`.")


@command.command("remove")
@click.argument("name")
@store_options
def remove(name: str, store: str | None, config: str | None) -> None:
    """Forget a volume. The volume itself is not touched.

    \b
      catalog volume remove my-volume
    """
    registry = Registry(load_settings(store, config).volumes_path())
    volume = registry.get(name)
    registry.update(lambda volumes: volumes.pop(volume.name, None))
    say(f"Removed {volume.name} from the list.")
