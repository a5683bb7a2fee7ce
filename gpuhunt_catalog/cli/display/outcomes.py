"""This module prints the summary that ends a collection or an import."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ...catalog.history.changes import Changes, shown
from ...ledger.outliers import IMPLAUSIBLE
from ...model.offer import gpu_label, place_label
from ...model.words import count, some
from ...publish.outcome import Outcome
from .change_table import print_changes, tally, what_happened
from .job_summary import add_to_summary
from .output import PARTIAL, one_line, print_records, say
from .table import Cell, Column, print_table

_UPKEEP = {"history", "status"}  # These failures are the store's, and their messages already say what to do.
_SKIPS_SHOWN = 3
_JOB_SUMMARY_CHANGES = 100


def record(outcome: Outcome) -> dict[str, Any]:
    """Return an outcome as a record for JSON or CSV."""
    names = (
        "provider",
        "result",
        "version",
        "offers",
        "in_stock",
        "changes",
        "failed",
        "error",
        "unknown_gpus",
        "notes",
    )
    return {name: getattr(outcome, name) for name in (*names, "requests")} | {"skipped": len(outcome.skipped)}


def summarise(outcomes: Sequence[Outcome], form: str = "table") -> int:
    """Print the outcomes, and return the exit status."""
    if form != "table":
        print_records(form, list(record(Outcome(provider="", result="failed"))), map(record, outcomes))
    elif outcomes:
        for outcome in outcomes:
            if outcome.result in ("dry run", "held") and outcome.changes:
                print_changes(changes_of(outcome), form, 10_000 if outcome.result == "dry run" else 10, timed=False)
        print_table(_COLUMNS, outcomes)
    for line in (line for outcome in outcomes for line in details(outcome)):
        say(line)
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        for outcome in sorted(outcomes, key=lambda outcome: not outcome.error):
            add_to_summary(f"{outcome.provider}: {outcome.result}", _summary(outcome))
    if outcomes and all(outcome.blocked_by == "network" for outcome in outcomes):
        say("No provider can be reached. Is the network down? `catalog demo` (or `make demo`) needs none.")
    elif failing := [outcome.provider for outcome in outcomes if outcome.failed.keys() - _UPKEEP]:
        say(f"`catalog doctor {' '.join(failing)}` says what to do.")
    return exit_status(outcomes)


def exit_status(outcomes: Sequence[Outcome]) -> int:
    """Return the exit status of a run that had these outcomes."""
    if outcomes and all(outcome.blocked_by for outcome in outcomes):
        return 1
    return PARTIAL if any(outcome.error for outcome in outcomes) else 0


def changes_of(outcome: Outcome) -> Changes:
    """Return the changes that an outcome made."""
    rows = outcome.change_rows
    if rows is None or not len(rows):
        return Changes([], {}, {})
    return Changes([shown(rows, {rows["sequence"][0].as_py(): (outcome.version or "", outcome.rates)})], {}, {})


def details(outcome: Outcome) -> Iterator[str]:
    """Yield the lines on an outcome's failures, skipped records and notes."""
    name = outcome.provider
    if outcome.cause:
        yield one_line(f"{name} {outcome.result}: {outcome.cause}")
    for cause, parts in list(outcome.failures().items())[:10]:
        yield one_line(f"{name} failed ({parts}): {cause}")
    if outcome.kept:
        yield one_line(f"{name}: {outcome.kept}")
    if implausible := [offer for offers in outcome.implausible.values() for offer in offers]:
        yield one_line(
            f"{name} set aside implausible prices: {some(implausible, _SKIPS_SHOWN, '; ')}. "
            "If the prices are right, run the command again with --force."
        )
    reasons = Counter(skip.reason for skip in outcome.skipped if skip.reason != IMPLAUSIBLE)
    for reason, number in reasons.most_common(_SKIPS_SHOWN):
        example = next((skip.instance_name for skip in outcome.skipped if skip.reason == reason), None)
        yield one_line(f"{name} skipped {count(number, 'record')}{f' such as {example}' if example else ''}: {reason}")
    if len(reasons) > _SKIPS_SHOWN:
        yield f"{name} skipped records for {count(len(reasons) - _SKIPS_SHOWN, 'more reason')}."
    if outcome.unknown_gpus:
        yield one_line(f"{name} has GPUs that our table lacks, kept as: {', '.join(outcome.unknown_gpus)}")
    if outcome.result != "failed":
        yield from (one_line(f"{name}: {note}") for note in outcome.notes)


def _result(outcome: Outcome) -> Cell:
    return (
        "in part" if outcome.result == "published" and outcome.failed else outcome.result,
        "red" if outcome.error else "",
    )


_COLUMNS: list[Column[Outcome]] = [
    Column("PROVIDER", lambda outcome: outcome.provider),
    Column("RESULT", _result),
    Column("OFFERS", lambda outcome: None if outcome.offers is None else f"{outcome.offers:,}", right=True),
    Column(
        "IN STOCK",
        lambda outcome: None if outcome.in_stock is None else f"{outcome.in_stock:,}",
        right=True,
        drop_order=1,
    ),
    Column("SKIPPED", lambda outcome: f"{len(outcome.skipped) or ''}", right=True, drop_order=2),
    Column("CHANGES", lambda outcome: None if outcome.offers is None else tally(outcome.changes)),
]


def _summary(outcome: Outcome) -> Iterator[str]:
    """Yield what failed, the way out and what changed, for the summary page of a workflow's run."""
    yield from details(outcome)
    if outcome.failed.keys() - _UPKEEP:
        yield f"`catalog doctor {outcome.provider}` says what to do."
    if outcome.offers:
        yield f"{count(outcome.offers, 'offer')}. Changes: {tally(outcome.changes)}."
    changes = changes_of(outcome)
    for change in changes[:_JOB_SUMMARY_CHANGES]:
        yield f"{gpu_label(change):32} {place_label(change):36} {what_happened(change)}"
    if len(changes) > _JOB_SUMMARY_CHANGES:
        yield f"and {len(changes) - _JOB_SUMMARY_CHANGES:,} more: see `catalog diff`"
