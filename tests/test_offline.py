import runpy

import pytest

from tests.support.environment import OFFLINE


def test_the_guard_refuses_all_but_loopback():
    # Called directly, so that no connection is tried.
    guard = runpy.run_path(str(OFFLINE / "sitecustomize.py"))["guard"]
    assert guard("socket.connect", (None, ("127.0.0.1", 80))) is None
    for event, arguments in (
        ("socket.connect", (None, ("elsewhere", 80))),
        ("socket.getaddrinfo", ("127.0.0.1.invalid",)),
    ):
        with pytest.raises(RuntimeError, match="tried to reach"):
            guard(event, arguments)
