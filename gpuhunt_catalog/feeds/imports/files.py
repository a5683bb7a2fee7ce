"""This module turns files into a poll, and accounts for every row."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...ledger.arrays import Mask, differs, distinct, mask, numbers, positions
from ...model.errors import CatalogError, UsageError
from ...model.gpus import read_spelling, split_count
from ...model.listing import Listing
from ...model.poll import ANY_PART, IMPORT_PART, Poll, Skip
from ...model.providers import provider_name
from ...model.schema import OWN_PART, REPORTED
from ...model.times import to_ms
from ...scrape import Provider, Scrape
from ...scrape.registry import load_provider, provider_names
from ...scrape.run import run_scraper
from ...settings import Settings
from . import gpuhunt as from_gpuhunt
from . import own as from_own
from . import skypilot as from_skypilot
from .archives import read_csv
from .clouds import CLOUDS, ImportedCloud
from .column_contents import name_by_contents
from .headers import own_header
from .history import with_known_prices
from .listings import Listings, add_facts, to_listings
from .rows import Account, Indices, Rows
from .sheets import TOTAL, Header, Sheet, column_name

# gpuhunt's layout is tried before our own, because it includes our required columns.
_LAYOUTS = {"gpuhunt": from_gpuhunt.REQUIRED, "skypilot": from_skypilot.REQUIRED, "own": from_own.REQUIRED}
_A_TOTAL = "holding a total"
# These are the possible outcomes for a listing, which `_fates` gives by number.
_FATES = (
    "imported",
    "repeating another row's offer",
    "listing an offer that another row lists with other values",
    "with a price that is not above 0",
    "with a GPU count and no model, or a count below 0",
    "with no price",
)
_IMPORTED, _REPEATED, _CLASHING, _UNPRICED, _UNCOUNTED, _NO_PRICE = range(len(_FATES))


@dataclass(frozen=True)
class _File:
    account: Account
    lines: NDArray[np.int32]  # These are the line numbers of the file's rows.
    listings: Listings


@dataclass(frozen=True)
class Import:
    """This is what was read from the files of one import."""

    poll: Poll  # For a history, this has the rows of all its polls.
    times: NDArray[np.int64]  # When each row was observed, in milliseconds.
    accounts: list[Account]


def read_files(
    paths: Sequence[Path], provider: str, at: datetime, settings: Settings, stored: pa.Table, *, own: bool = False
) -> Import:
    """Read the files of one import, and return them as one poll. `stored` holds the provider's present offers.

    The poll is a price list, so an offer that the files lack is not taken to be sold out.
    """
    rate_of = cache(partial(_rate, provider, at, settings))
    files, faults = [], []
    for path in paths:
        try:
            files.append(_read(path, provider, OWN_PART if own else IMPORT_PART, rate_of))
        except UsageError as error:
            faults.append(str(error))
    if faults:
        raise UsageError("\n".join(faults))
    dated = {file.account.dated for file in files}
    if len(dated) > 1:
        raise UsageError("Some of these files have an observed_at column and some do not. Import them separately.")
    times = np.concatenate([file.listings.times for file in files])
    times = times if True in dated else np.full(len(times), to_ms(at))
    table = with_known_prices(pa.concat_tables(file.listings.table for file in files).combine_chunks(), times, stored)
    folds = np.concatenate([file.listings.folds for file in files])
    fates = _fates(table, times, folds, may_be_free=own, may_lack_prices=True in dated)
    ends = np.cumsum([len(file.listings.rows) for file in files])
    for file, its_fates in zip(files, np.split(fates, ends[:-1]), strict=True):
        _account_for(file, its_fates)
    accounts = [file.account for file in files]
    if not (fates == _IMPORTED).any():
        reasons = sum((account.left_out for account in accounts), Counter[str]())
        why = "; ".join(f"{count} {reason}" for reason, count in reasons.items())
        raise UsageError(
            "There is no offer to import" + (f". Rows left out: {why}." if why else ": the file has no rows.")
        )
    kept = table.filter(fates == _IMPORTED) if fates.any() else table
    poll = _priced_poll(provider, at, settings, distinct(kept["currency"]))
    parts = {**poll.parts, OWN_PART: poll.parts[IMPORT_PART]} if own else poll.parts
    poll = replace(poll, listings=kept, parts=parts, source="import", skipped=_skips(table, fates))
    return Import(poll, times[fates == _IMPORTED], accounts)


def _read(path: Path, provider: str, part: str, rate_of: Callable[[str], float | None]) -> _File:
    name = _cloud(provider, path)
    cloud = CLOUDS.get(name, ImportedCloud())
    sheet = Sheet(path, read_csv(path, [name, *cloud.other_names]), _recognise)
    # A list with gpuhunt's columns and some of ours, such as currency, is a team's own.
    is_own = sheet.layout == "gpuhunt" and sheet.columns.keys() & (from_own.KNOWN - from_gpuhunt.KNOWN)
    layout = "own" if is_own else sheet.layout
    known = from_skypilot.KNOWN if layout == "skypilot" else from_own.KNOWN
    if layout == "own":
        name_by_contents(sheet, known)
    ignored = [sheet.titles[column] for column in sheet.columns if column not in known]
    rows = Rows(sheet, account := Account(path, layout, len(sheet.lines) + len(sheet.short_totals), ignored))
    for line in sheet.short_totals:
        account.leave_out(_A_TOTAL, 1, line)
    gpu_column = "acceleratorname" if layout == "skypilot" else "gpu_name"
    names_a_gpu = rows.having(gpu_column, lambda cell: read_spelling(split_count(cell[:200])[1]).family)
    # A total may be labelled in the first column, or in the column of instance names.
    for column in {next(iter(sheet.columns)), _LAYOUTS[layout][0]}:
        rows.leave_out(rows.having(column, TOTAL.fullmatch) & ~names_a_gpu, _A_TOTAL)
    if layout == "own":
        from_own.read_own(rows, provider)
    elif layout == "gpuhunt":
        from_gpuhunt.read_gpuhunt(rows, cloud)
    else:
        from_skypilot.read_skypilot(rows, cloud)
    cloud.as_today(rows)
    if sheet.faults.count:
        raise UsageError("\n".join(sheet.faults.lines()))
    sheet.columns.clear()  # They may take more memory than the table to come.
    if name in provider_names():
        add_facts(rows, name, load_provider(name), rate_of)
        if "-" in provider and provider_name(provider.partition("-")[0]) == name:  # `aws-deal` runs on AWS.
            rows.apply(lambda row: {"cloud": row.fields["cloud"] or name}, fields=["cloud"])
    return _File(account, rows.lines, to_listings(rows, provider, part))


def _recognise(titles: Sequence[str]) -> Header:
    """Tell from a header whether the file is gpuhunt's, SkyPilot's or the user's own, and name its columns."""
    names = list(map(column_name, titles))
    for layout in ("gpuhunt", "skypilot"):
        if set(names).issuperset(_LAYOUTS[layout]):
            return Header(layout, names)
    return own_header(titles, from_own.KNOWN)


