"""Scores the chances that a reader is given, on Parquet files of recorded stock.

    python -m benchmarks.forecast FILE...

A file has one row for each poll and offer: observed_at, via (whose API was polled), stock, and the offer's key
(provider, instance, region, gpu_count, spot). Each `via` goes through the product's own merge, poll by poll, and
after each poll its reader is asked what later polls will find.
"""

import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from gpuhunt_catalog.catalog.reader.frame import Frame, View
from gpuhunt_catalog.catalog.reader.snapshot import Snapshot
from gpuhunt_catalog.ledger.merge import merge
from gpuhunt_catalog.model.listing import Listing, stock_of
from gpuhunt_catalog.model.odds import chance_of_any
from gpuhunt_catalog.model.poll import Part, Poll, listings_table
from gpuhunt_catalog.model.schema import OFFERS, empty
from gpuhunt_catalog.model.times import parse_time
from gpuhunt_catalog.model.versions import PartCheck

HORIZONS = (1, 6)
WAITS = (6, 24)
FALLBACK_AGES = (1, 3)  # Hours. Any older, and stock is called stale.
TOLERANCE = 0.25  # A later poll counts if it is within this share of the horizon.
ENOUGH = 300  # Cases in a fifth. They overlap in time, so even these give a share only to within some 5 points.
_KEY = ("provider", "instance", "region", "gpu_count", "spot")

Polls = dict[datetime, dict[str, bool]]  # Time -> offer -> in stock.


@dataclass
class Score:
    """Squared errors, one for each forecast."""

    ours: list[float] = field(default_factory=list)
    last_state: list[float] = field(default_factory=list)

    @property
    def gain(self) -> float:
        return 1 - sum(self.ours) / sum(self.last_state)


class Calibration(list[tuple[float, bool]]):
    """What was said, and what happened."""

    def fifths(self) -> list[tuple[int, float]]:
        """For each fifth of the range: its cases, and by how many points they were overstated."""
        said, happened = np.array(self, np.float64).reshape(-1, 2).T
        fifth = np.minimum(said * 5, 4).astype(int)
        errors = [(said - happened)[fifth == number] for number in range(5)]
        return [(len(error), 100 * error.mean() if len(error) else 0) for error in errors]

    def worst(self) -> float:
        return max((abs(points) for cases, points in self.fifths() if cases >= ENOUGH), default=0)

    def __str__(self) -> str:
        return "  ".join(f"{points:+5.1f} ({cases:,})" for cases, points in self.fifths())


@dataclass
class Scores:
    now: dict[int, Score] = field(default_factory=lambda: {hours: Score() for hours in HORIZONS})
    back: dict[int, Calibration] = field(default_factory=lambda: {hours: Calibration() for hours in WAITS})
    any_there: Calibration = field(default_factory=Calibration)


def backtest(path: Path) -> Scores:
    series: dict[str, Polls] = defaultdict(lambda: defaultdict(dict))
    for row in pq.read_table(path).to_pylist():
        series[row["via"]][parse_time(row["observed_at"])]["|".join(str(row[name]) for name in _KEY)] = row["stock"]
    scores, draw = Scores(), random.Random(1)
    for unsorted in series.values():
        polls = dict(sorted(unsorted.items()))
        for at, frame in _replayed(polls):
            for hours, score in scores.now.items():
                for name, (chance, there) in _chances(frame, polls, at, hours).items():
                    score.ours.append((chance - there) ** 2)
                    score.last_state.append(polls[at][name] != there)
            for hours, calibration in scores.back.items():
                calibration += _returns(frame, polls, at, hours)
            for hours in FALLBACK_AGES:
                scores.any_there += _fallbacks(_chances(frame, polls, at, hours), draw)
    return scores


