"""Sending to an address. An address is a secret: whatever is said of one names it by its place in the configuration."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import httpx

from ..model.release import VERSION
from ..model.times import iso
from ..settings import Addresses
from ..threads import lazy, within

TIMEOUT = 10.0  # Seconds, for one message.
_VARIABLE = re.compile(r"\$\{(\w+)\}|^\$(\w+)$")
_BETWEEN_URLS = re.compile(r"[\s,]+(?=\w+://)")
_HEADERS = {"User-Agent": f"gpuhunt-catalog/{VERSION}", "Content-Type": "application/json"}


class SendError(Exception):
    """Its text holds nothing of the address."""

    def __init__(self, cause: str, *, answered: bool = False) -> None:
        super().__init__(cause)
        self.answered = answered  # It refused this message, and may take the next.


@dataclass(frozen=True, repr=False)
class Address:
    label: str  # "webhook", or "notify 2".
    written: str  # As the configuration has it.

    @lazy
    def mark(self) -> str:
        """Tells it from the others wherever it stands in the list. Slow to make, so that it is no use for guessing."""
        return hashlib.scrypt(self.written.encode(), salt=b"gpuhunt-catalog", n=2**14, r=8, p=1, dklen=6).hex()

    def url(self) -> str:
        url = _filled_in(self.written)
        if self.label.startswith("notify"):
            if not find_spec("apprise"):
                raise SendError("it needs Apprise: pip install 'gpuhunt-catalog[notify]'")
            _apprise(url)
        elif not url.lower().startswith(("https://", "http://")):
            raise SendError("it must begin with https:// or http://")
        elif not _has_host(url):
            raise SendError("its host or port is malformed")
        return url

    def send(self, body: Mapping[str, Any]) -> None:
        """A webhook gets the body, and a person its text."""
        url = self.url()
        if self.label.startswith("notify"):
            title, _, text = body["text"].partition("\n")
            sent = within(TIMEOUT, lambda: _apprise(url).notify(text, title, body_format="text"), _late())
            if not sent:
                raise SendError("Apprise could not deliver it")
        else:
            request("POST", url, body)


def _filled_in(written: str) -> str:
    """`$NAME` as a whole, and `${NAME}` anywhere, come from the environment."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if not os.environ.get(name, "").strip():
            raise SendError(f"the variable {name} is not set")
        return os.environ[name].strip()

    return _VARIABLE.sub(value, written.strip())


def _has_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def addresses_of(section: Addresses) -> list[Address]:
    written = [section.notify] if isinstance(section.notify, str) else section.notify
    notify = [url for each in written for url in _apart(each)]
    webhook = [Address("webhook", section.webhook)] if section.webhook else []
    return [*webhook, *(Address(f"notify {number}", each) for number, each in enumerate(notify, 1))]


def _apart(written: str) -> list[str]:
    """Apprise takes several URLs in one text, and does not say which failed. The others would get the message again."""
    try:
        urls = _BETWEEN_URLS.split(_filled_in(written))
    except SendError:  # Sending will say so.
        return [written]
    return urls if urls[1:] else [written]


def request(method: str, url: str, body: Mapping[str, Any] | None = None) -> None:
    content = None if body is None else json.dumps(body, default=iso)

    def status() -> int:
        with httpx.stream(method, url, content=content, headers=_HEADERS, timeout=TIMEOUT) as response:
            return response.status_code

    try:
        code = within(TIMEOUT, status, _late())
    except httpx.TimeoutException:
        raise _late() from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise SendError(f"it cannot be reached ({type(error).__name__})") from None
    if not 200 <= code < 300:
        raise SendError(f"it answered HTTP {code}", answered=code < 500 and code != 429)


def _late() -> SendError:
    return SendError(f"it did not answer within {TIMEOUT:g} s")


def _apprise(url: str) -> Any:
    from apprise import Apprise

    sender = Apprise()
    if not sender.add(url):
        raise SendError("it is no address that Apprise knows")
    return sender
