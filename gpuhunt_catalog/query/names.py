"""This module holds the filters that take names, such as those of places, clouds and instance types."""

import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import translate
from typing import Any, get_args

from ..model.errors import UnknownNameError, UsageError, did_you_mean
from ..model.gpu_table import FAMILIES
from ..model.listing import Continent
from ..model.places import COUNTRY_NAMES, GROUPS, countries_in
from ..model.providers import cloud_key
from .columns import Columns, Mask
from .conditions import Condition, Filterable, any_of, gpus
from .gpu_spec import parse_gpu_spec
from .values import words

# Countries' codes that people also write for a part of the world.
_ALSO_SHORT_FOR = {"na": "north-america", "sa": "south-america", "af": "africa", "me": "middle-east"}


def is_glob(name: str) -> bool:
    """Return whether a name has a wildcard."""
    return any(sign in name for sign in "*?[")


def _fits(names: Sequence[str]) -> Callable[[str], object]:
    """Return whether a lower-case text is one of the names, or matches a name that is a glob."""
    plain = {name.lower() for name in names}
    globs = re.compile("|".join(translate(name) for name in plain if is_glob(name)))
    return (lambda text: text in plain or globs.match(text)) if globs.pattern else plain.__contains__


def _countries(places: Sequence[str]) -> frozenset[str]:
    return frozenset[str]().union(*(countries_in(place) for place in places if not is_glob(place)))


def _located_in(places: Sequence[str]) -> Callable[[Columns], Mask]:
    countries, fits = _countries(places), _fits(places)
    continents = {name for name in get_args(Continent) if GROUPS[name] <= countries}

    def test(columns: Columns) -> Mask:
        masks = [columns.text(column).lowered.where(fits) for column in ("region", "zone")]
        wider = {"country": countries, "continent": continents}
        masks += [columns.text(column).among(names) for column, names in wider.items() if names]
        return any_of(masks, columns)

    return test


def _readings(places: Sequence[str]) -> list[str]:
    return [
        f'"{place}" was read as {COUNTRY_NAMES[place.upper()]}. For more than that, write {meant}.'
        for place in places
        if (meant := _ALSO_SHORT_FOR.get(place.lower()))
    ]


def region(value: Any, label: str) -> list[Condition]:
    """Keep the offers in these regions, zones, countries or continents."""
    places = words(value, "region")
    located = _located_in(places)
    needs = ("country", "country") if _countries(places) else ("region", "region")
    return [Condition(label, lambda view: located(view.columns), needs, remarks=lambda view: _readings(places))]


def check_places(value: Any, in_catalog: Collection[str]) -> None:
    """Raise if a place is neither known nor in the catalog."""
    for place in words(value, "region"):
        if countries_in(place) or is_glob(place) or place in in_catalog:
            continue
        if place.lower() not in map(str.lower, in_catalog):
            hint = did_you_mean(
                place, [*(name.replace(",", "?") for name in in_catalog), *GROUPS, *COUNTRY_NAMES.values()]
            )
            raise UnknownNameError(
                f'No country, continent or region in the catalog is called "{place}".'
                + (hint or " `catalog regions` lists the regions."),
                "region",
                place,
            )


def _called(columns: Columns, column: str, cloud: str) -> Mask:
    key = cloud_key(cloud)
    return columns.text(column).where(lambda seller: cloud_key(seller) == key)


def of_cloud(columns: Columns, cloud: str) -> Mask:
    """Return the offers that run on a cloud, whether the cloud or a reseller sells them."""
    return _called(columns, "cloud", cloud) | (_called(columns, "provider", cloud) & columns.text("cloud").is_null())


def _clouds(columns: Columns) -> list[str]:
    return [*columns.text("provider").values[:-1], *columns.text("cloud").values[:-1]]


def cloud(value: Any, label: str) -> list[Condition]:
    """Keep the offers on these clouds' machines, including resellers' offers."""
    names = words(value, "cloud")

    def test(view: Filterable) -> Mask:
        return any_of((of_cloud(view.columns, name) for name in names), view.columns)

    def remarks(view: Filterable) -> list[str]:
        return [
            f'No offer here runs on a cloud called "{name}".{did_you_mean(name, _clouds(view.columns))}'
            for name in names
            if not of_cloud(view.columns, name).any()
        ]

    return [Condition(label, test, remarks=remarks)]


def instance(value: Any, label: str) -> list[Condition]:
    """Keep the offers whose instance name matches one of these names or globs."""
    names = words(value, "instance name")
    fits = _fits(names)

    def remarks(view: Filterable) -> list[str]:
        column = view.columns.text("instance_name")
        return [
            f'No instance here is called "{name}".' + ("" if is_glob(name) else did_you_mean(name, column.values[:-1]))
            for name in names
            if not column.lowered.where(_fits([name])).any()
        ]

    return [Condition(label, lambda view: view.columns.text("instance_name").lowered.where(fits), remarks=remarks)]


def _as_gpus(name: str, label: str) -> list[Condition]:
    """Read a name as `--gpu` would, if the name is that of a known model."""
    try:
        choices = parse_gpu_spec(name)
    except UsageError:
        return []
    return gpus(choices, label) if all(choice.name in FAMILIES for choice in choices) else []


def exclude(value: Any, label: str) -> list[Condition]:
    """Leave out the offers that any of these names stands for."""
    names = words(value, "name to exclude")

    def called(name: str) -> Callable[[Filterable], Mask]:
        located, fits = _located_in([name]), _fits([name])
        model = _as_gpus(name, label)

        def test(view: Filterable) -> Mask:
            columns = view.columns
            masks = [located(columns), _called(columns, "provider", name), _called(columns, "cloud", name)]
            masks += [columns.text(column).lowered.where(fits) for column in ("id", "instance_name", "tier")]
            if model:
                masks.append(~any_of((~condition.test(view) for condition in model), columns))
            return any_of(masks, columns)

        return test

    tests = {name: called(name) for name in names}

    def remarks(view: Filterable) -> list[str]:
        columns = view.columns
        said = [
            f"--exclude {name} leaves out nothing here.{did_you_mean(name, _clouds(columns))}"
            for name, test in tests.items()
            if not test(view).any()
        ]
        if _countries(names) and columns.text("country").is_null().any():
            said.append("--exclude keeps the offers whose country is unknown. --region takes only known ones.")
        return [*_readings(names), *said]

    return [
        Condition(label, lambda view: ~any_of((test(view) for test in tests.values()), view.columns), remarks=remarks)
    ]
