import subprocess
import sys

from tests.support.catalogs import listing

SCRIPT = """
import sys
from gpuhunt_catalog import Catalog
from gpuhunt_catalog.cli import main
for command in ("collect runpod", "history --gpu H100", "query --provider acme --at 1", "diff", "verify"):
    try:
        main(command.split())
    except SystemExit as end:
        assert not end.code, command
    assert "pandas" not in sys.modules, command
print(Catalog().history(provider="acme")["price"].tolist())
"""


def test_commands_go_without_pandas_and_leave_it_usable(place, runpod):
    place.publish(0, [listing(price=2)])
    place.publish(1, [listing(price=3)])
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout.endswith("[2.0, 3.0]\n"), done.stderr
