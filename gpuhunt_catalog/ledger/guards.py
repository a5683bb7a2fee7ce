"""This module holds back polls that look wrong. Each guard judges the whole poll, each tier and each large part."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.poll import IMPORT_PART, Poll
from ..model.schema import OFFERS, empty
from ..settings import Guards
from .arrays import Floats, Mask, among, differs, mask, numbers, positions
from .merge import merge
from .plausibility import in_usd, likely_unit, times_usual

_PRICED_BY = ("native_price", "currency", "gpu_name", "gpu_variant", "gpu_count", "cpu", "spot")
_COLUMNS = ["id", "part", "tier", "stock", "missing_since", "retired", *_PRICED_BY]
_TIER_FLOOR = 2  # A tier needs this many offers to be judged, because a single offer's price may really jump.


@dataclass(frozen=True)
class Hold:
    """A hold gives the reason why a poll is not published."""

    reason: str
    ends_if_repeated: bool  # If true, enough such polls in a row end the hold. If false, only --force does.


class _Groups:
    """This class splits offers into the groups that the guards judge: all offers, each tier, each part and each market.

    A group's label, such as " of the tier secure", is printed after the words "the offers".
    """

    def __init__(self, offers: pa.Table) -> None:
        self._tiers, self._parts = (offers[name].combine_chunks().dictionary_encode() for name in ("tier", "part"))
        self._spot = mask(offers["spot"])

    def of(self, rows: Mask, part_floor: int, tier_floor: int = 1) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the label and the row numbers of each group that has enough of the selected rows."""
        chosen = np.flatnonzero(rows)
        if not len(chosen):
            return
        yield "", chosen
        for kind, coded, floor in (("tier", self._tiers, tier_floor), ("part", self._parts, part_floor)):
            codes = np.asarray(coded.indices.fill_null(-1))[chosen]
            order = np.argsort(codes, kind="stable")
            for group in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
                if codes[group[0]] >= 0 and floor <= len(group) < len(chosen):
                    yield f" of the {kind} {coded.dictionary[codes[group[0]]]}", chosen[group]
        for label, wanted in ((" on spot", True), (" on demand", False)):
            if part_floor <= len(group := chosen[self._spot[chosen] == wanted]) < len(chosen):
                yield label, group


def hold(previous: pa.Table, merged: pa.Table, poll: Poll, limits: Guards, rates: Mapping[str, float]) -> Hold | None:
    """Return why a poll should be held back, or None if it can be published.

    `previous` and `merged` are the offers before and after the poll, and `rates` are the exchange rates before it.
    """
    new = merged.select(_COLUMNS)
    old = previous.select(_COLUMNS)
    if not new["id"].equals(old["id"]):
        row = positions(new["id"], old["id"])
        old = old.take(pa.array(row, mask=row < 0))  # An offer that is new gets a row of nulls.
    existed = mask(pc.invert(old["retired"]))
    groups = _Groups(new)
    polled = positions(new["id"], poll.listings["id"]) >= 0
    if reason := _wrong_prices(groups, old, new, polled, existed, limits, rates, {**rates, **poll.rates}):
        return Hold(reason, ends_if_repeated=False)
    reason = _lost_stock(groups, old, new, existed, poll, limits) or _lost_rows(groups, old, new, existed, poll, limits)
    if reason:
        return Hold(reason, ends_if_repeated=True)
    return None


def implausible(poll: Poll, limits: Guards) -> str | None:
    """Return why the poll's prices cannot be right, or None. The poll is judged without any stored history."""
    nothing = empty(OFFERS)
    held = hold(nothing, merge(nothing, {}, poll, 1).offers, poll, limits, {})
    return held.reason if held else None


