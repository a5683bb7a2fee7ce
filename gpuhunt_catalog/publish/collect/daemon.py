"""This module repeats jobs at their intervals, on APScheduler, until it is told to stop."""

import logging
import random
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from apscheduler.events import EVENT_JOB_MAX_INSTANCES, JobSubmissionEvent
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from ...model.times import now
from ...threads import start, wait_for

_CLOCK_CHECK_SECONDS = 1.0

_log = logging.getLogger(__name__)
logging.getLogger("apscheduler").addHandler(logging.NullHandler())  # The daemon reports troubles in its own words.


@dataclass(frozen=True)
class RepeatedJob:
    """This is work that the daemon repeats at an interval."""

    name: str
    work: Callable[[], object]
    interval: timedelta
    overrun: str | None = None  # This is reported when a run is left out because the last one is still going.


class EveryInterval(BaseTrigger):  # type: ignore[misc]
    """This trigger fires at whole intervals from a start, each time after a small random delay.

    With APScheduler's own interval trigger the delays add up, and hourly polls would miss an hour every few days.
    """

    def __init__(self, began: datetime, interval: timedelta, jitter: timedelta) -> None:
        self._began, self.interval, self._jitter = began, interval, min(jitter, interval / 4)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        """Return the start of the next interval, with its delay."""
        return now + self.interval - (now - self._began) % self.interval + self._jitter * random.random()


def run_jobs(
    jobs: Sequence[RepeatedJob],
    stop: threading.Event,
    *,
    jitter: timedelta,
    grace: float,
    on_trouble: Callable[[str, str], None],
) -> bool:
    """Run each job at once and then at its interval. Return whether all ended within `grace` seconds of the stop.

    A job never runs twice at a time, and the runs that it missed merge into one.
    """

    def run(job: RepeatedJob) -> None:
        try:
            job.work()
        except Exception as error:
            _log.debug("%s failed", job.name, exc_info=True)
            on_trouble(job.name, str(error))
        # Each thread's allocator would otherwise keep the most that any job on that thread has ever needed.
        pa.default_memory_pool().release_unused()

    def report_overrun(event: JobSubmissionEvent) -> None:
        job = jobs[int(event.job_id)]
        if job.overrun:
            on_trouble(job.name, job.overrun)

    scheduler = BackgroundScheduler(
        timezone=UTC,
        executors={"default": ThreadPoolExecutor(len(jobs))},
        job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
    )
    scheduler.add_listener(report_overrun, EVENT_JOB_MAX_INSTANCES)
    for number, job in enumerate(jobs):
        scheduler.add_job(run, EveryInterval(now(), job.interval, jitter), [job], id=str(number), next_run_time=now())
    scheduler.start()
    while not wait_for(stop, _CLOCK_CHECK_SECONDS):
        _follow_the_clock(scheduler)
    return not wait([start(scheduler.shutdown)], grace).not_done


def _follow_the_clock(scheduler: BackgroundScheduler) -> None:
    """Wake the scheduler when the wall clock is set, because APScheduler does not notice that while it sleeps."""
    for job in scheduler.get_jobs():
        if job.next_run_time - now() > 1.25 * job.trigger.interval:  # The clock was set back.
            job.reschedule(job.trigger)
    scheduler.wakeup()
