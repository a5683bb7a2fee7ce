"""The machine types that a poll knows: the table's, and those that EC2 has described since."""

import hashlib
import json
import threading
from collections.abc import Iterable
from datetime import datetime, timedelta

from pydantic import ValidationError

from gpuhunt_catalog.scrape import Listing, Scrape, ScrapeError, some

from . import ec2
from .machines import Description, Machine, bundled

ASK_EVERY = timedelta(days=1)
# Still in the price feeds, though no region describes or offers them (December 2026).
WITHDRAWN = ("a1.", "dl1.", "f1.", "g3.", "g3s.", "g4ad.", "i3.metal", "p2.", "p3.")


class KnownTypes:
    """Keeps in the scraper's state what EC2 described, and when it was last asked."""

    def __init__(self, scrape: Scrape) -> None:
        self._scrape = scrape
        self._table = bundled()
        state = scrape.state
        self._learned = state["learned"] = {
            name: facts for name, facts in state.get("learned", {}).items() if name not in self._table
        }
        self._met: set[str] = set()
        asked_at = state.get("asked_at")
        self._may_ask = not scrape.offline and (
            not asked_at or abs(scrape.at - datetime.fromisoformat(asked_at)) >= ASK_EVERY
        )
        self._asked: dict[str, set[str]] = {}
        self._failures: dict[str, str] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Listing | None:
        if name in self._learned:
            return Machine.model_validate(self._learned[name]).listing()
        return self._table.get(name)

    def is_withdrawn(self, name: str) -> bool:
        return name.startswith(WITHDRAWN) and name not in self._table

    @property
    def version(self) -> str:
        """Moves when a type is learned, since the same prices then give more rows."""
        with self._lock:
            return hashlib.sha256(json.dumps(self._learned, sort_keys=True).encode()).hexdigest()[:8]

    def meet(self, region: str, names: Iterable[str]) -> list[str]:
        """Ask the region about those of its types that are new, if that is allowed. Gives the ones still unknown."""
        with self._lock:
            new = self._unknown(names)
            if self._may_ask and (unasked := set(new) - self._asked.setdefault(region, set())):
                self._asked[region] |= unasked
                self._ask(region, sorted(unasked))
            self._met.update(new)
            return self._unknown(new)

    def report(self) -> None:
        for cause in sorted(set(self._failures.values())):
            regions = sorted(region for region in self._failures if self._failures[region] == cause)
            self._scrape.note(f"could not ask EC2 about new machine types in {some(regions, 5)}: {cause}")
        if lacking := self._unknown(self._met):
            self._scrape.note(
                f"no facts about {some(lacking, 5)}. AWS keys add them within a day, "
                "and `python -m gpuhunt_providers.aws.update_table` at once"
            )

    def _unknown(self, names: Iterable[str]) -> list[str]:
        return sorted({name for name in names if not self.get(name) and not self.is_withdrawn(name)})

    def _ask(self, region: str, names: list[str]) -> None:
        try:
            if not (ec2.has_keys(self._scrape) and self._scrape.has_spare_time):
                return
            for entry in ec2.describe(self._scrape, region, names):
                if entry.get("InstanceType") in names and (machine := _machine(entry)):
                    self._learned[machine.name] = machine.model_dump(exclude_defaults=True)
        except ec2.UnusableKeysError as error:
            # Nothing was sent, so keys that are put right need not wait a day.
            self._failures[region] = str(error)
            self._may_ask = False
            return
        except ScrapeError as error:  # The deadline has passed.
            self._failures[region] = str(error)
            self._may_ask = False
        except Exception as error:  # boto3's errors have no common base.
            # Only the code or the kind: AWS's messages name the account.
            reply = getattr(error, "response", None) or {}
            self._failures[region] = reply.get("Error", {}).get("Code") or type(error).__name__
        self._scrape.state["asked_at"] = self._scrape.at.isoformat()


def _machine(entry: object) -> Machine | None:
    try:
        return Description.model_validate(entry).machine()
    except ValidationError:
        return None  # It stays among the types that are reported as lacking.
