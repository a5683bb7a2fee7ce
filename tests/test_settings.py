import re
from datetime import timedelta

import pytest

from gpuhunt_catalog import UsageError
from gpuhunt_catalog.settings import Guards, load_settings
from tests.support.environment import ROOT

HOURLY = ROOT / "schedules/hourly.toml"


def test_option_beats_environment_beats_file_beats_default(tmp_path, monkeypatch):
    (config := tmp_path / "c.toml").write_text('store = "file"')
    assert load_settings().store.endswith("gpuhunt-catalog/store")
    monkeypatch.setenv("CATALOG_CONFIG", str(config))
    assert load_settings().store == "file"
    monkeypatch.setenv("CATALOG_STORE", "environment")
    assert load_settings().store == "environment"
    assert load_settings("option").store == "option"


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (config := tmp_path / "c.toml").write_bytes(b"\xef\xbb\xbf" + HOURLY.read_bytes().replace(b"\n", b"\r\n"))
    assert load_settings(config=config) == load_settings(config=HOURLY)


def test_the_shipped_file_shows_the_defaults_and_its_examples_are_valid(tmp_path):
    assert load_settings(config=HOURLY).guards == Guards()
    (config := tmp_path / "c.toml").write_text(re.sub(r"^# (?=\[|\w+ = )", "", HOURLY.read_text(), flags=re.M))
    settings = load_settings(config=config)
    assert (settings.poll, settings.rates, settings.timeout) == (["runpod", "aws"], {"EUR": 1.1}, timedelta(seconds=15))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('intervall = "1h"', 'unknown key "intervall"'),
        ('[providers.runpod]\nevery = "1h"', 'unknown key "providers.runpod.every"'),
        ('interval = "soon"', 'interval: "soon" is not a duration'),
        ("interval = 60", 'interval: "60" is not a duration'),
        ('interval = "0s"', "must be above 0"),
        ("[guards]\nloss_share = 50", "guards: a share must be from 0 to 1"),
        ("[rates]\nEUR = -1", "EUR = 1.08"),
        ("interval = ", "not valid TOML"),
        ("#" * (2 << 20), "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_configuration_names_its_key(tmp_path, text, message):
    (config := tmp_path / "c.toml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(message)):
        load_settings(config=config)


def test_a_file_copied_with_no_break_spaces_reads_the_same(tmp_path):
    (config := tmp_path / "c.toml").write_text(HOURLY.read_text().replace(" ", "\xa0"), "utf-8")
    assert load_settings(config=config) == load_settings(config=HOURLY)
    config.write_text(r'store = "my\u00a0store"')
    assert load_settings(config=config).store == "my\xa0store"
