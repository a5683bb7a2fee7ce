import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
OFFLINE = ROOT / "tests" / "offline"
# The environment as it was before the tests sealed it: for installing packages, and for the live tests.
OUTSIDE = dict(os.environ)
