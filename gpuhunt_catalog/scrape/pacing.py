"""This module enforces one provider's rate limit and deadline, which all its requests share."""

import threading
import time
from collections import deque


class RateLimit:
    """This class allows `requests` requests in any `seconds` seconds, until `deadline` seconds have passed."""

    def __init__(self, requests: int, seconds: float, deadline: float) -> None:
        self._window = seconds
        self._starts: deque[float] = deque(maxlen=requests)
        self._lock = threading.Lock()
        self.began = self._not_before = time.monotonic()
        self._end = self.began + deadline

    def time_left(self) -> float:
        """Return the seconds until the deadline."""
        return self._end - time.monotonic()

    def pause(self, seconds: float) -> None:
        """Keep any further request from starting for this many seconds."""
        with self._lock:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def wait_turn(self) -> bool:
        """Sleep until a request may start and return True, or return False at once if that is past the deadline."""
        with self._lock:
            start = max(time.monotonic(), self._not_before)
            if len(self._starts) == self._starts.maxlen:
                start = max(start, self._starts[0] + self._window)
            if start >= self._end:
                return False
            self._starts.append(start)
        time.sleep(max(start - time.monotonic(), 0))
        return True
