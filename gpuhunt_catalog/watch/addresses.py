"""This module sends messages. An address is a secret, so errors name it only by its place in the configuration."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx

from ..model.release import VERSION, require
from ..model.times import iso
from ..settings import Addresses
from ..threads import lazy, within

TIMEOUT = 10.0  # Seconds, for one message.
_WEBHOOK_TEXT = 2000  # This limit is in characters. A webhook may belong to a chat, and Discord's limit is the lowest.
_VARIABLE = re.compile(r"\$\{(\w+)\}|^\$(\w+)$")
_BETWEEN_URLS = re.compile(r"[\s,]+(?=\w+://)")
_HEADERS = {"User-Agent": f"gpuhunt-catalog/{VERSION}", "Content-Type": "application/json"}


class SendError(Exception):
    """A message could not be sent. The error's text never contains any part of the address."""

    def __init__(self, cause: str, *, refused: bool = False, too_large: bool = False) -> None:
        super().__init__(cause)
        self.refused = refused  # If true, the address may have rejected only this message, and may accept the next.
        self.too_large = too_large


@dataclass(frozen=True, repr=False)
class Address:
    """An address is a webhook or an Apprise URL to which messages are sent."""

    label: str  # "webhook", or "notify 2".
    written: str  # This is the text in the configuration, before variables are filled in.

    watch: str = ""  # The name and the filters of the watch that sends to it.

    @property
    def is_webhook(self) -> bool:
        """Return whether the address is a plain HTTP URL, and not one for Apprise."""
        return not self.label.startswith("notify")

    @lazy
    def mark(self) -> str:
        """Return a digest of the address and its watch, which names the file of what the address has been told."""
        return _digest(self.watch + self.url())

    def old_mark(self) -> str:
        """Return the digest by which release 0.2.0 recorded that the address had taken a message."""
        return _digest(self.written)

    def longest_text(self) -> int:
        """Return how many characters the address takes, with the first line, which many services join to the rest."""
        limit = _WEBHOOK_TEXT if self.is_webhook else _apprise(self.url())[0].body_maxlen
        return int(limit) - 10  # This leaves room for the line break and any markup that a service adds to the title.

    def url(self) -> str:
        """Return the URL with its variables filled in. Raise SendError if it cannot be used."""
        url = _filled_in(self.written)
        if not self.is_webhook:
            require("notify", "it", "apprise", error=SendError)
            _apprise(url)
        elif not url.lower().startswith(("https://", "http://")):
            raise SendError("it must begin with https:// or http://")
        elif not _has_host(url):
            raise SendError("its host or port is malformed")
        return url

    def send(self, body: Mapping[str, Any]) -> None:
        """Send the whole body to a webhook, or only its text to an Apprise address. Raise SendError on failure."""
        url = self.url()
        if not self.is_webhook:
            title, _, text = body["text"].partition("\n")
            sent = within(TIMEOUT, lambda: _apprise(url).notify(text, title, body_format="text"), _late())
            if not sent:
                raise SendError("Apprise could not deliver it", refused=True)
        else:
            request("POST", url, body)


def _digest(text: str) -> str:
    """Return a digest that is slow to compute, so that an address cannot be found from it by guessing."""
    return hashlib.scrypt(text.encode(), salt=b"gpuhunt-catalog", n=2**14, r=8, p=1, dklen=6).hex()


def _filled_in(written: str) -> str:
    """Fill in variables from the environment: `$NAME` as the whole text, or `${NAME}` anywhere in it."""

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


def addresses_of(section: Addresses, watch: str = "") -> list[Address]:
    """Return the addresses in a section of the configuration, with the webhook first."""
    written = [section.notify] if isinstance(section.notify, str) else section.notify
    notify = [url for entry in written for url in _split_urls(entry)]
    webhook = [Address("webhook", section.webhook, watch)] if section.webhook else []
    return [*webhook, *(Address(f"notify {number}", url, watch) for number, url in enumerate(notify, 1))]


def _split_urls(written: str) -> list[str]:
    """Split a text that holds several URLs.

    Apprise accepts such a text but does not say which URL failed, so a retry would repeat the message to the others.
    """
    try:
        urls = _BETWEEN_URLS.split(_filled_in(written))
    except SendError:  # The error is reported when a message is sent.
        return [written]
    return urls if len(urls) > 1 else [written]


def request(method: str, url: str, body: Mapping[str, Any] | None = None) -> None:
    """Make an HTTP request with an optional JSON body. Raise SendError unless it succeeds within `TIMEOUT`."""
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
        raise SendError(f"it answered HTTP {code}", refused=code in (400, 403, 406, 413, 422), too_large=code == 413)


def _late() -> SendError:
    return SendError(f"it did not answer within {TIMEOUT:g} s")


def _apprise(url: str) -> Any:
    from apprise import Apprise

    sender = Apprise()
    if not sender.add(url):
        raise SendError("Apprise does not recognise the address")
    return sender
