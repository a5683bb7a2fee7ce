import threading

import pytest

from gpuhunt_catalog.threads import in_parallel


def test_an_error_waits_for_no_other_call_and_drops_those_not_begun():
    release, begun = threading.Event(), []

    def work(number):
        begun.append(number)
        return release.wait(30) if number else 1 / number

    with pytest.raises(ZeroDivisionError):
        in_parallel(work, range(50), 2)
    assert set(begun) <= {0, 1, 2}
    release.set()
