"""This module defines the command `catalog serve`."""

import gc
import ipaddress
import logging
import os
import socket
import sys
import threading
from functools import partial

import click

from ...catalog.api import Catalog
from ...model.errors import CatalogError, UsageError
from ...model.release import require
from ...model.times import parse_duration
from ...threads import start
from ..debug import show_logs
from ..display.output import say
from ..display.sources import report_loaded
from ..options import store_options

TOKEN = "CATALOG_SERVE_TOKEN"
_GRACE_SECONDS = 5  # For the requests under way when the server is stopped.
# How long a heavy request keeps the interpreter from a light one at each turn. Python's own is 5 ms.
_TURN_SECONDS = 0.0005


@click.command("serve")
@click.option("--host", default="127.0.0.1", metavar="H", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), metavar="N", help="Default: 8000.")
@click.option("--refresh", default="15s", metavar="DURATION", help="How often to read the store. Default: 15s.")
@click.option("--public", is_flag=True, help="Serve without a token to other machines, or behind a proxy.")
@store_options
def command(host: str, port: int, refresh: str, public: bool, store: str | None, config: str | None) -> None:
    """Answer over HTTP. With $CATALOG_SERVE_TOKEN set, everything but /healthz needs that token.

    \b
      catalog serve --port 8000
    """
    require("serve", "This command", "fastapi", "uvicorn", "prometheus_client")
    import uvicorn

    from ...server.answers import Answers
    from ...server.app import make_app
    from ...server.connections import KEEP_ALIVE_SECONDS, TimedConnection
    from ...server.monitor import Monitor

    every, token = parse_duration(refresh).total_seconds(), os.environ.get(TOKEN)
    if every < 1:
        raise UsageError("--refresh must be at least 1s.")
    if token is not None and not token.strip():
        raise UsageError(f"{TOKEN} is set, but empty. Give it a value, or unset it to serve without a token.")
    with _bound(host, port) as listener:
        address, port = listener.getsockname()[:2]
        on_loopback = ipaddress.ip_address(address).is_loopback
        if not (token or public or on_loopback):
            raise UsageError(
                f"Anyone who can reach {address} could read the catalog. "
                f"Set {TOKEN} to require a token, or add --public if that is meant."
            )
        answers = Answers(partial(Catalog, store, config=config, refresh=None, reports=False), config)
        monitor = Monitor(answers)
        show_logs(logging.WARNING)
        monitor.refresh()
        report_loaded(answers.catalog)
        if error := monitor.error:
            say(f"Warning: {error} The server will keep trying.")
        listener.listen(1024)
        stop = threading.Event()
        start(partial(monitor.keep_fresh, every, stop))
        say(f"Serving {answers.catalog.url} at http://{f'[{address}]' if ':' in address else address}:{port}")
        app = make_app(answers, monitor, token and token.strip(), public=public, on_loopback=on_loopback)
        settings = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            http=TimedConnection,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        sys.setswitchinterval(_TURN_SECONDS)
        gc.freeze()  # Or each full collection would stop every request to go through the imports.
        uvicorn.Server(settings).run([listener])
        stop.set()


def _bound(host: str, port: int) -> socket.socket:
    # With the protocol named, asyncio sends a short reply at once instead of waiting for more.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise CatalogError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port.") from None
    return listener
