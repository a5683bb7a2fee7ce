"""This module tries the store and each scraper for `catalog doctor`, and publishes nothing."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic

import pyarrow as pa

from ...ledger.arrays import among, distinct, mask
from ...ledger.guards import hold, implausible
from ...ledger.merge import merge
from ...ledger.outliers import without_outliers
from ...ledger.validity import set_aside
from ...model.errors import CatalogError, StoreError
from ...model.gpu_table import FAMILIES
from ...model.poll import Poll
from ...model.schema import OFFERS, empty
from ...model.staleness import PRICES_STALE_AFTER, future_dated, in_the_future, is_stale
from ...model.times import CLOCK_SKEW, now, spoken
from ...model.words import count, some
from ...scrape import Provider
from ...scrape.parts import Memory
from ...scrape.recording import Recording
from ...scrape.registry import load_provider
from ...scrape.run import Scraped, check_options, run_scraper
from ...settings import Settings
from ...store.blobs.deadline import deadline
from ...store.documents import DamagedError
from ...store.store import INDEX, Store
from ...threads import in_parallel
from ..commit import Base, read_base
from ..upkeep.verify import index_fault
from .bundle import BUNDLED_BYTES

FINE = "fine"
_WORST_FIRST = ("key refused", "reply changed", "throttled", "unreachable")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A finding is the verdict on the store or on one provider."""

    name: str  # This is a provider's name, or "store".
    verdict: str
    detail: str = ""
    advice: str | None = None
    offers: int | None = None
    in_stock: int | None = None
    seconds: float | None = None
    failed: Mapping[str, str] = field(default_factory=dict)  # This maps each failed part to the cause.
    skipped: Mapping[str, int] = field(default_factory=dict)  # This maps each cause to the number of records.
    unknown_gpus: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examination:
    """This holds a provider's finding, with the poll and the replies behind the finding."""

    finding: Finding
    poll: Poll | None = None
    recording: Recording | None = None  # This is set only if a bundle was asked for and the poll had a fault.


def examine_store(store: Store, settings: Settings) -> Finding:
    """Check that the store can be read and written, and that its clock agrees with this machine's."""
    try:
        with deadline(settings.timeout.total_seconds()), suppress(DamagedError):
            store.document(INDEX)
    except StoreError as error:
        return Finding(name="store", verdict="unreachable", detail=str(error))
    try:
        how = store.blobs.check_writes()
        clock, ours = store.blobs.clock(), now()
    except StoreError as error:
        return Finding(name="store", verdict="read only", detail=str(error))
    if clock and abs(clock - ours) > CLOCK_SKEW:
        detail = f"its clock is {spoken(abs(clock - ours))} {'ahead of' if clock > ours else 'behind'} this machine's"
        return Finding(name="store", verdict="clocks differ", detail=detail, advice="Set the wrong clock right.")
    with suppress(StoreError):  # `_faults` reports an index that cannot be read.
        if (index := store.index()) and index.sample:
            detail = f"{store.url} takes no real polls"
            return Finding(name="store", verdict="sample data", detail=detail, advice="Name another --store.")
    if faults := _faults(store):
        return Finding(name="store", verdict="damaged", detail=faults[0], notes=tuple(faults[1:]))
    time = f"its clock is within {abs(clock - ours).total_seconds() + 1:.0f} s of ours" if clock else "it tells no time"
    return Finding(name="store", verdict=FINE, detail=f"{store.url} is read, and written {how}; {time}")


def _faults(store: Store) -> list[str]:
    """Find the store's faults that would stop a poll. Only `verify` also looks through the history."""

    def fault_of(provider: str) -> str | None:
        try:
            head = read_base(store, provider).manifest
            if damage := store.status(provider).damage:
                return damage
        except StoreError as error:
            return str(error)
        return future_dated(provider, head.observed_at) if head and in_the_future(head.observed_at, now()) else None

    try:
        if fault := index_fault(store):
            return [str(DamagedError(fault))]
        index = store.index()
    except StoreError as error:
        return [str(error)]
    return list(filter(None, in_parallel(fault_of, index.providers if index else (), 4)))