def _cloud(provider: str, path: Path) -> str:
    """Return the cloud that a name such as `runpod`, `runpod-2025`, `runpod.csv` or `runpod/vms.csv` points to."""
    hints = (provider, provider.partition("-")[0], path.name.partition(".")[0], path.absolute().parent.name)
    return next((name for name in map(provider_name, hints) if name in provider_names()), provider)


def _fates(
    table: pa.Table, times: NDArray[np.int64], folds: Mask, *, may_be_free: bool, may_lack_prices: bool
) -> NDArray[np.int8]:
    """Return whether each listing is imported, or why not, as an index into `_FATES`.

    One listing is imported for each id. If an id's listings conflict, or one of them is invalid, none of them is.
    """
    offer = positions(table["id"], table["id"])  # The first listing with the same id, and in a history the same time.
    if may_lack_prices:
        moments = np.unique(times, return_inverse=True)[1]
        _, firsts, same = np.unique(moments * len(table) + offer, return_index=True, return_inverse=True)
        offer = firsts[same].astype(np.int32)
    price, count = numbers(table["native_price"]), numbers(table["gpu_count"])
    doubts = np.zeros(len(table), np.int8)  # The array has an entry for each offer.

    repeats = np.flatnonzero((offer != np.arange(len(table))) & ~folds)
    for field in REPORTED:
        column = table[field.name]
        doubts[offer[repeats[differs(column.take(repeats), column.take(offer[repeats]))]]] = _CLASHING
    # The guards' rules are applied here too, so that a message can name each row's line.
    unknown = mask(table["native_price"].is_null())
    doubts[offer[~((price >= 0 if may_be_free else price > 0) & np.isfinite(price)) & ~unknown]] = _UNPRICED
    doubts[offer[unknown & (not may_lack_prices)]] = _NO_PRICE
    is_counted = (count >= 0) & np.isfinite(count) & ((count == 0) | mask(table["gpu_name"].is_valid()))
    doubts[offer[~is_counted]] = _UNCOUNTED

    fates = np.full(len(table), _REPEATED, np.int8)
    fates[_cheapest(offer, price)] = _IMPORTED
    return np.where(doubts[offer] > 0, doubts[offer], fates)


