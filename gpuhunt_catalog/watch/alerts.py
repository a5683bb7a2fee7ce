"""What has befallen each provider since the operator was last told."""

import re
from collections.abc import Sequence
from datetime import datetime

from ..catalog.health import Health
from ..model.times import spoken
from .outbox import Message, State
from .text import plain


def alert_of(healths: Sequence[Health], seen: State, now: datetime, options: str) -> Message | None:
    """`seen` holds each provider's troubles at the last look. It is brought up to date."""
    events = []
    for health in healths:
        before, troubles = seen.pop(health.provider, []), _troubles(health, now)
        begun = {event: detail for event, detail in troubles.items() if event not in before}
        if before and not troubles:
            begun["recovered"] = "its polls are published again"
        events += [{"provider": health.provider, "event": event, "detail": detail} for event, detail in begun.items()]
        # One that cannot be read may still have what it had.
        if lasting := sorted({*troubles, *(before if health.unreadable else ())}):
            seen[health.provider] = lasting
    if not events:
        return None
    lines = [f"{each['provider']} {_VERBS[each['event']]}: {each['detail']}" for each in events]
    if troubled := dict.fromkeys(each["provider"] for each in events if each["event"] != "recovered"):
        lines.append(f"For the way out: catalog doctor {' '.join(troubled)}{options}")
    return {"alert": "providers", "events": events, "text": "\n".join(["gpuhunt-catalog: news of providers", *lines])}


_VERBS = {
    "stale": "is stale",
    "failing": "is failing",
    "held": "is held",
    "unreadable": "cannot be read",
    "recovered": "has recovered",
}


def _troubles(health: Health, now: datetime) -> dict[str, str]:
    if health.unreadable:
        return {"unreadable": "its files in the store are damaged, or out of reach"}
    # Without any command in it, which would lack the store.
    cause, troubles = plain(re.split(r"[.;] [^.;`]*`", health.error or "")[0], 160), {}
    because = f"; {cause}" if cause else ""
    # Nobody polls an imported list.
    if health.stale and health.checked_at and not health.imported:
        troubles["stale"] = f"last checked {spoken(now - health.checked_at)} ago{because}"
    elif health.parts_stale and health.failing_since:
        troubles["failing"] = f"some of its parts were last checked {spoken(now - health.failing_since)} ago{because}"
    elif health.error and not health.version and not health.held:
        troubles["failing"] = f"no poll has been published yet{because}"
    if health.held:
        troubles["held"] = cause or "a guard holds its polls"
    return troubles
