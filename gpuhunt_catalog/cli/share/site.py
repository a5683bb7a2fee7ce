"""This module defines the command `catalog site`."""

import webbrowser
from pathlib import Path
from typing import Any

import click

from ...model.words import count
from ...settings import load_settings
from ...site.page import ENTRY, write_site
from ...store.blobs.open import open_blobs
from ..display.output import say
from ..display.sources import report_loaded
from ..options import open_catalog, reader_options
from ..startup import share_one_heap


@click.command("site")
@click.argument("dest")
@click.option("--open", "show", is_flag=True, help="Show it in a browser.")
@click.option("--for-others", is_flag=True, help="Leave out the store's path and your own prices, as in a bucket.")
@click.option("--force", is_flag=True, help="Replace an index.html that is not ours.")
@reader_options
def command(dest: str, show: bool, for_others: bool, force: bool, **options: Any) -> None:
    """Write the catalog as one static page, DEST/index.html, in a directory or s3://bucket/prefix.

    \b
      catalog site my-page --open
    """
    share_one_heap()
    config = options["config"]
    blobs = open_blobs(dest, load_settings(config=config).s3)
    catalog, _ = open_catalog(options)
    offers = write_site(catalog, blobs, for_others=for_others or blobs.remote, config=config, force=force)
    status = report_loaded(catalog)
    say(f"Wrote {count(offers, 'GPU offer')} to {blobs.url}/{ENTRY}")
    if not (for_others or blobs.remote):
        say("The page has your own prices and paths. For a page to share, add --for-others.")
    if show and blobs.remote:
        say("--open shows a page in a directory. Open this one at the bucket's own address.")
    elif show and not webbrowser.open(Path(blobs.url, ENTRY).as_uri()):
        say("No browser was found. Open that file in one.")
    raise SystemExit(status)
