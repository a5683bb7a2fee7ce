"""This module parses a question, loads the providers that it needs, and applies the policy and the reports."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from ...model.errors import UsageError
from ...model.providers import provider_name
from ...model.times import now, parse_duration, parse_time, to_ms
from ...query.conditions import Condition
from ...query.filters import MARKETS, MovingFilters, Question, given_names
from ...settings import Settings
from ...store.blobs.deadline import deadline
from ...store.reports import LaunchReport, Reports
from ...store.store import Store
from .answers import ProviderResult, asked_live, check_provider, in_the_past, load
from .frame import Frame, Frames, View
from .loader import Loaded, Loader
from .points import Point, resolve
from .reported import with_reports
from .results import Sources

if TYPE_CHECKING:
    from ...model.volumes import Volume

PRICED = Condition(
    "leaving out offers with no price",
    lambda view: ~view.columns.is_null("native_price"),
    note="They come from a history of stock alone, which `catalog availability` reads.",
    essential=True,
)


class Reader:
    """This holds the state of a `Catalog`, and the steps that all of its questions share."""

    def _open(
        self,
        settings: Settings,
        store: Store,
        reports: Reports,
        *,
        offline: bool = False,
        pin: Mapping[str, str] | None = None,
        refresh: str | float | timedelta | None = None,
    ) -> None:
        self._settings, self._offline = settings, offline
        self._policy = None
        if settings.policy:
            from ...query.policy import Policy

            self._policy = Policy(settings.policy)
        self._price_rules = settings.price_rules()
        self._has_unchecked_names = bool(self._price_rules or self._policy) and pin is None
        self._frames, self._hides_own_lists = Frames(self._price_rules), False
        self._loader = Loader(
            store,
            settings.timeout.total_seconds(),
            pin=None if pin is None else {provider_name(name): str(version) for name, version in pin.items()},
            refresh=parse_duration(refresh).total_seconds() if refresh and not offline else None,
        )
        self._reports, self._heeds_reports = reports, True
        self._back_test_reports: Sequence[LaunchReport] = ()

    def _check_present(self, at: Point | None) -> None:
        if at is not None or self._loader.pin is not None or self._offline:
            raise UsageError("--live and --wait are about the present, and do not go with --at, --pin or --offline.")

    def _check_configured_names(self) -> None:
        """Refuse a misspelt provider in the configuration's prices or policy."""
        if self._policy:
            from ...scrape.registry import provider_names

            self._policy.check_exclusions({*self._loader.names(), *provider_names()})
        for name in {provider_name(rule.provider) for rule in self._price_rules} - set(self._loader.names()):
            try:
                check_provider(self._loader, name)
            except UsageError as error:
                raise UsageError(f"The configuration has a discount or a price for {name}. {error}") from None
        self._has_unchecked_names = False

    def _load(self, question: Question, *, needed: bool = True) -> list[Loaded]:
        providers = load(self._loader, question.providers, question.kinds, needed=needed)
        if self._hides_own_lists and question.providers is None:
            return [loaded for loaded in providers if not (loaded.published and loaded.published.snapshot.own)]
        return providers

    def _view_and_sources(
        self, question: Question, at: Point | None, live: bool, as_of: datetime | None = None
    ) -> tuple[View, Sources]:
        with deadline(self._loader.timeout):
            providers = self._load(question, needed=not live)
            if self._has_unchecked_names:
                self._check_configured_names()
            point = None if at is None else resolve(at, self._loader, providers)
            if point is None:
                results = [ProviderResult.of(loaded, question.kinds) for loaded in providers]
            else:
                results = in_the_past(self._loader, providers, point)
        if live:
            results = asked_live(self._settings, question, results)
        moment = min(point, now()) if isinstance(point, datetime) else now()
        moment = parse_time(as_of) if as_of else moment
        view = self._view(results, question, moment, once=live, past=at is not None)
        return view, lambda: {result.provider: result.source(moment) for result in results}

    def _view(
        self,
        results: list[ProviderResult],
        question: Question,
        moment: datetime,
        *,
        once: bool = False,
        past: bool = False,
    ) -> View:
        """Join the providers' offers into one view. With `once` or `past`, the joined columns are not cached."""
        snapshots = tuple(result.snapshot for result in results if result.snapshot)
        frame = (
            Frame(snapshots, question.kinds, self._price_rules)
            if once or past
            else self._frames.of(snapshots, question.kinds)
        )
        # A name is checked only if every provider was read, because an unread provider might know it.
        if snapshots and all(result.snapshot or result.unpublished for result in results):
            question.check_names(frame.gpus, frame.regions)
        reports = self._reports.all() if self._heeds_reports else ()
        view = View(with_reports(frame, [*reports, *self._back_test_reports], moment, past=past), moment)
        if self._heeds_reports and self._reports.error:
            view.notes.append(f"The latest reports of failed launches could not be read. {self._reports.error}")
        if past and any(to_ms(moment) < report.at for report in reports):
            view.notes.append("Reports made after that time do not apply. In a back-test, give `at` to `report` too.")
        question.check(view)
        return view

    def _present(self, question: Question) -> tuple[list[Loaded], View]:
        providers = self._load(question)
        return providers, self._view(
            [ProviderResult.of(loaded, question.kinds) for loaded in providers], question, now()
        )

    def _question(
        self, filters: Mapping[str, Any], *, job: bool = False, advice: bool = False, past: bool = False, nodes: int = 1
    ) -> Question:
        """Parse the filters, and bind the question to the policy."""
        if advice and self._policy and self._policy.spot_only and not MARKETS & given_names(filters):
            filters = {**filters, "spot": True}
        question = Question(filters, self._volume, job=job, advice=advice, nodes=nodes)
        if not past:
            question.conditions.append(PRICED)
        if self._policy:
            self._policy.bind(question, past=past)
        return question

    @property
    def _policy_limits(self) -> MovingFilters:
        """Return the policy's filters on stock, and on the team's own prices."""
        return self._policy.moving if self._policy else MovingFilters()

    def _volume(self, name: str) -> "Volume":
        from ...store.volumes import Registry

        return Registry(self._settings.volumes_path()).get(name)
