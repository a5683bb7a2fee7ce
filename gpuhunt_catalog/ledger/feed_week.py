"""This module tracks the hours in which an offer was sold out but had no row to record that.

The stored `week` begins at an offer's first sighting, and pauses while the offer is retired. Judged by that alone, the
scarcest offers would look the most reliable.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from ..model.schema import WEEK_HOURS
from ..model.times import HOUR_MS, to_ms
from ..model.versions import FeedReport, FeedWeek, PollRecord

_WHOLE_WEEK = (1 << WEEK_HOURS) - 1


def advanced(week: FeedWeek, hours: int, report: FeedReport) -> FeedWeek:
    """Move a summary of stock feeds forward by some hours, and record a new poll's report as the latest hour."""

    def moved(masks: Mapping[str, str], marked: Collection[str]) -> dict[str, str]:
        bits = {name: int(mask, 16) << min(hours, WEEK_HOURS) & _WHOLE_WEEK for name, mask in masks.items()}
        bits |= {name: bits.get(name, 0) | 1 for name in marked}
        return {name: f"{mask:x}" for name, mask in sorted(bits.items()) if mask}

    return FeedWeek(
        moved(week.parts, report.parts), moved(week.skipped, report.skipped), moved(week.returned, report.returned)
    )


def hour_of(poll: PollRecord) -> int:
    """Return the clock hour of a poll, counted from the epoch."""
    return to_ms(poll.observed_at) // HOUR_MS


def week_of(newest_first: Iterable[PollRecord], feeds: Collection[str]) -> FeedWeek:
    """Rebuild the summary of the last week's stock feeds from poll records.

    The records of release 0.1.0 do not say which parts were stock feeds, so `feeds` names those parts.
    """
    bits: tuple[dict[str, int], ...] = {}, {}, {}
    end = None
    for poll in newest_first:
        end = hour_of(poll) if end is None else end
        if (ago := end - hour_of(poll)) >= WEEK_HOURS:
            break
        report = poll.feeds or FeedReport(tuple(part for part in poll.parts if part in feeds))
        for masks, names in zip(bits, (report.parts, report.skipped, report.returned), strict=True):
            for name in names:
                masks[name] = masks.get(name, 0) | 1 << ago
    return FeedWeek(*({name: f"{mask:x}" for name, mask in sorted(masks.items())} for masks in bits))


def unlisted_hours(week: FeedWeek, part: str, name: str, offer_id: str, first_seen_ago: int) -> int:
    """Return the hours in which an offer was sold out without having a row, as one bit for each hour.

    Those are the hours in which its stock feed was complete, before the offer first appeared or came back.
    """
    complete = int(week.parts.get(part, "0"), 16) & ~int(week.skipped.get(name, "0"), 16)
    # An offer is retired for longer than a week before it can return a second time.
    listed = int(week.returned[offer_id], 16).bit_length() if offer_id in week.returned else first_seen_ago + 1
    listed = min(max(listed, 0), WEEK_HOURS)
    return complete >> listed << listed


@lru_cache(maxsize=4096)
def with_sold_out(marks: str, hours: int) -> str:
    """Return a week's letters, with `n` (sold out) for each unobserved hour whose bit is set in `hours`."""
    bits = f"{hours & _WHOLE_WEEK:0{WEEK_HOURS}b}"
    return "".join("n" if bit == "1" and mark == "." else mark for mark, bit in zip(marks, bits, strict=True))
