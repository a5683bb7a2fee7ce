"""Guards, merge and commit of one large poll in which 1% of the prices moved."""

import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpuhunt_catalog.cli.startup import keep_pandas_out
from gpuhunt_catalog.ledger.arrays import with_columns

from .catalogs import multiplied, offers, open_store, publish, with_stock
from .measuring import Process, process, seconds, typical

_EARLIER = datetime(2026, 10, 31, 23, tzinfo=UTC)
# A month's first commit also compacts the earlier versions, and writes a checkpoint.
_COMMITS = {"within a day": _EARLIER + timedelta(minutes=59), "the first of a month": _EARLIER + timedelta(hours=1)}


def run(folder: Path) -> None:
    for kind, stock in (("price list", False), ("stock feed", True)):
        table = offers("azure", 150_000, 60, 0.05, stock=stock)
        for times in (1, 10):
            _prepare(place := folder / f"{kind}{times}", multiplied(table, times))
            for name, at in _COMMITS.items():
                print(f"{kind}, {len(table) * times:,} offers, {name}: {_measure(place, at)}")


def _prepare(folder: Path, table: pa.Table) -> None:
    if table["stock"][0].as_py() != "unknown":  # A stock feed's offers differ in their past week.
        for hours in (3, 2, 1):
            in_stock = np.random.default_rng(hours).random(len(table)) < 0.6
            publish(open_store(folder / "before"), with_stock(table, in_stock), _EARLIER - timedelta(hours=hours))
    publish(open_store(folder / "before"), table, _EARLIER)
    moved = np.asarray(table["native_price"]) * np.where(np.arange(len(table)) % 100, 1, 1.1)
    with pa.ipc.new_file(folder / "poll.arrow", table.schema) as file:
        file.write_table(with_columns(table, native_price=pa.array(moved)))


def _measure(folder: Path, at: datetime) -> Process:
    runs = []
    for _ in range(3):
        shutil.rmtree(folder / "store", ignore_errors=True)
        shutil.copytree(folder / "before", folder / "store")
        done = process([sys.executable, "-m", __name__, folder, at], {"ARROW_DEFAULT_MEMORY_POOL": "system"})
        runs.append(Process(float(done.output), done.megabytes, ""))
    return typical(runs)


if __name__ == "__main__":
    # The time is of the commit alone. The peak memory is the process's, with its imports and the poll.
    where = Path(sys.argv[1])
    poll = pa.ipc.open_file(pa.OSFile(str(where / "poll.arrow"))).read_all()
    keep_pandas_out()  # The command does this too, and also chooses the system's allocator.
    print(seconds(lambda: publish(open_store(where / "store"), poll, datetime.fromisoformat(sys.argv[2]))))