def _wrong_prices(
    groups: _Groups,
    old: pa.Table,
    new: pa.Table,
    polled: Mask,
    existed: Mask,
    limits: Guards,
    old_rates: Mapping[str, float],
    rates: Mapping[str, float],
) -> str | None:
    was, now = times_usual(old, old_rates), times_usual(new, rates)
    # Compare in the offer's own currency if that is unchanged, so that a wrong exchange rate is not seen as a new
    # price.
    moved = numbers(new["native_price"]) / numbers(old["native_price"])
    moved = np.where(differs(old["currency"], new["currency"]), in_usd(new, rates) / in_usd(old, old_rates), moved)
    has_gpus = numbers(new["gpu_count"]) > 0

    def absurd(factor: float | Floats) -> Mask:
        return _beyond(factor, limits.implausible_ratio)

    def unit(rows: np.ndarray) -> str:
        factor = _median(now[rows[has_gpus[rows]]])
        return f": they may be {likely_unit(factor)}" if absurd(factor) else ""

    # A price that returns from an absurd value to a normal one does not count as a jump.
    compared = polled & existed
    mended = absurd(was) & ~absurd(now)
    for _, rows in groups.of(compared, limits.part_floor):
        if absurd(_median(was[rows])) and not absurd(_median(now[rows])):
            mended[rows] = True
    for label, rows in groups.of(compared & ~mended, limits.part_floor, _TIER_FLOOR):
        if _beyond(ratio := _median(moved[rows]), limits.price_ratio):
            return f"the median price{label} would move by a factor of {ratio:.3g}{unit(rows)}"

    # An absurd price that the head already has was accepted with --force, and is not questioned at every poll.
    accepted = existed & absurd(was) & ~_beyond(moved, limits.price_ratio)
    judged = np.where(accepted, 1.0, now)
    for label, rows in groups.of(polled & has_gpus & ~np.isnan(now), limits.part_floor):
        if absurd(factor := _median(judged[rows])):
            size = f"{factor:,.0f} times" if factor > 1 else f"1/{1 / factor:,.0f} of"
            example = _example(new, rows[np.argsort(judged[rows])[len(rows) // 2]], rates)
            return f"the GPUs{label} are priced at about {size} what such cards cost ({example}){unit(rows)}"
    return None


def _beyond(factor: float | Floats, ratio: float) -> Mask:
    """Return whether a factor is above `ratio` or below its inverse. NaN gives false."""
    beyond: Mask = np.logical_or(np.greater(factor, ratio), np.less(factor, 1 / ratio))
    return beyond


def _median(factors: Floats) -> float:
    known = factors[~np.isnan(factors)]
    return float(np.exp(np.median(np.log(known)))) if len(known) else np.nan


def _example(offers: pa.Table, row: int, rates: Mapping[str, float]) -> str:
    one = offers.slice(row, 1)
    per_gpu = in_usd(one, rates)[0] / one["gpu_count"][0].as_py()
    return f"${per_gpu:,.{2 if per_gpu >= 1 else 4}f} an hour for one {one['gpu_name'][0]}"


def _lost_stock(groups: _Groups, old: pa.Table, new: pa.Table, existed: Mask, poll: Poll, limits: Guards) -> str | None:
    feeds = [name for name, part in poll.parts.items() if part.stock_feed]
    # An offer whose stock became unknown is left out of both counts.
    had = existed & among(old["part"], feeds) & among(old["stock"], ["in_stock"]) & ~among(new["stock"], ["unknown"])
    has = among(new["part"], feeds) & among(new["stock"], ["in_stock"]) & mask(pc.invert(new["retired"]))
    for label, rows in groups.of(had | has, limits.stock_floor):
        before, after = had[rows].sum(), has[rows].sum()
        # A small part, such as the pods of 7 GPUs, can really sell out all at once.
        floor = 2 * limits.stock_floor if label.startswith(" of the part") else limits.stock_floor
        if before >= floor and after < limits.stock_share * before:
            return f"the offers{label} in stock would fall from {before} to {after}"
    return None


def _lost_rows(groups: _Groups, old: pa.Table, new: pa.Table, existed: Mask, poll: Poll, limits: Guards) -> str | None:
    lists = {name for name, part in poll.parts.items() if not part.stock_feed}
    if poll.source == "poll":  # A scraper is expected to leave imported offers behind.
        lists.discard(IMPORT_PART)
    was_listed = existed & among(old["part"], lists) & mask(old["missing_since"].is_null())
    missing = mask(new["missing_since"].is_valid())
    for label, rows in groups.of(was_listed, limits.loss_floor):
        lost = missing[rows].sum()
        if len(rows) >= limits.loss_floor and lost > limits.loss_share * len(rows):
            return f"the price list{label} would lose {lost} of its {len(rows)} rows"
    return None
