"""Running one scraper, and turning what it did into a poll."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
import pyarrow as pa
import pyarrow.compute as pc

from ..model.errors import UsageError, did_you_mean
from ..model.poll import WHOLE_POLL, Poll
from ..model.redaction import REDACTED, redact, secrets_in, without_secrets
from ..model.schema import LISTINGS, empty
from ..settings import Settings
from .http import Client, HttpError, ScrapeError, UnreachableError
from .pacing import Pace
from .provider import Provider
from .rates import ecb_rates
from .recording import NotRecordedError, Recording, save_recording
from .session import Memory, Scrape, Want, describe


@dataclass(frozen=True)
class Origin:
    """Where a poll's replies and keys come from. The default is the provider itself."""

    transport: httpx.BaseTransport | None = None
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    state: Mapping[str, Any] | None = None  # A recording's, in place of the store's, which then stays as it is.


@dataclass(frozen=True)
class Scraped:
    poll: Poll
    state: dict[str, Any]
    requests: int
    unreachable: bool  # Nothing came of it, for want of a connection.
    refused: bool  # Nothing came of it, and the provider turned a request away as unauthorised.


def check_options(name: str, provider: Provider, settings: Settings) -> None:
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
) -> Scraped:
    """Never raises for the provider's faults: they become the poll's failed parts."""
    own, memory = settings.provider(name), memory or Memory()
    keys = {key.name: value for key in provider.keys if (value := key.value(origin.environment))}
    secrets = secrets_in(os.environ) | {
        keys[key.name]: f"{REDACTED}-{key.name}" for key in provider.keys if key.secret and key.name in keys
    }

    def clean(text: str) -> str:
        return redact(text, dict(secrets))

    client = Client(
        Pace(*provider.rate, _seconds(own.deadline, provider.deadline)),
        timeout=_seconds(own.timeout, provider.timeout),
        redact=clean,
        api_root=_checked_root(settings.api_root),
        transport=origin.transport,
    )
    client.exchanges = [] if record else None
    scrape = Scrape(
        name,
        provider,
        client,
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
        scrape._errors[WHOLE_POLL] = error
    rates = _rates(scrape, settings.rates, last_rates or {})
    client.close()
    if record:
        exchanges = client.exchanges or []
        start = Recording(observed_at=at, keys=list(keys), state=dict(memory.state), exchanges=[])
        save_recording(record / f"{name}.json", start, exchanges, clean, provider.private_fields)

    complete, errors = dict(sorted(scrape._complete.items())), scrape._errors
    # A poll may have left parts for later, and its replay has the time to ask for them.
    if complete and (unasked := sorted(part for part in errors if isinstance(errors[part], NotRecordedError))):
        errors = {part: error for part, error in errors.items() if part not in unasked}
        scrape.note(f"not in the recording: {', '.join(unasked)}")
    listings = pa.concat_tables([empty(LISTINGS), *(table for _, table in complete.values())])
    poll = Poll(
        provider=name,
        observed_at=at,
        listings=_without_secrets(listings.combine_chunks(), secrets),
        parts={part_name: part for part_name, (part, _) in complete.items()},
        failed={part: clean(describe(errors[part]))[:500] for part in sorted(errors)},
        skipped=[replace(skip, reason=clean(skip.reason)) for skip in scrape.skipped],
        notes=[clean(note) for note in scrape._notes],
        rates=rates,
        drifts=provider.drifts,
    )
    causes = [] if complete else list(errors.values())
    return Scraped(
        poll,
        scrape.state,
        client.requests,
        unreachable=any(isinstance(error, UnreachableError) for error in causes),
        refused=any(isinstance(error, HttpError) and error.status in (401, 403) for error in causes),
    )


def _seconds(configured: timedelta | None, default: float) -> float:
    return configured.total_seconds() if configured else default


def _checked_root(root: str) -> str:
    if root and not root.startswith(("http://", "https://")):
        raise UsageError("CATALOG_API_ROOT must start with http:// or https://.")
    return root


def _rates(scrape: Scrape, configured: Mapping[str, float], last: Mapping[str, float]) -> dict[str, float]:
    """A rate for each currency in the poll. A part with prices that cannot be converted fails."""
    used = {name: set(table["currency"].unique().to_pylist()) for name, (_, table) in scrape._complete.items()}
    needed = set().union(*used.values()) - {"USD"}
    rates, cause = dict(last), "the ECB lists none"
    if needed - configured.keys():
        try:
            rates |= ecb_rates(scrape)
        except ScrapeError as error:
            cause = str(error)
            if needed & last.keys():
                scrape.note(f"kept the last exchange rate ({cause})")
    rates |= configured
    for name, currencies in used.items():
        for currency in (currencies & needed) - rates.keys():
            scrape._complete.pop(name, None)
            scrape._errors[name] = ScrapeError(
                f"no rate for {currency} ({cause}). Set one under [rates] in the configuration."
            )
    return {currency: rates[currency] for currency in needed & rates.keys()}


def _without_secrets(listings: pa.Table, secrets: Mapping[str, str]) -> pa.Table:
    """A reply may echo a key or an account's id in a field that a scraper passes on."""
    for index, column in enumerate(listings.columns):
        if column.type == pa.string() and listings.field(index).name != "id":
            values = column.unique().drop_null().to_pylist()
            if without_secrets(text := "\n".join(values), secrets) != text:
                cleaned = pa.array([without_secrets(value, secrets) for value in values])
                column = cleaned.take(pc.index_in(column, pa.array(values)))
                listings = listings.set_column(index, listings.field(index), column)
    return listings