def examine_provider(store: Store | None, settings: Settings, name: str, *, bundled: bool) -> Examination:
    """Poll one provider and judge the result. If `store` is None, the poll is judged as a first poll."""
    try:
        provider = load_provider(name)
    except CatalogError as error:
        return Examination(Finding(name=name, verdict="not installed", detail=str(error)))
    if missing := provider.missing_keys(os.environ):
        return Examination(Finding(name=name, verdict="no key", detail=f"set {', '.join(missing)}"))

    base, state = Base(None, empty(OFFERS)), {}
    with suppress(StoreError):  # The store's own finding says so.
        if store:
            base, state = read_base(store, name), dict(store.status(name).state)
    check_options(name, provider, settings)
    began = monotonic()
    # The scraper is not told when each part was last polled, so that it asks for everything.
    scraped = run_scraper(
        name,
        provider,
        now(),
        settings=settings,
        memory=Memory(base.offers, {}, state),
        last_rates=base.rates,
        keep_bytes=BUNDLED_BYTES if bundled else 0,
        saves_state=False,
    )
    poll = set_aside(scraped.poll)
    finding = _judged(_counted(poll, monotonic() - began), provider, scraped, poll, base, settings)
    worth_bundling = bundled and (finding.verdict != FINE or poll.skipped)
    return Examination(finding, poll, scraped.recording() if worth_bundling else None)


def stored_offers(store: Store, *, besides: Collection[str]) -> dict[str, tuple[pa.Table, Mapping[str, float]]]:
    """Return the current offers of each provider whose data is fresh, with its exchange rates."""
    found, index = {}, store.index()
    for name in set(index.providers if index and not index.sample else ()) - set(besides):
        with suppress(StoreError):
            base = read_base(store, name)
            if base.manifest and not is_stale(base.manifest.checked_at, PRICES_STALE_AFTER, now()):
                found[name] = base.offers.filter(mask(base.offers["missing_since"].is_null())), base.rates
    return found


def _counted(poll: Poll, seconds: float) -> Finding:
    rows: pa.Table = poll.listings
    stock_known = not among(rows["stock"], ["unknown"]).all()
    in_stock = int(among(rows["stock"], ["in_stock"]).sum()) if stock_known else None
    stock = f"{in_stock:,} in stock" if in_stock is not None else "stock unknown"
    return Finding(
        name=poll.provider,
        verdict=FINE,
        detail=f"{count(len(rows), 'offer')}, {stock}, {seconds:.1f} s",
        offers=len(rows),
        in_stock=in_stock,
        seconds=round(seconds, 1),
        failed=poll.failed,
        skipped=dict(Counter(skip.reason for skip in poll.skipped).most_common()),
        unknown_gpus=tuple(name for name in distinct(rows["gpu_name"]) if name not in FAMILIES),
        notes=tuple(poll.notes),
    )


def _judged(
    finding: Finding, provider: Provider, scraped: Scraped, poll: Poll, base: Base, settings: Settings
) -> Finding:
    name = poll.provider
    report = f"`catalog doctor {name} --bundle {name}.zip` saves the replies for a report."
    if poll.failed:
        part = min(poll.failed, key=lambda part: _WORST_FIRST.index(scraped.troubles[part]))
        verdict, advice = _trouble(scraped.troubles[part], name, provider)
        extent = f" ({some(list(poll.failed), 3)}; {count(len(poll.parts), 'other part')} fine)" if poll.parts else ""
        advice = advice or f"The scraper needs mending. {report}"
        return replace(finding, verdict=verdict, detail=poll.failed[part] + extent, advice=advice)

    if refusal := scraped.refused_key:
        notes = tuple(note for note in finding.notes if note != refusal)
        return replace(finding, verdict="key refused", detail=f"{refusal}; {finding.detail}", notes=notes)

    merged = merge(base.offers, base.parts, poll, base.next_sequence).offers
    held = hold(base.offers, merged, poll, settings.guards, base.rates)
    reason = held.reason if held and not held.ends_if_repeated else implausible(poll, settings.guards)
    outliers = without_outliers(poll, base.offers, settings.guards, base.rates)[1]
    reason = reason or some([offer for offers in outliers.values() for offer in offers], 3, "; ")
    if reason:
        advice = f"If they are right, run `catalog collect {name} --force`. If not, {report}"
        return replace(finding, verdict="prices implausible", detail=reason, advice=advice)
    return replace(finding, notes=(*finding.notes, f"a poll would be held for now: {held.reason}")) if held else finding


def _trouble(trouble: str, name: str, provider: Provider) -> tuple[str, str | None]:
    """Return the verdict on a failed poll, and what to do about it."""
    given = [key.name for key in provider.keys if key.secret and key.value(os.environ)]
    if trouble == "key refused" and given:
        return trouble, f"Check {', '.join(given)}, and what it is allowed to do."
    if trouble == "key refused" and provider.keys:
        return "no key", f"It now wants one: set {provider.keys[0].name}."
    if trouble == "key refused":
        return "unreachable", "It takes no key, so it may be blocking this machine's address."
    if trouble == "throttled":
        return trouble, f"Try again later. If it lasts, raise `interval` or `deadline` under [providers.{name}]."
    if trouble == "unreachable":
        return trouble, "Check the network and the provider's status page. Its offers stay as they were, and age."
    return trouble, None
