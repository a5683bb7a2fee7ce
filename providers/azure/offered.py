"""Where a GPU size can be launched. Azure prices many in regions where a launch fails with SkuNotAvailable."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path

from gpuhunt_catalog.scrape import NOT_OFFERED

TABLE = Path(__file__).with_name("offered.toml")
SIZE_PREFIX = "Standard_"  # Left out in the table.
# In July 2026, 18 pairs of a size and a region came in 12 days. At that pace, half a year brings about as many as
# the 300 that are flagged.
TRUSTED_FOR = timedelta(days=180)


@dataclass(frozen=True)
class Survey:
    """What Resource SKUs listed on one day."""

    day: date
    checked: frozenset[str]  # Regions.
    regions_by_size: Mapping[str, frozenset[str]]

    def rules_out(self, size: str, region: str) -> bool:
        """False for a size or a region that was not checked."""
        return region in self.checked and size in self.regions_by_size and region not in self.regions_by_size[size]

    def warning(self, today: date) -> str | None:
        if today - self.day <= TRUSTED_FOR:
            return None
        return (
            f"the flag {NOT_OFFERED} rests on a list of {self.day}, which is too old to trust. To renew it: "
            "az vm list-skus --all --output json | python -m gpuhunt_providers.azure.update_offered -"
        )


@cache
def read_survey(path: Path = TABLE) -> Survey:
    table = tomllib.loads(path.read_text("utf-8"))
    regions_by_size = {
        SIZE_PREFIX + size: frozenset(group["regions"].split())
        for group in table["offered"]
        for size in group["sizes"].split()
    }
    return Survey(table["day"], frozenset(table["checked"].split()), regions_by_size)
