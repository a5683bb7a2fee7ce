"""Turning files into a poll, with every row accounted for."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ..model.errors import CatalogError, UsageError
from ..model.listing import Listing, offer_id
from ..model.poll import IMPORT_PART, Poll, Skip
from ..model.providers import provider_name
from ..scrape import Provider, Scrape
from ..scrape.registry import load_provider, provider_names
from ..scrape.run import run_scraper
from ..settings import Settings
from . import from_gpuhunt, from_own, from_skypilot
from .archives import read_csv_text
from .imported_clouds import CLOUDS, Cloud
from .left_out import LeftOutError
from .sheets import Row, Sheet

# gpuhunt's before our own, whose columns it includes.
_LAYOUTS = {"gpuhunt": from_gpuhunt.REQUIRED, "skypilot": from_skypilot.REQUIRED, "own": from_own.REQUIRED}
_NUMERIC = ("price", "spotprice", "gpu_count", "acceleratorcount", "memory", "memorygib", "gpu_memory", "cpu", "vcpus")
_REPEATED = "repeating another row's offer"
_CLASHING = "listing an offer that another row lists with other values"


@dataclass
class Account:
    """What became of one file's rows."""

    path: Path
    layout: str
    rows: int
    ignored_columns: list[str]
    imported: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    first_line: dict[str, int] = field(default_factory=dict)  # For each reason.

    def leave_out(self, row: Row, reason: str) -> None:
        self.left_out[reason] += 1
        self.first_line.setdefault(reason, row.line)


@dataclass(frozen=True)
class _Candidate:
    account: Account
    row: Row
    listings: dict[str, Listing]  # By id.
    folds: bool


def read_files(paths: Sequence[Path], provider: str, at: datetime, settings: Settings) -> tuple[Poll, list[Account]]:
    """All the files make one poll: a price list, since a file cannot vouch for what it lacks."""
    accounts: list[Account] = []
    candidates = [candidate for path in paths for candidate in _read(path, provider, accounts)]
    kept, doubtful = _choose(candidates)
    if not kept:
        reasons = sum((account.left_out for account in accounts), Counter[str]())
        why = "; ".join(f"{count} {reason}" for reason, count in reasons.items())
        raise UsageError(
            "There is no offer to import" + (f". Rows left out: {why}." if why else ": the file has no rows.")
        )

    def scrape(scrape: Scrape) -> None:
        with scrape.part(IMPORT_PART) as part:
            part.add(*kept)

    # As a scraper's, so that other currencies get their rate the same way.
    poll = run_scraper(
        provider, Provider(title=provider, scrape=scrape, reports_stock="no"), at, settings=settings
    ).poll
    if poll.failed:
        raise CatalogError(f"Cannot import: {poll.failed[IMPORT_PART]}")
    skipped = [Skip(IMPORT_PART, reason, listing.instance_name, id_) for id_, (listing, reason) in doubtful.items()]
    return replace(poll, source="import", skipped=skipped), accounts


def _read(path: Path, provider: str, accounts: list[Account]) -> Iterator[_Candidate]:
    name = _cloud(provider, path)
    cloud = CLOUDS.get(name, Cloud())
    sheet = Sheet(path, read_csv_text(path, [name, *cloud.other_names]), _LAYOUTS, _NUMERIC)
    # A list with gpuhunt's columns and some of ours, such as currency, is a team's own.
    ours = from_own.KNOWN.difference(from_gpuhunt.KNOWN).intersection(sheet.columns)
    own = sheet.layout == "own" or (sheet.layout == "gpuhunt" and bool(ours))
    ignored = [name for name in sheet.columns if sheet.layout != "skypilot" and name and name not in from_own.KNOWN]
    accounts.append(account := Account(path, "own" if own else sheet.layout, len(sheet.rows), ignored))
    providers = {text.lower() for row in sheet.rows if own and (text := row.text("provider"))}
    accelerators = from_skypilot.lone_accelerators(sheet.rows) if sheet.layout == "skypilot" else {}
    scraper = load_provider(name) if name in provider_names() else None
    for row in sheet.rows:
        try:
            if own:
                listings = from_own.own_listings(row, provider, providers)
            elif sheet.layout == "gpuhunt":
                listings = from_gpuhunt.gpuhunt_listings(row, cloud)
            else:
                listings = from_skypilot.skypilot_listings(row, cloud, accelerators)
        except LeftOutError as reason:
            account.leave_out(row, str(reason))
            continue
        if scraper:
            listings = [_with_facts(listing, scraper) for listing in listings]
        by_id = {offer_id(provider, listing): listing for listing in listings}
        yield _Candidate(account, row, by_id, not own and cloud.is_coarser(listings[0]))


def _with_facts(listing: Listing, scraper: Provider) -> Listing:
    """What the file leaves unknown, as the provider's scraper would know it."""
    if listing.region and not listing.country:
        listing = replace(listing, country=scraper.country_of(listing.region))
    facts: dict[str, Any] = {**scraper.facts_of(listing)}
    return replace(listing, **{name: fact for name, fact in facts.items() if getattr(listing, name) is None})


def _cloud(provider: str, path: Path) -> str:
    """Whose naming the file follows: that of `runpod`, `runpod-2025`, `runpod.csv` or `runpod/vms.csv`."""
    hints = (provider, provider.partition("-")[0], path.name.partition(".")[0], path.absolute().parent.name)
    return next((name for name in map(provider_name, hints) if name in provider_names()), provider)


def _choose(candidates: Sequence[_Candidate]) -> tuple[list[Listing], dict[str, tuple[Listing, str]]]:
    """One listing for each id, and the ids that are set aside, with the reason. Fills in the accounts."""
    chosen: dict[str, Listing] = {}
    doubtful: dict[str, tuple[Listing, str]] = {}
    for candidate in candidates:
        for id_, listing in candidate.listings.items():
            if fault := _fault(listing):
                doubtful[id_] = listing, fault
            elif (first := chosen.setdefault(id_, listing)) != listing:
                if not candidate.folds:
                    doubtful[id_] = listing, _CLASHING
                elif listing.price < first.price:
                    chosen[id_] = listing
    for candidate in candidates:
        usable = [id_ for id_ in candidate.listings if id_ not in doubtful]
        if any(chosen[id_] is candidate.listings[id_] for id_ in usable):
            candidate.account.imported += 1
        else:
            candidate.account.leave_out(candidate.row, _REPEATED if usable else doubtful[min(candidate.listings)][1])
    return [listing for id_, listing in chosen.items() if id_ not in doubtful], doubtful


def _fault(listing: Listing) -> str | None:
    """The guards' own rules, applied here so that each row's line can be named."""
    if not 0 < round(listing.price, 6) < math.inf:
        return "with a price that is not above 0"
    if not 0 <= listing.gpu_count < math.inf or (listing.gpu_count and not listing.gpu):
        return "with a GPU count and no model, or a count below 0"
    return None
