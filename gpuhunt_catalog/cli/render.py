import sys
from typing import Any

import click

from ..launch.render import TARGETS, render
from ..launch.run_file import read_run_file
from .options import open_catalog, reader_options
from .output import inert, say
from .sources import report_sources


@click.command("render")
@click.argument("offer_id")
@click.option(
    "--for",
    "target",
    required=True,
    type=click.Choice(list(TARGETS), case_sensitive=False),
    help="What will launch it.",
)
@click.option("--image", help="The container image.")
@click.option("--shm-size", metavar="SIZE", help="The size of /dev/shm.")
@click.option("--volume", multiple=True, metavar="NAME:/PATH", help="A volume to mount.")
@click.option("--volume-size", default="100GB", metavar="SIZE", help="Of an Akash volume. Default: 100GB.")
@click.option("--template-id", metavar="ID", help="A RunPod template, which needs no image.")
@click.option("--name", help="What to call the pod or run.")
@click.option("-f", "--file", metavar="FILE", help="Take these from a dstack configuration. Options override it.")
@reader_options
def command(offer_id: str, target: str, **options: Any) -> None:
    """Print the settings that launch an offer. Nothing is created or rented.

    \b
      catalog render OFFER_ID --for runpod --image vllm/vllm-openai --volume my-volume:/data
      catalog render OFFER_ID --for docker --image vllm/vllm-openai --shm-size 16GB
    """
    config = options["config"]
    catalog, settings = open_catalog(options)
    offer = catalog.get(offer_id)
    text = render(offer, target, config=config, warn=lambda text: say(f"Warning: {text}"), **settings)
    report_sources([catalog.sources()[offer.provider]])
    if offer.retired or offer.stock == "sold_out":
        say(f"Warning: this offer {'is retired' if offer.retired else 'was sold out when last checked'}.")
    if file := settings.get("file"):
        # Its volumes and shared memory were checked in rendering, or overridden.
        wanted: dict[str, Any] = {**read_run_file(file, config=config).filters, "volume": None, "shm_size": None}
        if not catalog.matches(offer, **wanted):
            say(f"Warning: this offer is not one that {file} asks for. `catalog query -f` lists those.")
    sys.stdout.write(inert(text))
