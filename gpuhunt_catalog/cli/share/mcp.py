"""This module defines the command `catalog mcp`."""

import logging
from functools import partial

import click

from ...catalog.api import Catalog
from ...model.release import require
from ..debug import show_logs
from ..options import store_options


@click.command("mcp")
@store_options
def command(store: str | None, config: str | None) -> None:
    """Answer an agent: read-only MCP tools on standard input and output. An MCP client starts this itself.

    \b
      catalog mcp --store s3://my-bucket/catalog
    """
    require("mcp", "This command", "mcp")
    import anyio

    from ...server.answers import Answers
    from ...server.tools import make_server, serve_on_stdio

    show_logs(logging.WARNING)
    answers = Answers(partial(Catalog, store, config=config, reports=False), config)
    anyio.run(serve_on_stdio, make_server(answers))
