"""This module counts the offers on which a launch has failed as sold out."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import get_args

import numpy as np

from ...model.errors import UsageError
from ...model.offer import Offer
from ...model.providers import cloud_key
from ...model.times import CLOCK_SKEW, HOUR_MS, parse_duration, to_ms
from ...query.columns import Mask
from ...query.names import of_cloud
from ...store.reports import LaunchReport, Scope
from .frame import Frame

_LONGEST = timedelta(days=366)


def new_report(offer: Offer, at: datetime, scope: Scope, duration: str | float | timedelta | None) -> LaunchReport:
    """Return the report of a failed launch.

    A report on a region or a cloud lasts an hour by default, because no poll can tell when a quota is back.
    """
    if scope not in get_args(Scope):
        raise UsageError(f'The scope of a report must be offer, region or cloud, not "{scope}".')
    if duration is None and scope != "offer":
        duration = "1h"
    length = None if duration is None else parse_duration(duration)
    if length is not None and not timedelta(0) < length <= _LONGEST:
        raise UsageError("The duration of a report must be above 0 and at most a year.")
    until = to_ms(at + length) if length else None
    return LaunchReport(offer.id, to_ms(at), scope, cloud_key(offer.cloud or offer.provider), offer.region, until)


def with_reports(frame: Frame, reports: Sequence[LaunchReport], now: datetime, *, past: bool) -> Frame:
    """Return the frame with the reported offers marked as sold out.

    Only the reports that are in force at `now` count.
    """
    moment = to_ms(now)
    latest = moment if past else to_ms(now + CLOCK_SKEW)  # Another replica's clock may be ahead.
    current = tuple(
        (report, moment - report.at < HOUR_MS) for report in reports if report.at <= latest and moment < report.ends_by
    )
    if not current:
        return frame
    held = frame.last_reported
    if held is None or held[0] != current:
        scopes = np.zeros(len(frame.columns), np.int8)
        for report, under_an_hour_old in current:
            scopes[_covered(frame, report, under_an_hour_old)] = get_args(Scope).index(report.scope) + 1
        rows = np.flatnonzero(scopes)
        names = [get_args(Scope)[number - 1] for number in scopes[rows].tolist()]
        held = frame.last_reported = current, frame.with_sold_out(rows, names) if names else None
    return held[1] or frame


def _covered(frame: Frame, report: LaunchReport, under_an_hour_old: bool) -> Mask:
    columns = frame.columns
    if report.scope == "offer":
        covered = columns.text("id").among({report.id})
    else:
        covered = of_cloud(columns, report.cloud or "")
    if report.scope == "region":
        covered &= columns.text("region").among({report.region}) if report.region else columns.text("region").is_null()
    if report.until:
        return covered
    # A newer poll ends the report, if that poll tells stock. Nobody polls an import, so there an hour ends it too.
    imported = np.array([snapshot.imported for snapshot in frame.snapshots])[columns.table_of_row]
    unanswered = (columns.number("checked_at") <= report.at) & (under_an_hour_old | ~imported)
    return covered & np.where(columns.is_null("stock_known"), under_an_hour_old, unanswered)
