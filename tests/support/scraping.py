"""Running a real scraper against a function that stands in for its API."""

from dataclasses import dataclass
from datetime import UTC, datetime

import httpx
import pyarrow as pa

from gpuhunt_catalog.model.versions import PartCheck
from gpuhunt_catalog.scrape.parts import Memory
from gpuhunt_catalog.scrape.registry import entry_point, load_provider, provider_names
from gpuhunt_catalog.scrape.run import Origin, Scraped, run_scraper
from gpuhunt_catalog.settings import ProviderSettings, Settings

AT = datetime(2026, 12, 1, 12, tzinfo=UTC)
# Without those of other packages, such as examples/acme, that may be installed.
OURS = [name for name in provider_names() if entry_point(name).module.startswith("gpuhunt_providers.")]


@dataclass
class Run:
    scraped: Scraped
    requests: list

    @property
    def poll(self):
        return self.scraped.poll

    def rows(self, **where):
        """The poll's rows, with the columns of docs/format.md."""
        return [row for row in self.poll.listings.to_pylist() if where.items() <= row.items()]

    def one(self, **where):
        [row] = self.rows(**where)
        return row

    def memory(self):
        """What the store would hand the next poll."""
        listings = self.poll.listings
        return Memory(
            listings.append_column("retired", pa.repeat(False, len(listings))),
            {name: PartCheck(self.poll.observed_at, part.stamp) for name, part in self.poll.parts.items()},
            self.scraped.state,
        )


def scrape(name, answer, *, keys=None, at=AT, after=None, options=None, rates=None, memory=None, **more):
    """`answer` maps an httpx.Request to an httpx.Response. `after` is an earlier Run, to be remembered."""
    requests = []

    def handle(request):
        requests.append(request)
        return answer(request)

    scraped = run_scraper(
        name,
        load_provider(name),
        at,
        settings=Settings(rates=rates or {}, providers={name: ProviderSettings(options=options or {})}),
        memory=after.memory() if after else memory,
        origin=Origin(httpx.MockTransport(handle), keys or {}),
        **more,
    )
    return Run(scraped, requests)


def values(row, *names):
    return tuple(row[name] for name in names)
