"""Backtests `chance` against "the last state", on a Parquet file of recorded stock.

    python benchmarks/forecast.py FILE...

The file has one row for each poll and offer: observed_at, via (whose API was polled), stock, and the offer's
key (provider, instance, region, gpu_count, spot). Each `via` goes through the product's own merge, poll by poll,
and after each poll its reader is asked for the chance at a later poll about 1 and 6 hours on.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from gpuhunt_catalog.catalog.frame import Frame, View
from gpuhunt_catalog.catalog.snapshot import Snapshot
from gpuhunt_catalog.ledger.merge import merge
from gpuhunt_catalog.model.listing import Listing, stock_of
from gpuhunt_catalog.model.poll import Part, Poll, listings_table
from gpuhunt_catalog.model.schema import OFFERS, empty
from gpuhunt_catalog.model.times import parse_time
from gpuhunt_catalog.model.versions import PartCheck

HORIZONS = (1, 6)
TOLERANCE = 0.25  # A later poll counts if it is within this share of the horizon.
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


def backtest(path: Path) -> dict[int, Score]:
    series: dict[str, Polls] = defaultdict(lambda: defaultdict(dict))
    for row in pq.read_table(path).to_pylist():
        series[row["via"]][parse_time(row["observed_at"])][repr([row[name] for name in _KEY])] = row["stock"]
    scores = {hours: Score() for hours in HORIZONS}
    for polls in series.values():
        _score(dict(sorted(polls.items())), scores)
    return scores


def _score(polls: Polls, scores: dict[int, Score]) -> None:
    offers, checks = empty(OFFERS), dict[str, PartCheck]()
    for sequence, (at, states) in enumerate(polls.items(), 1):
        listings = (Listing(instance_name=name, price=1, stock=stock_of(free)) for name, free in states.items())
        # Not a stock feed: in these files, a missing row means unknown.
        poll = Poll("recorded", at, listings_table("recorded", "all", listings), {"all": Part(stock_feed=False)})
        offers, checks = merge(offers, checks, poll, sequence).offers, {"all": PartCheck(at)}
        snapshot = Snapshot(
            provider="recorded", version=None, sequence=sequence, parts=checks, rates={}, tables={"all": offers},
            regions=(), gpus=(), stale_after=timedelta(0),
        )  # fmt: skip
        frame = Frame([snapshot], ["all"])
        for hours, score in scores.items():
            later = min(polls, key=lambda time: abs(time - at - timedelta(hours=hours)))
            if abs((later - at) / timedelta(hours=hours) - 1) <= TOLERANCE:
                for name, chance in zip(offers["instance_name"].to_pylist(), View(frame, later).chances(), strict=True):
                    if name in states and name in polls[later]:
                        score.ours.append((chance - polls[later][name]) ** 2)
                        score.last_state.append(states[name] != polls[later][name])


def run(folder: Path) -> None:
    files = sorted((Path(__file__).parents[2] / "shared/data/history").glob("*.parquet"))
    if not files:
        print("The recorded stock in ../shared is absent.")
    report(files)


def report(paths: list[Path]) -> None:
    for path in paths:
        for hours, score in backtest(path).items():
            ours, last = np.mean(score.ours), np.mean(score.last_state)
            print(
                f"{path.stem}, {hours} h: Brier {ours:.4f} against {last:.4f} for the last state, "
                f"{score.gain:.1%} lower ({len(score.ours):,} forecasts)"
            )


if __name__ == "__main__":
    if not sys.argv[1:] or not all(map(Path.is_file, map(Path, sys.argv[1:]))):
        sys.exit(__doc__)
    report(list(map(Path, sys.argv[1:])))
