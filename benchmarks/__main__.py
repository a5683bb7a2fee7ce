"""python -m benchmarks [NAME,NAME...]"""

import compileall
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from .measuring import ROOT

NAMES = ("query", "plan", "refresh", "commit", "poll", "imports", "page", "serve", "forecast", "year", "week")
NAMES += ("team", "history", "branch")

chosen = sys.argv[1].split(",") if sys.argv[1:] else list(NAMES)
if set(chosen) - set(NAMES):
    sys.exit(f"Choose among {','.join(NAMES)}.")
# The benchmarks that import the package must not time its compilation.
for package in ("gpuhunt_catalog", "providers"):
    compileall.compile_dir(ROOT / package, quiet=1)
print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in chosen:
    print(f"\n== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CATALOG_CACHE_DIR"] = f"{folder}/cache"
        import_module(f"benchmarks.{name}").run(Path(folder))
