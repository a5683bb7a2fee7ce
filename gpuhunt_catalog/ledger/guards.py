"""Checks that stand between a poll and the head."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..model.poll import IMPORT_PART, Poll, Skip
from ..model.schema import REPORTED
from ..settings import Guards
from .arrays import among, mask, positions
from .changes import differs


@dataclass(frozen=True)
class Hold:
    reason: str
    believable: bool  # Whether enough such polls in a row release it. If not, only --force does.


def set_aside(poll: Poll) -> Poll:
    """The poll with one row for each id, and with its invalid rows among the skipped."""
    rows = poll.listings
    price, count = np.asarray(rows["native_price"]), np.asarray(rows["gpu_count"])
    first = positions(rows["id"], rows["id"])
    repeats = np.flatnonzero(first != np.arange(len(rows)))
    copies, originals = rows.take(repeats), rows.take(first[repeats])
    disagree = np.logical_or.reduce([differs(copies[field.name], originals[field.name]) for field in REPORTED])
    faults = {
        "its price is not a positive number": ~(np.isfinite(price) & (price > 0)),
        "its GPU count is not a number from 0 up": ~(np.isfinite(count) & (count >= 0)),
        "it has GPUs, but names no model": (count > 0) & mask(rows["gpu_name"].is_null()),
        "its stock is none of in_stock, sold_out and unknown": ~among(
            rows["stock"], ["in_stock", "sold_out", "unknown"]
        ),
        "it is listed more than once, with other values": np.isin(first, first[repeats[disagree]]),
    }
    keep = first == np.arange(len(rows))
    skipped = list(poll.skipped)
    for reason, faulty in faults.items():
        for row in rows.select(["part", "instance_name", "id"]).filter(faulty & keep).to_pylist():
            skipped.append(Skip(row["part"], reason, row["instance_name"], row["id"]))
        keep &= ~faulty
    return replace(poll, listings=rows if keep.all() else rows.filter(keep), skipped=skipped)


def hold(previous: pa.Table, merged: pa.Table, poll: Poll, limits: Guards) -> Hold | None:
    """Why the poll should not be believed yet, judged on the parts that it completed."""
    columns = ["id", "part", "stock", "missing_since", "native_price", "currency"]
    old = previous.select(columns).filter(pc.invert(previous["retired"]))
    new = merged.select(columns).take(positions(old["id"], merged["id"]))

    compared = (positions(old["id"], poll.listings["id"]) >= 0) & ~differs(old["currency"], new["currency"])
    if compared.any():
        ratio = float(np.median((np.asarray(new["native_price"]) / np.asarray(old["native_price"]))[compared]))
        if not 1 / limits.price_ratio <= ratio <= limits.price_ratio:
            return Hold(f"the median price would move by a factor of {ratio:.3g}", believable=False)

    feeds = [name for name, part in poll.parts.items() if part.stock_feed]
    # An offer whose stock turned unknown says nothing either way.
    had_stock = among(old["part"], feeds) & among(old["stock"], ["in_stock"]) & ~among(new["stock"], ["unknown"])
    left = (among(merged["part"], feeds) & among(merged["stock"], ["in_stock"]) & ~mask(merged["retired"])).sum()
    if had_stock.sum() >= limits.stock_floor and left < limits.stock_share * had_stock.sum():
        return Hold(f"the offers in stock would fall from {had_stock.sum()} to {left}", believable=True)

    # A scraper is expected to leave imported offers behind.
    lists = poll.parts.keys() - feeds - ({IMPORT_PART} if poll.source == "poll" else set())
    was_listed = among(old["part"], lists) & mask(old["missing_since"].is_null())
    lost = (was_listed & mask(new["missing_since"].is_valid())).sum()
    if was_listed.sum() >= limits.loss_floor and lost > limits.loss_share * was_listed.sum():
        return Hold(f"the price list would lose {lost} of its {was_listed.sum()} rows", believable=True)
    return None
