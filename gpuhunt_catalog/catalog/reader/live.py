"""This module asks providers again for just what a query needs, and publishes nothing."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from ...ledger.arrays import distinct
from ...ledger.guards import hold
from ...ledger.merge import merge
from ...ledger.outliers import without_outliers
from ...ledger.validity import set_aside
from ...model.errors import CatalogError
from ...model.staleness import STOCK_STALE_AFTER, future_dated, in_the_future
from ...model.times import now
from ...model.versions import PartCheck
from ...query.filters import Question
from ...query.values import words
from ...scrape.parts import Memory
from ...scrape.registry import load_provider, provider_names
from ...scrape.run import run_scraper
from ...scrape.session import Want
from ...settings import Settings
from ...threads import in_parallel
from .snapshot import Snapshot, by_kind, whole

DEADLINE = timedelta(seconds=30)  # Someone is waiting.


def ask_live(
    settings: Settings, question: Question, held: Mapping[str, Snapshot | None]
) -> dict[str, tuple[Snapshot | None, str | None]]:
    """Poll the providers now, and return for each its offers with the reply merged in, and any error.

    The offers are None if the provider gave no reply.
    """
    names = list(held) if question.providers is not None else _worth_asking(question, held)
    tiers = words(question.given.get("tier", []), "tier")
    want = Want(*question.counts, tiers[0].lower() if len(tiers) == 1 else None)

    def ask(name: str) -> tuple[Snapshot | None, str | None]:
        try:
            return _ask(
                settings, name, held[name] or Snapshot(provider=name, tables={}, stale_after=STOCK_STALE_AFTER), want
            )
        except CatalogError as error:
            return None, str(error)

    return dict(zip(names, in_parallel(ask, names), strict=True))


def _worth_asking(question: Question, held: Mapping[str, Snapshot | None]) -> list[str]:
    """Return the providers to ask live, which are those that report stock and have ever listed the GPU."""
    providers = {name: load_provider(name) for name in held if name in provider_names()}
    names = [name for name, provider in providers.items() if provider.reports_stock != "no" and not provider.opt_in]
    wanted = {choice.name for choice in question.gpus}
    sellers = [name for name in names if (snapshot := held[name]) and wanted & set(snapshot.gpus)]
    return sellers if sellers and None not in wanted else names


def _ask(settings: Settings, name: str, snapshot: Snapshot, want: Want) -> tuple[Snapshot | None, str | None]:
    if snapshot.sample:
        raise CatalogError("sample data is never mixed with live replies")
    if snapshot.checked_at and in_the_future(snapshot.checked_at, now()):
        raise CatalogError(future_dated(name, snapshot.checked_at))
    if name not in provider_names():
        raise CatalogError("it has no scraper")
    provider = load_provider(name)
    if missing := provider.missing_keys(os.environ):
        raise CatalogError(f"it needs {' and '.join(missing)}")
    own = settings.provider(name)
    hurried = replace(settings, providers={name: replace(own, deadline=min(own.deadline or DEADLINE, DEADLINE))})
    offers = whole(snapshot)
    # The scraper is not told when each part was last polled, so that it skips none as recent.
    scraped = run_scraper(
        name,
        provider,
        now(),
        settings=hurried,
        memory=Memory(offers),
        last_rates=snapshot.rates,
        want=want,
        saves_state=False,
    )
    poll = set_aside(scraped.poll)
    error = "; ".join(dict.fromkeys(poll.failed.values())) or None
    if not poll.parts:
        return None, error or "; ".join(poll.notes) or None
    merged = merge(offers, snapshot.parts, poll, snapshot.sequence + 1).offers
    # A fall in stock is accepted at once, since stock is what was asked for. Prices in the wrong unit are still
    # refused.
    if (held := hold(offers, merged, poll, settings.guards, snapshot.rates)) and not held.ends_if_repeated:
        raise CatalogError(f"{held.reason}. Run `catalog doctor {name}`")
    poll, implausible = without_outliers(poll, offers, settings.guards, snapshot.rates)
    if implausible:
        merged = merge(offers, snapshot.parts, poll, snapshot.sequence + 1).offers
    return replace(
        snapshot,
        parts={**snapshot.parts, **dict.fromkeys(poll.parts, PartCheck(poll.observed_at))},
        rates={**snapshot.rates, **poll.rates},
        tables=by_kind(merged),
        regions=distinct(merged["region"], merged["zone"]) + tuple(snapshot.regions),
        gpus=distinct(merged["gpu_name"]) + tuple(snapshot.gpus),
        failed=poll.failed,
        live_parts=tuple(poll.parts),
    ), error
