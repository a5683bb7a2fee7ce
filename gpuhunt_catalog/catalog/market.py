"""The market over time: each cloud's vote, and their median."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import pandas as pd

from ..model.errors import UsageError
from ..model.providers import cloud_key
from ..model.times import EPOCH, iso, spoken
from ..model.words import some
from ..query.ranges import Range
from ..query.values import price
from .votes import Votes

MOST_PERIODS = 10_000
SHORTEST_PERIOD = timedelta(minutes=1)
_MOST_NAMED = 4


def past_question(filters: Mapping[str, Any]) -> tuple[dict[str, Any], Range]:
    """The filters that a stored state passes or fails for good, and apart from them the bounds on its price in USD."""
    given = {name: value for name, value in filters.items() if value is not None}
    if "min_chance" in given:
        raise UsageError("--min-chance is a forecast for now, and says nothing of past prices. Use --in-stock.")
    if given.get("include_retired"):
        raise UsageError("A retired offer has no vote in the market's prices. Leave out --include-retired.")
    for each in given.get("any_of", ()):
        if isinstance(each, Mapping) and each.keys() & {"min_price", "max_price", "min_chance", "any_of"}:
            raise UsageError("For prices, give min_price and max_price outside any_of, and no min_chance.")
    bounds = Range(price(given.pop("min_price", 0)), price(given.pop("max_price", math.inf)))
    if bounds.low > bounds.high:
        raise UsageError("--min-price is above --max-price. Did you mean them the other way round?")
    return {"spot": False, **given}, bounds


def period_ends(since: datetime, every: timedelta, now: datetime) -> list[datetime]:
    """Days end at midnight UTC, and hours on the hour, so that two answers share their rows. The last ends now."""
    if every < SHORTEST_PERIOD:
        raise UsageError("--every must be at least 1m.")
    if since > now:
        raise UsageError(f"--since {iso(since)} is in the future. Write a past date, or 90d for 90 days ago.")
    first, last = (since - EPOCH) // every + 1, -((EPOCH - now) // every)
    if last - first >= MOST_PERIODS:
        raise UsageError(
            f"That is {last - first + 1:,} periods of {spoken(every)}, and the limit is {MOST_PERIODS:,}. "
            "Give a longer --every, or a later --since."
        )
    return [*(EPOCH + number * every for number in range(first, last)), now]


def market(votes: Mapping[str, Votes], ends: Sequence[datetime], *, by_cloud: bool) -> pd.DataFrame:
    """`attrs["notes"]` says what moves the median although no price has moved."""
    times = pd.DatetimeIndex(list(ends), dtype="datetime64[ms, UTC]", name="time")
    cast = pd.DataFrame(
        [row for each in votes.values() for row in each.rows], columns=["period", "gpu_name", "cloud", "price"]
    )
    # A provider's own name stands for its cloud, however a reseller spells that.
    spelled = {cloud_key(name): name for name in votes}
    cast = cast.assign(
        time=times[cast["period"].to_numpy(int)], cloud=cast["cloud"].map(lambda name: spelled.get(name, name))
    )
    cast = cast.astype({"price": float}).groupby(["time", "gpu_name", "cloud"], as_index=False)[["price"]].min()

    rows = cast if by_cloud else _medians(cast, times)
    rows.attrs["notes"] = [
        *(cause for each in votes.values() for cause in each.lost),
        *_mixtures(votes),
        *_comings_and_goings(cast, times),
    ]
    return rows


def _medians(cast: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
    """A period with no vote has a row with no price. Those before any vote of any model are left out."""
    figures = cast.groupby(["time", "gpu_name"])["price"].agg(low="min", median="median", high="max", clouds="size")
    kept = times[times >= cast["time"].min()] if len(cast) else times[:0]
    grid = pd.MultiIndex.from_product([kept, sorted(set(cast["gpu_name"]))], names=["time", "gpu_name"])
    rows = pd.DataFrame(figures).reindex(grid).round(6).reset_index()
    return rows.assign(clouds=rows["clouds"].fillna(0).astype(int))


def _mixtures(votes: Mapping[str, Votes]) -> Iterator[str]:
    for model in sorted({model for each in votes.values() for model in each.forms}):
        forms = sorted({form for each in votes.values() for form in each.forms.get(model, ())})
        if forms[1:]:
            narrower = max(forms, key=lambda form: len(form.split()))
            yield f"{model} mixes {some(forms, _MOST_NAMED)}. To narrow it: --gpu '{narrower}'."


def _comings_and_goings(cast: pd.DataFrame, times: pd.DatetimeIndex) -> Iterator[str]:
    """A period in which nobody voted on a model is a gap, and no move of its median."""
    for model, its_votes in cast.groupby("gpu_name"):
        present = its_votes.pivot(index="time", columns="cloud", values="price").notna()
        if present.index[-1] < cast["time"].max():
            present.loc[times[-1]] = False
        moves = [move for cloud in present for move in _moves(str(cloud), present[cloud], times)]
        if moves:
            yield f"{model}: {some(moves, _MOST_NAMED)}. That moves the median though no price has moved."


def _moves(cloud: str, present: "pd.Series[bool]", times: pd.DatetimeIndex) -> Iterator[str]:
    changes = present[present != present.shift(fill_value=present.iloc[0])]
    if len(changes) > 1:
        yield f"{cloud} dropped out or joined {len(changes):,} times"
    elif len(changes) and changes.iloc[0]:
        yield f"{cloud} joined by {changes.index[0]:%Y-%m-%d %H:%M}"
    elif len(changes):
        last_vote = present[present].index[-1]
        yield f"{cloud} dropped out by {times[times > last_vote][0]:%Y-%m-%d %H:%M}"
