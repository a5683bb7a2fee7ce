"""This module defines the command `catalog render`."""

from typing import Any

import click

from ...launch.commands import best_launch
from ...launch.render import TARGETS, check_rentable, render
from ...launch.runfiles.detect import read_run_file
from ...model.errors import CatalogError, UsageError
from ...query.asking import LAUNCH
from ..display.output import inert, print_data, say
from ..display.sources import report_sources
from ..options import declared_options, open_catalog, reader_options


@click.command("render")
@click.argument("offer_id")
@click.argument("words", nargs=-1, metavar="[-- COMMAND]")
@click.option(
    "--for",
    "target",
    type=click.Choice(list(TARGETS), case_sensitive=False),
    help="What will launch it. Default: the first launcher that runs the whole job on this offer.",
)
@declared_options(LAUNCH)
@click.option("--volume", multiple=True, metavar="NAME:/PATH", help="A volume to mount.")
@click.option("--volume-size", default="100GB", metavar="SIZE", help="The size of an Akash volume. Default: 100GB.")
@click.option(
    "-f", "--file", metavar="FILE", help="Take the job from a dstack, SkyPilot or Akash file. Options override it."
)
@click.option("--group", metavar="NAME", help="Which of the file's groups or services, where they differ.")
@reader_options
def command(offer_id: str, words: tuple[str, ...], target: str | None, **options: Any) -> None:
    """Print the settings that launch an offer. Nothing is created or rented.

    \b
      catalog render OFFER_ID --for runpod --image vllm/vllm-openai --volume my-volume:/data
      catalog render OFFER_ID --image pytorch/pytorch --env HF_TOKEN --port 8000 -- python serve.py
      catalog render OFFER_ID --for docker --image vllm/vllm-openai --shm-size 16GB
    """
    config = options["config"]
    catalog, settings = open_catalog(options, reports=True)
    offer = catalog.get(offer_id)
    settings |= {"command": words} if words else {}
    if not target:
        check_rentable(offer)
    chosen = target or best_launch(offer, settings, config).target
    warnings: list[str] = []
    try:
        text = render(offer, chosen, config=config, warn=warnings.append, **settings)
    except UsageError as error:
        try:
            other = best_launch(offer, settings, config)
        except CatalogError:  # Another launcher's complaint must not hide this one.
            raise error from None
        if other.rents and other.target != chosen and other.options == settings:
            raise UsageError(f"{error} Use --for {other.target}.") from None
        raise
    if not target:
        say(f"These settings are for {chosen}.")
    for warning in warnings:
        say(f"Warning: {warning}")
    if not TARGETS[chosen].rents:
        say(f"This rents nothing. Rent the offer at {offer.provider} first, and use these settings on that machine.")
    report_sources([catalog.sources()[offer.provider]])
    if offer.retired or offer.stock == "sold_out":
        say(f"Warning: this offer {'is retired' if offer.retired else 'was sold out when last checked'}.")
    if file := settings.get("file"):
        # Its volumes and shared memory were checked in rendering, or overridden.
        filters = read_run_file(file, config=config, group=settings.get("group")).filters
        wanted: dict[str, Any] = {**filters, "volume": None, "shm_size": None}
        if not catalog.matches(offer, **wanted):
            say(f"Warning: this offer is not one that {file} asks for. `catalog query -f` lists those.")
    print_data(inert(text))