def _replayed(polls: Polls) -> Iterator[tuple[datetime, Frame]]:
    offers, checks = empty(OFFERS), dict[str, PartCheck]()
    for sequence, (at, states) in enumerate(polls.items(), 1):
        listings = (Listing(instance_name=name, price=1, stock=stock_of(free)) for name, free in states.items())
        # Not a stock feed: in these files, a missing row means unknown.
        poll = Poll("recorded", at, listings_table("recorded", "all", listings), {"all": Part(stock_feed=False)})
        offers, checks = merge(offers, checks, poll, sequence).offers, {"all": PartCheck(at)}
        snapshot = Snapshot(provider="recorded", parts=checks, tables={"all": offers}, stale_after=timedelta(0))
        yield at, Frame([snapshot], ["all"])


def _chances(frame: Frame, polls: Polls, at: datetime, hours: int) -> dict[str, tuple[float, bool]]:
    """For each offer: its chance at the poll about so many hours on, and what that poll found."""
    later = min(polls, key=lambda time: abs(time - at - timedelta(hours=hours)))
    if abs((later - at) / timedelta(hours=hours) - 1) > TOLERANCE:
        return {}
    names = frame.columns.text("instance_name").take(np.arange(len(frame.columns)))
    chances = zip(names, View(frame, later).chances().tolist(), strict=True)
    return {
        name: (chance, polls[later][name]) for name, chance in chances if name in polls[at] and name in polls[later]
    }


def _returns(frame: Frame, polls: Polls, at: datetime, hours: int) -> Iterator[tuple[float, bool]]:
    """For each offer that is sold out: whether any poll within so many hours finds it."""
    later = [time for time in polls if at < time <= at + timedelta(hours=hours, minutes=6)]
    if not later or (later[-1] - at) / timedelta(hours=hours) < 1 - TOLERANCE:
        return
    for offer in View(frame, at).offers(np.flatnonzero(~frame.in_stock)):
        found = [polls[time][offer.instance_name] for time in later if offer.instance_name in polls[time]]
        if offer.instance_name in polls[at] and len(found) >= (1 - TOLERANCE) * len(later):
            yield offer.chance_within(timedelta(hours=hours)), any(found)


def _fallbacks(chances: dict[str, tuple[float, bool]], draw: random.Random) -> Iterator[tuple[float, bool]]:
    """For each GPU model: one offer each of two, three and four clouds, drawn at random."""
    models: dict[str, dict[str, list[tuple[float, bool]]]] = defaultdict(lambda: defaultdict(list))
    for name, case in chances.items():
        cloud, instance = name.upper().split("|")[:2]
        model = re.search(r"[A-Z]+\d{2,}|[A-Z]\d", instance)
        models[model[0] if model else instance][cloud].append(case)
    for clouds in models.values():
        for size in range(2, min(len(clouds), 4) + 1):
            picked = [draw.choice(clouds[cloud]) for cloud in draw.sample(sorted(clouds), size)]
            yield chance_of_any(chance for chance, _ in picked), any(there for _, there in picked)


def run(folder: Path) -> None:
    files = sorted((Path(__file__).parents[2] / "shared/data/history").glob("*.parquet"))
    if not files:
        print("The recorded stock in ../shared is absent.")
    report(files)


def report(paths: list[Path]) -> None:
    scores = {path.stem: backtest(path) for path in paths}
    for name, scored in scores.items():
        for hours, score in scored.now.items():
            ours, last = np.mean(score.ours), np.mean(score.last_state)
            print(
                f"{name}, {hours} h: Brier {ours:.4f} against {last:.4f} for the last state, "
                f"{score.gain:.1%} lower ({len(score.ours):,} forecasts)"
            )
    claims = {
        f"back within {hours} h": {name: scored.back[hours] for name, scored in scores.items()} for hours in WAITS
    }
    claims["at least one fallback is there"] = {name: scored.any_there for name, scored in scores.items()}
    for claim, files in claims.items():
        print(f"\n{claim}: points overstated (cases), in each fifth of the range")
        for name, calibration in (files | {"all": Calibration(chain(*files.values()))}).items():
            print(f"  {name:24} {calibration}")


if __name__ == "__main__":
    if not sys.argv[1:] or not all(map(Path.is_file, map(Path, sys.argv[1:]))):
        sys.exit(__doc__)
    report(list(map(Path, sys.argv[1:])))
