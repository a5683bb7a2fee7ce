"""Timing a call, and a whole process."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
CATALOG = ROOT / ".tools/installed/bin/catalog"  # It is installed as a user would install it, and as gpuhunt is.
GPUHUNT = ROOT / ".tools/gpuhunt-0.1.34/bin/python"

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds = time.perf_counter() - began
if done.returncode:
    sys.exit(done.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([seconds, peak, done.stdout]))
"""


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"

    def against(self, other: "Process") -> str:
        return f"{self.seconds / other.seconds:.1f}x the time, {self.megabytes / other.megabytes:.1f}x the memory"


def process(command: Sequence[object], environment: Mapping[str, str] = {}) -> Process:
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    return Process(*json.loads(subprocess.check_output(launcher, env={**os.environ, **environment}, cwd=ROOT)))


def typical(runs: Sequence[Process]) -> Process:
    return Process(median(run.seconds for run in runs), median(run.megabytes for run in runs), runs[-1].output)


def seconds(work: Callable[[], object], times: int = 1) -> float:
    """The median."""
    spans = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        spans.append(time.perf_counter() - began)
    return median(spans)
