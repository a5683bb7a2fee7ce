"""Refuses every connection and name look-up but loopback's. On PYTHONPATH, it guards child processes too."""

import os
import sys


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    return host in (None, "localhost", "::1") or (host.startswith("127.") and host.replace(".", "").isdigit())


def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_loopback(host) and not os.environ.get("CATALOG_TEST_LIVE"):
        raise RuntimeError(f"A test tried to reach {host}")


sys.addaudithook(guard)
