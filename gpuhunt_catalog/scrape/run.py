"""This module runs one scraper, and turns its results into a poll."""

import logging
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
import pyarrow as pa

from ..model.errors import UsageError, did_you_mean, whole_traceback
from ..model.poll import WHOLE_POLL, Poll
from ..model.redaction import REDACTED
from ..model.schema import LISTINGS, empty
from ..settings import Settings
from .http import Client
from .pacing import RateLimit
from .parts import Memory
from .provider import Provider
from .rates import ecb_rates
from .recording import NotRecordedError, Recording, recorded, save_recording
from .replies import ScrapeError, Trouble, UnreachableError
from .request_log import RequestLog
from .secrets import Secrets
from .session import UNSAVED, Failure, Findings, Scrape, Want

_LONGEST_CAUSE = 500

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """An origin says where a poll's replies and keys come from: the provider itself, a recording or a sample."""

    transport: httpx.BaseTransport | None = None
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    state: Mapping[str, Any] | None = None  # A recording's state replaces the store's, which is then left unchanged.

    @classmethod
    def of(cls, recording: Recording) -> "Origin":
        """Return the origin that replays a recording."""
        return cls(recording.transport(), recording.environment(), recording.state)


@dataclass(frozen=True)
class Scraped:
    """This class holds the poll that a scraper produced, and details of how the run went."""

    poll: Poll
    state: dict[str, Any]
    requests: int
    troubles: Mapping[str, Trouble]  # The kind of each of the poll's failures.
    no_connection: bool  # True if no part was completed and a host could not be reached.
    refused_key: str | None  # The note on an optional key that the poll had to do without.
    recording: Callable[[], Recording]  # This builds a recording on demand, because cleaning the replies takes time.


def check_options(name: str, provider: Provider, settings: Settings) -> None:
    """Raise UsageError if the configuration sets an option that the provider does not declare."""
    for option in settings.provider(name).options:
        if option not in provider.options:
            hint = did_you_mean(option, provider.options)
            raise UsageError(f'The configuration has an unknown key "providers.{name}.options.{option}".{hint}')


def run_scraper(
    name: str,
    provider: Provider,
    at: datetime,
    *,
    settings: Settings = Settings(),
    memory: Memory | None = None,
    last_rates: Mapping[str, float] | None = None,
    origin: Origin = Origin(),
    want: Want = Want(),
    record: Path | None = None,
    keep_bytes: int = 0,
    saves_state: bool = True,
) -> Scraped:
    """Run a scraper and return its poll. A provider's faults are never raised, but become failed parts.

    `record` is a folder for all the replies. `keep_bytes` is how much of them `Scraped.recording` may hold.
    `saves_state` tells the scraper whether the caller will store `Scraped.state`.
    """
    own, memory = settings.provider(name), memory or Memory()
    if not saves_state and origin.state is None:
        memory = replace(memory, state={**memory.state, UNSAVED: True})
    request_log = RequestLog(math.inf if record else keep_bytes)
    keys = {key: value for key in provider.keys if (value := key.value(origin.environment))}
    secrets = Secrets({key.name: keys[key] for key in keys if key.secret}, replayed=origin.state is not None)
    client = Client(
        RateLimit(*provider.rate, _seconds(own.deadline, provider.deadline)),
        timeout=_seconds(own.timeout, provider.timeout),
        redact=secrets.clean,
        request_log=request_log,
        api_root=_checked_root(settings.api_root),
        transport=origin.transport,
    )
    findings = Findings()
    scrape = Scrape(
        name,
        provider,
        client,
        findings,
        at=at,
        environment=origin.environment,
        secrets=secrets,
        memory=memory,
        options=own.options,
        want=want,
    )
    try:
        provider.scrape(scrape)
    except Exception as error:
        findings.fail(WHOLE_POLL, error, request_log)
    for part in findings.failures:  # A part that was opened twice is both complete and failed.
        findings.complete.pop(part, None)
    rates = _rates(scrape, findings, settings.rates, last_rates or {})
    client.close()

    def recording() -> Recording:
        start = Recording(observed_at=at, keys=[key.name for key in keys], state=dict(memory.state), exchanges=[])
        return recorded(start, request_log.calls, secrets.clean, provider.private_fields)

    if record:
        save_recording(record, name, saved := recording())
        if blanked := [stand_in.removeprefix(f"{REDACTED}-") for stand_in in saved.blanked()]:
            scrape.note(f"the replies hold the value of {', '.join(blanked)}, so a replay needs that variable too")

    complete, failures = dict(sorted(findings.complete.items())), dict(sorted(findings.failures.items()))
    # The recorded poll may have left parts for later, while its faster replay has time to ask for them.
    if complete and (unasked := [part for part in failures if isinstance(failures[part].error, NotRecordedError)]):
        failures = {part: failure for part, failure in failures.items() if part not in unasked}
        scrape.note(f"not in the recording: {', '.join(unasked)}")
    for part, failure in failures.items() if _log.isEnabledFor(logging.DEBUG) else ():
        _log.debug("%s", secrets.message(f"{name}, {part}:\n{whole_traceback(failure.error)}"))
    poll = Poll(
        provider=name,
        observed_at=at,
        listings=pa.concat_tables([empty(LISTINGS), *(table for _, table in complete.values())]).combine_chunks(),
        parts={part_name: part for part_name, (part, _) in complete.items()},
        failed={part: secrets.message(failure.cause)[:_LONGEST_CAUSE] for part, failure in failures.items()},
        skipped=[replace(skip, reason=secrets.message(skip.reason)) for skip in scrape.skipped],
        notes=[secrets.message(note) for note in findings.notes],
        rates=rates,
        drifts=provider.drifts,
    )
    return Scraped(
        poll,
        scrape.state,
        client.requests,
        troubles={part: failure.trouble for part, failure in failures.items()},
        no_connection=not complete
        and (client.lost_a_host or any(isinstance(failure.error, UnreachableError) for failure in failures.values())),
        refused_key=findings.refused_key and secrets.message(findings.refused_key),
        recording=recording,
    )


def _seconds(configured: timedelta | None, default: float) -> float:
    return configured.total_seconds() if configured else default


def _checked_root(root: str) -> str:
    if root and not root.startswith(("http://", "https://")):
        raise UsageError("CATALOG_API_ROOT must start with http:// or https://.")
    return root


def _rates(
    scrape: Scrape, findings: Findings, configured: Mapping[str, float], last: Mapping[str, float]
) -> dict[str, float]:
    """Return a rate for each currency in the poll, and fail any part whose prices cannot be converted."""
    used = {name: set(table["currency"].unique().to_pylist()) for name, (_, table) in findings.complete.items()}
    needed = set().union(*used.values()) - {"USD"}
    rates, cause = dict(last), "the ECB lists none"
    trouble: Trouble = "reply changed"
    if needed - configured.keys():
        try:
            rates |= ecb_rates(scrape)
        except ScrapeError as failure:
            cause, trouble = str(failure), failure.trouble
            if needed & last.keys():
                scrape.note(f"kept the last exchange rate ({cause})")
    rates |= configured
    for name, currencies in used.items():
        for currency in (currencies & needed) - rates.keys():
            findings.complete.pop(name, None)
            error = ScrapeError(f"no rate for {currency} ({cause}). Set one under [rates] in the configuration.")
            error.trouble = trouble
            findings.failures[name] = Failure(error)
    return {currency: rates[currency] for currency in needed & rates.keys()}
