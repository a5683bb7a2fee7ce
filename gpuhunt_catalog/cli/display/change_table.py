"""This module prints changes as a table or as data."""

from collections.abc import Mapping, Sequence

from ...catalog.history.changes import FIELDS, Changes
from ...model.change import Change
from ...model.offer import gpu_label
from ...model.words import count, money
from ..options import row_limit
from .offer_table import seller
from .output import minute, print_records, say
from .table import Column, print_table

TABLE_LIMIT = 40


def what_happened(change: Change) -> str:
    """Describe a change in a few words."""
    if change.price is None:
        return change.change.replace("_", " ")
    if change.change == "repriced" and change.previous_price:
        return f"{money(change.previous_price)} -> {money(change.price)}"
    if change.change == "changed":
        return f"changed {change.fields}"
    if change.change == "added":
        return f"added, {money(change.price)}"
    return change.change.replace("_", " ")


def tally(counts: Mapping[str, int]) -> str:
    """Return counts of changes as text, such as `3 added, 1 sold out`."""
    return ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in counts.items()) or "none"


def print_changes(changes: Changes, form: str, limit: int | None, *, timed: bool, wide: bool = False) -> None:
    """Print the changes, or with a limit the latest of them."""
    limit = row_limit(limit, form, TABLE_LIMIT)
    chosen: Sequence[Change] = changes if limit is None else changes[max(len(changes) - limit, 0) :]
    if form != "table":
        print_records(form, FIELDS, ({name: getattr(change, name) for name in FIELDS} for change in chosen))
    elif chosen:
        print_table(_COLUMNS if timed else _COLUMNS[1:], chosen, wide=wide)
    if not changes:
        say("No changes.")
    elif len(chosen) < len(changes):
        say(f"Showing the last {len(chosen)} of {count(len(changes), 'change')}. --limit shows more.")


_COLUMNS: list[Column[Change]] = [
    Column("TIME (UTC)", lambda change: minute(change.observed_at)),
    Column("ID", lambda change: (change.id, "dim"), drop_order=1),
    Column("GPU", gpu_label),
    Column("PROVIDER", lambda change: seller(change.provider, None, change.tier, change.spot)),
    Column("REGION", lambda change: change.zone or change.region),
    Column("INSTANCE", lambda change: change.instance_name, wide=True),
    Column("CHANGE", what_happened),
]
