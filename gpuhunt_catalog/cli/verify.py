import click

from ..model.words import count
from ..publish.verify import verify
from ..settings import load_settings
from ..store.store import Store
from .options import store_options, stored_providers
from .output import say


@click.command("verify")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@store_options
def command(providers: tuple[str, ...], store: str | None, config: str | None) -> None:
    """Check every file's hash, and that the whole history replays to the head. Exit 1 on any fault."""
    target, status = Store.open(load_settings(store, config)), 0
    for name in stored_providers(target, providers):
        manifest, faults = verify(target, name)
        for fault in faults:
            say(f"{name}: {fault}")
            status = 1
        if not faults:
            click.echo(f"{name}: ok, {count(manifest.sequence if manifest else 0, 'version')}")
    raise SystemExit(status)
