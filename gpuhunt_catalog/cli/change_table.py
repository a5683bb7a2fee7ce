"""Changes as a table, JSON or CSV."""

from collections.abc import Iterable, Mapping, Sequence

from ..catalog.changes import FIELDS, Changes
from ..model.change import Change
from ..model.offer import gpu_label, place_label
from ..model.words import count, money
from .output import print_records, print_table, say

TABLE_LIMIT = 40


def what_happened(change: Change) -> str:
    if change.change == "repriced" and change.previous_price:
        return f"{money(change.previous_price)} -> {money(change.price)}"
    if change.change == "changed":
        return f"changed {change.fields}"
    if change.change == "added":
        return f"added, {money(change.price)}"
    return change.change.replace("_", " ")


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in counts.items()) or "none"


def print_changes(changes: Changes, form: str, limit: int | None, *, timed: bool) -> None:
    """With a limit, the latest."""
    limit = TABLE_LIMIT if limit is None and form == "table" else limit
    chosen: Sequence[Change] = changes if limit is None else changes[max(len(changes) - limit, 0) :]
    if form != "table":
        print_records(form, FIELDS, ({name: getattr(change, name) for name in FIELDS} for change in chosen))
    elif chosen:
        _print_table(chosen, timed)
    if not changes:
        say("No changes.")
    elif len(chosen) < len(changes):
        say(f"Showing the last {len(chosen)} of {count(len(changes), 'change')}. --limit shows more.")


def _print_table(changes: Iterable[Change], timed: bool) -> None:
    rows = (
        [
            *[f"{change.observed_at:%y-%m-%d %H:%M}"] * timed,
            change.id[: 6 if timed else None],
            gpu_label(change),
            place_label(change),
            what_happened(change),
        ]
        for change in changes
    )
    headers = [*["TIME (UTC)"] * timed, "ID", "GPU", "WHERE", "CHANGE"]
    print_table(headers, rows, wrap=range(len(headers) - 3, len(headers)))
