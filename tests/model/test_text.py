"""Times, places and redaction."""

from datetime import UTC, datetime, timedelta

import pytest

from gpuhunt_catalog import UsageError
from gpuhunt_catalog.model.places import countries_in, country_code
from gpuhunt_catalog.model.redaction import redact, without_places
from gpuhunt_catalog.model.times import now, parse_duration, parse_time
from gpuhunt_catalog.model.words import money


@pytest.mark.parametrize("text", ["2026-08-05", "2026-08-05T00:00Z", "2026-08-05 02:00+02:00", "2026-08-05t00:00:00z"])
def test_a_time_without_an_offset_is_utc(text):
    assert parse_time(text) == datetime(2026, 8, 5, tzinfo=UTC)


def test_a_duration_as_a_time_counts_back_from_now():
    assert now() - timedelta(days=3) <= parse_time("3 days ago") <= now() - timedelta(days=3)


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("1.5 hours", 5400), ("2w", 1209600)])
def test_durations_take_units(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["6", "1 month", "-1h", "", "1h30"])
def test_a_duration_without_a_known_unit_is_refused(text):
    with pytest.raises(UsageError, match="is not a duration"):
        parse_duration(text)


def test_iceland_and_norway_are_in_europe_and_not_in_the_union():
    assert {"IS", "NO", "GB"} <= countries_in("Europe") - countries_in("EU")
    assert len(countries_in("eu")) == 27
    assert countries_in("eu") < countries_in("europe")


def test_countries_go_by_code_or_name_in_any_case():
    names = ("ro", "The Netherlands", "united-states", "UK", "Türkiye", "Atlantis")
    assert list(map(country_code, names)) == ["RO", "NL", "US", "GB", "TR", None]


def test_redaction_takes_keys_and_addresses_and_leaves_times_and_versions():
    text = "key=s3cr%2Fet-key ann@example.org 192.0.2.1 2001:db8::1 https://u:pw@host at 12:30:45 v12.8.1"
    assert redact(text, {"s3cr/et-key": "KEY"}) == "key=KEY REDACTED REDACTED REDACTED https://host at 12:30:45 v12.8.1"


def test_a_price_has_at_least_its_cents():
    assert list(map(money, (0.29999, 0.9996, 0.0625, 0.05001))) == ["$0.30", "$1.00", "$0.0625", "$0.05"]


@pytest.mark.parametrize("path", ["/home/me/a.csv", "file:/home/me/a.csv", "[/home/me/a.csv]", "C:\\Users\\me\\a.csv"])
def test_a_path_in_any_form_is_hidden_from_others(path):
    assert "a.csv" not in without_places(f"Cannot read {path} now.", "/store")