def _cheapest(offer: NDArray[np.int32], price: NDArray[np.float64]) -> Indices:
    """Return the cheapest listing of each offer. Of equal listings, the first is taken."""
    order = np.lexsort((price, offer))
    return order[np.unique(offer[order], return_index=True)[1]]


def _account_for(file: _File, fates: NDArray[np.int8]) -> None:
    """Count what became of each row. A row that gives two listings counts as imported if either listing is."""
    of_row = np.full(len(file.lines), len(_FATES), np.int8)
    np.minimum.at(of_row, file.listings.rows, fates)
    file.account.imported = int((of_row == _IMPORTED).sum())
    for fate in range(_REPEATED, len(_FATES)):
        if len(lines := file.lines[of_row == fate]):
            file.account.leave_out(_FATES[fate], len(lines), int(lines[0]))


def _skips(table: pa.Table, fates: NDArray[np.int8]) -> list[Skip]:
    doubted = np.flatnonzero((fates > _REPEATED) & (fates != _NO_PRICE))
    ids, names = (table[name].take(doubted).to_pylist() for name in ("id", "instance_name"))
    skips = (Skip(ANY_PART, _FATES[fate], *offer) for fate, *offer in zip(fates[doubted], names, ids, strict=True))
    return list(dict.fromkeys(skips))


def _rate(provider: str, at: datetime, settings: Settings, currency: str) -> float | None:
    """Return the USD for one unit of a currency, or None if the rate cannot be had."""
    try:
        return _priced_poll(provider, at, settings, [currency]).rates.get(currency, 1.0)
    except CatalogError:
        return None


def _priced_poll(provider: str, at: datetime, settings: Settings, currencies: Sequence[str]) -> Poll:
    """Return a poll with an exchange rate for each currency, fetched as for a scraper.

    The poll's listings are stand-ins.
    """

    def scrape(scrape: Scrape) -> None:
        with scrape.part(IMPORT_PART) as part:
            part.add(*(Listing(instance_name=currency, price=1, currency=currency) for currency in currencies))

    poll = run_scraper(
        provider, Provider(title=provider, scrape=scrape, reports_stock="no"), at, settings=settings
    ).poll
    if poll.failed:
        raise CatalogError(f"Cannot import prices in {', '.join(currencies)}: {poll.failed[IMPORT_PART]}")
    return poll
