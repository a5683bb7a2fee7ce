"""This module defines the command `catalog doctor`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path

import click

from ...catalog.api import Catalog
from ...ledger.disagreement import disagreements
from ...model.errors import CatalogError, StoreError
from ...model.providers import provider_name
from ...model.words import count
from ...publish.collect.bundle import kept_failure, write_bundle
from ...publish.collect.doctor import FINE, Examination, Finding, examine_provider, examine_store, stored_offers
from ...publish.collect.run import choose, configured
from ...query.watches import check_watches
from ...scrape.recording import load_recording
from ...scrape.registry import entry_point
from ...settings import Settings, load_settings
from ...store.store import Store
from ...threads import in_parallel
from ...watch.names import check_watched_names
from ..display.output import PARTIAL, print_records, say, tell
from ..options import format_option, store_options

_SKIPS_SHOWN = 5


@click.command("doctor")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option(
    "--bundle",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.zip",
    help="Save the versions, the settings and the failing replies, without keys. `collect --replay` takes it.",
)
@format_option
@store_options
def command(providers: tuple[str, ...], bundle: Path | None, form: str, store: str | None, config: str | None) -> None:
    """Try the store and each scraper, and say what is wrong and what to do. Nothing is published.

    With no PROVIDER, tries those that `catalog collect` would poll. A missing key is a fault only for a provider
    that is named, here or in the configuration.

    \b
      catalog doctor runpod --bundle runpod.zip
    """
    settings = load_settings(store, config)
    check_watches(settings)
    named = list(dict.fromkeys(map(provider_name, providers)))
    for name in named:
        entry_point(name)
    names = named or configured(settings)

    ready = choose(settings, names, insist=False).ready if settings.watches else []
    check_watched_names(Catalog(store, config=config, refresh=None, reports=False), settings, ready)
    target = Store.open(settings)
    of_store = examine_store(target, settings)
    usable = None if of_store.verdict == "unreachable" else target
    examined = in_parallel(lambda name: examine_provider(usable, settings, name, bundled=bool(bundle)), names)
    findings = [of_store, *_with_disagreements(examined, usable)]

    if form == "table":
        for line in _lines(findings):
            tell(line)
    else:
        print_records(form, [field.name for field in fields(Finding)], map(asdict, findings))
    if bundle:
        _bundle(bundle, settings, examined, findings)

    wanted = {*named, *settings.poll, *settings.providers}
    tried = [
        examination.finding
        for examination in examined
        if examination.poll or examination.finding.name in wanted or examination.finding.verdict != "no key"
    ]
    faults = [finding for finding in tried if finding.verdict != FINE]
    if of_store.verdict != FINE or (faults and len(faults) == len(tried) and not any(fault.offers for fault in faults)):
        raise SystemExit(1)
    raise SystemExit(PARTIAL if faults else 0)


def _with_disagreements(examined: Sequence[Examination], store: Store | None) -> list[Finding]:
    """Add a note where a reseller's price and the cloud's own disagree.

    Stored offers stand in for providers that were not polled.
    """
    offers = {
        examination.finding.name: (examination.poll.listings, examination.poll.rates)
        for examination in examined
        if examination.poll and examination.poll.parts
    }
    findings = {examination.finding.name: examination.finding for examination in examined}
    polled = set(offers)
    with suppress(StoreError):
        offers |= stored_offers(store, besides=polled) if store else {}
    for one, other, sentence in disagreements(offers):
        if name := next((name for name in (other, one) if name in polled), None):
            findings[name] = replace(findings[name], notes=(*findings[name].notes, sentence))
    return list(findings.values())


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield one line for each finding, whatever the terminal's width, so that the line can be searched and pasted."""
    margin = max(len(finding.name) for finding in findings) + 2
    for finding in findings:
        yield f"{finding.name:{margin}}{finding.verdict}: {finding.detail}"
        skipped = [f"skipped {count(number, 'record')}: {cause}" for cause, number in finding.skipped.items()]
        more = [f"skipped records for {len(skipped) - _SKIPS_SHOWN} more causes"] if skipped[_SKIPS_SHOWN:] else []
        unknown = [f"GPUs that our table lacks: {', '.join(finding.unknown_gpus)}"] if finding.unknown_gpus else []
        for line in (*filter(None, [finding.advice]), *skipped[:_SKIPS_SHOWN], *more, *unknown, *finding.notes):
            yield f"{'':{margin}}  {line}"


def _bundle(path: Path, settings: Settings, examined: Sequence[Examination], findings: Sequence[Finding]) -> None:
    recordings = {
        examination.finding.name: examination.recording
        for examination in examined
        if examination.recording and examination.recording.exchanges
    }
    # A failure that has passed may still have been kept by a scheduled poll.
    for name in {examination.finding.name for examination in examined} - recordings.keys():
        if (kept := kept_failure(settings, name)).is_file():
            try:
                recordings[name] = load_recording(kept, name)
            except CatalogError as error:
                say(f"Warning: {error}")
    write_bundle(path, settings, recordings, list(map(asdict, findings)))
    say(
        f"Wrote {path}, with "
        + (f"the replies of {', '.join(sorted(recordings))}." if recordings else "no failing reply.")
    )
