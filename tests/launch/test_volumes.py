import subprocess

import pytest

from tests.support.programs import CATALOG, catalog, catalog_json
from tests.support.runpod import KEY


def register(name, *more, status=0):
    return catalog("volume", "register", "--name", name, "--backend", "runpod", *more, status=status).stderr


@pytest.mark.parametrize(
    ("volume", "names"), [("my-volume", "ro ro8"), ("my-volume,north", "no8 ro ro8"), ("disk", "large spot")]
)
def test_only_offers_that_can_mount_it(found, volume, names):
    assert found("--volume", volume) == names


def test_with_none_in_stock_it_says_so_and_offers_no_other_region(fleet):
    for more in ([], ["--in-stock"], ["--format", "json"]):
        said = catalog("query", "--volume", "my-volume", "--gpu", "H100:8", *more).output
        assert "$24.00/h, sold out, 50% chance now, in stock 0 of 0 h this week" in said
        assert "EUR-NO-1" not in said


@pytest.mark.parametrize(
    ("second", "message"),
    [("north", "my-volume is in runpod EU-RO-1 and north is in runpod EUR-NO-1"), ("twin", "only one network volume")],
)
def test_volumes_that_cannot_go_together_are_an_error(fleet, second, message):
    register("twin", "--region", "EU-RO-1")
    assert message in catalog("query", "--volume", "my-volume", "--volume", second, status=2).stderr


def test_register_list_and_remove(fleet):
    assert "knows of no volume support in runpod EU-SE-1" in register("cold", "--region", "EU-SE-1")
    assert "Add --replace" in register("cold", "--region", "EU-RO-1", status=2)
    assert "Warning" not in register("cold", "--region", "EU-RO-1", "--replace")
    assert "Commas separate alternatives" in register("a,b", "--region", "EU-RO-1", status=2)
    catalog("volume", "remove", "cold")
    assert [row["name"] for row in catalog_json("volume", "list")] == ["disk", "my-volume", "north"]
    assert "Did you mean my-volume?" in catalog("query", "--volume", "my-volme", status=1).stderr


def test_with_a_key_the_region_is_looked_up(runpod, monkeypatch):
    runpod.volumes["abc"] = "US-CA-2"
    assert "or --volume-id with RUNPOD_API_KEY set" in register("v", "--volume-id", "abc", status=2)
    monkeypatch.setenv("RUNPOD_API_KEY", KEY)
    assert "in US-CA-2, not EU-RO-1" in register("v", "--volume-id", "abc", "--region", "EU-RO-1", status=2)
    assert "HTTP 404" in register("v", "--volume-id", "other", status=1)
    assert "Registered v, in runpod US-CA-2" in register("v", "--volume-id", "abc")


@pytest.mark.slow
def test_the_registry_is_safe_under_concurrent_use(place):
    command = [CATALOG, "volume", "register", "--backend", "aws", "--region", "eu-west-1", "--name"]
    writers = [subprocess.Popen([*command, f"v{number}"], stderr=subprocess.DEVNULL) for number in range(6)]
    assert [writer.wait() for writer in writers] == [0] * 6
    assert len(catalog_json("volume", "list")) == 6


def test_a_damaged_registry_is_not_overwritten(place, tmp_path, monkeypatch):
    monkeypatch.setenv("CATALOG_VOLUMES_FILE", str(file := tmp_path / "volumes.json"))
    file.write_text("{")
    assert "is damaged" in register("v", "--region", "EU-RO-1", status=1)
    assert file.read_text() == "{"


def test_shared_memory_needs_the_ram_or_akashs_class_and_runpod_has_no_setting(found):
    assert found("--shm-size", "16GB") == "large ram spot"
    assert "RunPod has no setting" in catalog("query", "--shm-size", "16GB", "--provider", "runpod").stderr
