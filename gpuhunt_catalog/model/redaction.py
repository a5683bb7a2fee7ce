"""This module removes keys, host addresses and e-mail addresses from text that will be shown or stored."""

import ipaddress
import json
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

REDACTED = "REDACTED"
# Replacing a shorter value would mangle ordinary words.
_SHORTEST_SECRET = 6

_SECRET_NAME = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD)$")
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@\"]+@")
# This matches a URL or an absolute path. A provider's request is labelled with neither: "GET api.example.com/gpus".
_PLACE = re.compile(r"""\b[a-z][a-z0-9+]*://[^\s"'`]*|(?:(?<![^\s"'`(=:\[])[/~]|\b[A-Z]:\\)[^\s"'`]*[/\\][^\s"'`]*""")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}")
_ADDRESS = re.compile(
    r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![\w:])(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}(?![\w:])"
)


def secrets_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the value of each variable that is named like a credential, mapped to its placeholder."""
    return {value.strip(): f"{REDACTED}-{name}" for name, value in environment.items() if _SECRET_NAME.search(name)}


def forms_of(secret: str) -> set[str]:
    """Return a secret as it is and as a URL or JSON would hold it, or nothing if it is too short to replace."""
    if len(secret) < _SHORTEST_SECRET:
        return set()
    url_forms = (encode(secret, safe="", errors="replace") for encode in (quote, quote_plus))
    return {secret, json.dumps(secret)[1:-1], *url_forms}


def without_secrets(text: str, secrets: Mapping[str, str]) -> str:
    """Replace each secret (a key of `secrets`) by its placeholder, and remove the logins from URLs."""
    for secret in sorted(secrets, key=len, reverse=True):
        for form in forms_of(secret):
            text = text.replace(form, secrets[secret])
    return _URL_LOGIN.sub("", text)


def redact(text: str, secrets: Mapping[str, str]) -> str:
    """Return the text without secrets, e-mail addresses and IP addresses."""
    return _ADDRESS.sub(_hide_address, _EMAIL.sub(REDACTED, without_secrets(text, secrets)))


def without_places(text: str, store: str) -> str:
    """Return the text without URLs and paths, for people who should not learn where the store or any file is."""
    text = re.sub(rf"{re.escape(store)}/[\w./-]*\w", "a file of the store", text).replace(store, "the store")
    return _PLACE.sub("(a private place)", text)


def _hide_address(match: re.Match[str]) -> str:
    try:
        ipaddress.ip_address(match[0])
    except ValueError:
        return match[0]  # A time of day, or a version number.
    return REDACTED
