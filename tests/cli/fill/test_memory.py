import platform
import subprocess
import sys

import pytest

# The command ends at once on its bad option. glibc then lists its heaps, before and after four threads have allocated.
SCRIPT = """
import ctypes, threading
from gpuhunt_catalog.cli import main
main(["schedule", "--force"], standalone_mode=False)
ctypes.CDLL(None).malloc_stats()
together = threading.Barrier(4)
threads = [threading.Thread(target=lambda: (bytearray(10_000), together.wait())) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc gives each thread a heap.")
def test_the_threads_of_the_schedule_get_no_heaps_of_their_own(tmp_path):
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True, cwd=tmp_path)
    before, after, _ = ran.stderr.split("Total")
    assert after.count("Arena") == before.count("Arena") > 0
