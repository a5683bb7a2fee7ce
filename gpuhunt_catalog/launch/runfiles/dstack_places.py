"""This module turns a dstack configuration's backends and regions into filters."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...model.errors import UsageError
from ...model.places import COUNTRY_NAMES, OCI_REGIONS, country_code
from ...model.providers import provider_name
from .run_file import Reading
from .yaml_file import texts

# No catalog covers these backends of dstack.
_OWN_HARDWARE = ("kubernetes", "remote", "slurm", "dstack", "amddevcloud", "crusoe", "cudo", "tensordock")
# For these backends, dstack names a place such as `jp-japan`, and our offers have only the country.
_BY_COUNTRY = ("vastai", "lium")


def read_place(
    reading: Reading, document: Mapping[Any, Any], data_center: str | None, on_runpod: bool
) -> dict[str, Any]:
    """Return the filters for a configuration's backends and regions."""
    filters: dict[str, Any] = {}
    with reading.key("backends"):
        named = [provider_name(name) for name in texts(document.get("backends"))]
        backends = [name for name in named if name not in _OWN_HARDWARE]
        if backends != named:
            reading.note(f"no scraper covers {', '.join(sorted({*named} - {*backends}))}.")
        if data_center or on_runpod:
            if named and "runpod" not in named:
                raise UsageError("runpod is not among them, and only it has data_center_id and its other ids.")
            named = backends = ["runpod"]
        reading.put(filters, "provider", backends if named else None)
    with reading.key("regions"):
        regions = texts(document.get("regions"))
        if data_center and regions and data_center.lower() not in map(str.lower, regions):
            raise UsageError(f"data_center_id is {data_center}, which is not among them. Leave out one of the two.")
        places = _places(reading, [data_center] if data_center else regions, backends)
        if len(places) == 1 and places[0].get("provider", backends) == backends:
            reading.put(filters, "region", places[0].get("region"))
        elif places:
            reading.put(filters, "any_of", places)
    return filters


def _places(reading: Reading, regions: Sequence[str], backends: Sequence[str]) -> list[dict[str, Any]]:
    """Return alternative sets of filters for dstack's regions, some of which our offers know only as countries."""

    def allowed(*providers: str) -> list[str]:
        return [name for name in backends or providers if name in providers]

    plain, countries, places = [], [], list[dict[str, Any]]()
    for region in regions:
        code, _, place = region.partition("-")
        if region.lower() in OCI_REGIONS and allowed("oci"):
            reading.note("Oracle's price list names no region, so its offers stand for all of its regions.")
            places.append({"provider": ["oci"]})
        elif region.lower() == "us-michigan-1" and allowed("hotaisle"):
            places.append({"provider": ["hotaisle"]})
        elif re.fullmatch("[a-z]{2}-[^-]*", region) and (country := country_code(code)) and allowed(*_BY_COUNTRY):
            if country_code(place) != country:
                reading.note(f"on Vast.ai and Lium, {region} is read as all of {COUNTRY_NAMES[country]}.")
            countries.append(country)
            if set(backends) - set(_BY_COUNTRY) or not backends:  # It may be another cloud's own, as it-fr2 is.
                plain.append(region)
        else:
            plain.append(region)
    if countries:
        places.append({"provider": allowed(*_BY_COUNTRY), "region": countries})
    if plain:
        places.append({"region": plain})
    return [place for index, place in enumerate(places) if place not in places[:index]]
