"""Checking the configuration's watches, before one can fail to fire."""

from ..model.errors import UsageError, did_you_mean
from ..model.volumes import Volume
from ..settings import WATCH_KEYS, Settings
from .filters import OPTIONS, Question


def check_watches(settings: Settings) -> None:
    for name, watch in settings.watches.items():
        try:
            for key in sorted(watch.filters.keys() - OPTIONS.keys()):
                raise UsageError(f'No filter or key is called "{key}".{did_you_mean(key, [*OPTIONS, *WATCH_KEYS])}')
            # A volume is looked up where the watch runs, which may be another machine.
            Question(watch.filters | {"volume": None}, _no_volume)
        except UsageError as error:
            raise UsageError(f"The configuration's [watches.{name}]: {error}") from None


def _no_volume(name: str) -> Volume:
    raise UsageError("Give `volume` for the whole watch, and not under any_of.")
