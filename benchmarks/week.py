"""This benchmark runs the daemon through five simulated weeks on loopback, and reports its memory.

The daemon has a watch, alerts and an export. It runs in a process of its own, so that the made-up cloud is not counted.
"""

import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from unittest.mock import patch

from gpuhunt_catalog.cli import main
from gpuhunt_catalog.threads import start

DAYS = 35  # These always include the end of a month, at which the history is compacted.


class Clock(datetime):
    offset = timedelta(0)

    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + cls.offset


def run(folder: Path) -> None:
    from tests.support.programs import catalog
    from tests.support.runpod import KEY
    from tests.support.server import Receiver, Server

    from .catalogs import open_store
    from .measuring import ROOT
    from .poll import made_up_fleet

    fleet, hook, alerts, chance = made_up_fleet(), Receiver(), Receiver(), random.Random(1)
    cloud, store, megabytes = Server(fleet), open_store(folder / "store"), []
    (folder / "week.toml").write_text(
        f'store = "{store.url}"\npoll = ["runpod"]\nexport.skypilot = "{folder}/sky"\n'
        f'[watches.w]\ngpu = "nvidia:8"\nwebhook = "{hook.url}"\n[alerts]\nwebhook = "{alerts.url}"'
    )
    environment = {**os.environ, "CATALOG_API_ROOT": cloud.url, "RUNPOD_API_KEY": KEY, "XDG_DATA_HOME": str(folder)}
    environment["ARROW_DEFAULT_MEMORY_POOL"] = (
        "system"  # The command chooses this too, but here Arrow is imported first.
    )
    command = [sys.executable, "-m", __name__, "schedule", "--json-logs", "--config", folder / "week.toml"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, text=True, env=environment, cwd=ROOT) as daemon,
    ):
        for hour in range(1, DAYS * 24 + 1):
            while not (last := store.status("runpod").attempted_at) or last < Clock.now(UTC) - timedelta(minutes=30):
                assert daemon.poll() is None, (folder / "log").read_text()
                time.sleep(0.05)
            time.sleep(0.4)  # The export and the watch follow the poll.
            for gpu in chance.sample(list(fleet.gpus.values()), 5):
                gpu.free[chance.choice(list(gpu.free))] = chance.randrange(10)
            cloud.requests.clear()
            # The libraries' code is left out, because the system drops and reloads those pages as it likes.
            resident, of_files = map(int, Path(f"/proc/{daemon.pid}/statm").read_text().split()[1:3])
            megabytes.append((resident - of_files) * 4096 >> 20)
            Clock.offset = timedelta(hours=hour, minutes=3)
            print(Clock.offset.total_seconds(), file=daemon.stdin, flush=True)
            if hour % 24 == 0:
                print(f"day {hour // 24}: {median(megabytes[-24:]):.0f} MB", flush=True)
        daemon.terminate()
    with patch("gpuhunt_catalog.model.times.datetime", Clock):
        verified = catalog("verify", "--store", store.url).output.strip()
    troubles = [line for line in (folder / "log").read_text().splitlines() if '"trouble"' in line]
    print(f"{verified}; {len(troubles)} troubles, {len(alerts.taken)} alerts", *troubles[:5], sep="\n")


def _follow_the_parent() -> None:
    for seconds in sys.stdin:
        Clock.offset = timedelta(seconds=float(seconds))


if __name__ == "__main__":
    start(_follow_the_parent)
    with (
        patch("gpuhunt_catalog.model.times.datetime", Clock),
        patch("apscheduler.schedulers.base.datetime", Clock),
        patch("gpuhunt_catalog.publish.collect.daemon._CLOCK_CHECK_SECONDS", 0.1),
    ):
        main()
