"""`--record` and `--replay`: one JSON file of requests and replies for each provider."""

import json
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import httpx
from pydantic import AwareDatetime, BaseModel, ValidationError

from ..model.errors import CatalogError, UsageError
from ..model.redaction import REDACTED
from ..settings import read_text
from .http import Reply, ScrapeError
from .records import complaint

MAX_RECORDING_BYTES = 512 << 20
_KEPT_HEADERS = ("content-type", "x-total-count", "retry-after")


class NotRecordedError(ScrapeError):
    """The scraper asked for something that the recorded poll did not."""


class Exchange(BaseModel):
    method: str
    url: str
    request: str
    status: int
    headers: dict[str, str]
    reply: str


class Recording(BaseModel):
    observed_at: AwareDatetime
    keys: list[str]  # The names of those that were set.
    state: dict[str, Any] = {}  # The scraper's, as the poll found it.
    exchanges: list[Exchange]

    def environment(self) -> dict[str, str]:
        """Stand-ins that lead the scraper down the same path, and match the recorded requests."""
        return {name: f"{REDACTED}-{name}" for name in self.keys}

    def transport(self) -> httpx.BaseTransport:
        replies = {(each.method, each.url, each.request): each for each in self.exchanges}

        def answer(request: httpx.Request) -> httpx.Response:
            found = replies.get((request.method, str(request.url), request.content.decode()))
            if found is None:
                raise NotRecordedError(f"the recording has no reply to {request.method} {request.url}")
            return httpx.Response(found.status, headers=found.headers, content=found.reply.encode())

        return httpx.MockTransport(answer)


def recorded_providers(directory: Path) -> list[str]:
    names = sorted(path.stem for path in directory.glob("*.json"))
    if not names:
        raise UsageError(f"{directory} holds no recording. Make one with `catalog collect --record DIR`.")
    return names


def load_recording(directory: Path, provider: str) -> Recording:
    path = directory / f"{provider}.json"
    try:
        return Recording.model_validate_json(read_text(path, MAX_RECORDING_BYTES))
    except ValidationError as error:
        raise UsageError(f"{path} is not a recording ({complaint(error)}).") from None


def save_recording(
    path: Path,
    start: Recording,
    exchanges: Iterable[tuple[httpx.Request, Reply]],
    redact: Callable[[str], str],
    private_fields: Collection[str],
) -> None:
    kept = [
        Exchange(
            method=request.method,
            url=redact(str(request.url)),
            request=redact(request.content.decode()),
            status=reply.status,
            headers={name: redact(reply.headers[name]) for name in _KEPT_HEADERS if name in reply.headers},
            reply=_clean_body(reply.content, redact, private_fields),
        )
        for request, reply in exchanges
    ]
    kept.sort(key=lambda exchange: (exchange.url, exchange.request))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(start.model_copy(update={"exchanges": kept}).model_dump_json(indent=1), "utf-8")
    except OSError as error:
        raise CatalogError(f"Cannot write the recording {path}: {error.strerror}.") from None


def _clean_body(content: bytes, redact: Callable[[str], str], private_fields: Collection[str]) -> str:
    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            if isinstance(value.get("key"), str) and value["key"] in private_fields:  # One of a list of attributes.
                return {k: v if k == "key" else _blank(v) for k, v in value.items()}
            return {redact(k): _blank(v) if k in private_fields else clean(v) for k, v in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        return redact(value) if isinstance(value, str) else value

    try:
        # String by string, so that escapes hide nothing and a replacement cannot break the syntax.
        return json.dumps(clean(json.loads(content)))
    except (ValueError, RecursionError):
        return redact(content.decode(errors="replace"))


def _blank(value: Any) -> Any:
    """A value of the same type, so that the reply still fits its model."""
    return REDACTED if isinstance(value, str) else None if value is None else type(value)()
