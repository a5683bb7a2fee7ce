"""This module defines the command `catalog rollback`."""

import click

from ...catalog.reader.points import is_version
from ...ledger.changes import count_changes
from ...model.times import parse_time
from ...model.words import count
from ...publish.outcome import Outcome
from ...publish.upkeep.rollback import rollback
from ...settings import load_settings
from ...store.store import Store
from ..display.outcomes import summarise
from ..display.output import say
from ..options import dry_run_option, store_options, stored_providers


@click.command("rollback")
@click.argument("provider")
@click.argument("point", required=False, metavar="[VERSION]")
@dry_run_option
@store_options
def command(provider: str, point: str | None, dry_run: bool, store: str | None, config: str | None) -> None:
    """Publish an earlier catalog as a new version.

    VERSION is a version's name or number, or a time. The default is the version before the head.
    Nothing leaves the history, except versions that are dated in the future: those are withdrawn, and the
    default is then the last good one.

    \b
      catalog rollback runpod --dry-run
    """
    target = Store.open(load_settings(store, config))
    [provider] = stored_providers(target, [provider])
    had_gaps = bool((head := target.head(provider)) and head.manifest.gaps)
    restored, draft, record = rollback(
        target, provider, parse_time(point) if point and not is_version(point) else point, dry_run=dry_run
    )
    if withdrawn := draft.withdraws:
        why = "dated in the future" + (", or whose catalog was lost" if had_gaps else "")
        say(f"{'Would withdraw' if dry_run else 'Withdrew'} {count(withdrawn, 'version')} {why}.")
    what = f"the catalog of version {restored.version}" if restored else "an empty catalog"
    say(f"{'Would restore' if dry_run else 'Restored'} {what}.")
    if not point and not draft.withdraws:
        say(f"That is one step, which a second would undo. For an older fault, `catalog rollback {provider} TIME`.")
    outcome = Outcome(
        provider=provider,
        result="published" if record else "dry run",
        version=record.version if record else None,
        offers=restored.offers if restored else 0,
        changes=count_changes(draft.merged.changes),
        change_rows=draft.merged.changes,
        rates=draft.rates,
    )
    summarise([outcome])
