"""Where the page is written, and what it may know."""

from dataclasses import replace

import boto3
import pytest

from gpuhunt_catalog.launch.commands import console_of
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.scrape.registry import load_provider
from tests.support.catalogs import listing
from tests.support.programs import MINIO, catalog
from tests.support.scraping import OURS


@pytest.fixture
def store(place):
    place.publish(now(), [listing()], failed={"prune": f"Cannot write {place.url}/v2/acme/x, see /home/me/log"})
    return place


@pytest.mark.parametrize(
    ("there", "status"),
    [("<title>My blog</title>", 1), ("<title>GPU catalog</title>", 0), ("<title>GPU catalog (sample data)</title>", 0)],
)
def test_only_a_page_of_ours_is_replaced_unless_that_is_forced(store, tmp_path, there, status):
    (page := tmp_path / "index.html").write_text(there)
    result = catalog("site", tmp_path, status=status)
    assert (page.read_text() == there) == ("--force" in result.stderr) == bool(status)
    catalog("site", tmp_path, "--force")
    catalog("site", tmp_path)


def test_a_page_for_others_holds_no_path(store, tmp_path, configure):
    catalog("site", tmp_path / "own")
    assert f"--store {store.url}" in (tmp_path / "own/index.html").read_text()
    catalog("site", tmp_path / "asked", "--for-others")
    configure(f'[export]\nsite = "{tmp_path}/exported"')
    catalog("export", "configured")
    for name in ("asked", "exported"):
        text = (tmp_path / name / "index.html").read_text()
        assert "Cannot write" in text and str(tmp_path) not in text and "/home/me" not in text


@pytest.mark.parametrize("kind", [pytest.param("moto", marks=pytest.mark.slow), MINIO])
def test_a_site_in_s3_is_html_names_no_store_and_replaces_only_itself(store, bucket, kind):
    url = bucket(kind)
    client, where = boto3.Session().client("s3"), {"Bucket": url.split("/")[2], "Key": "catalog/index.html"}
    catalog("site", url)
    catalog("site", url)
    page = client.get_object(**where)
    text = page["Body"].read().decode()
    assert page["ContentType"].startswith("text/html") and store.offers()["a"].id in text
    assert store.url not in text and where["Bucket"] not in text
    client.put_object(**where, Body=b"mine")
    catalog("site", url, status=1)
    assert client.get_object(**where)["Body"].read() == b"mine"


def test_a_page_for_others_holds_no_discount(place, tmp_path, configure):
    place.publish(now(), [listing(price=2.5)])
    configure("[discounts]\nacme = 0.13")
    for name, words in {"own": (), "shared": ("--for-others",)}.items():
        catalog("site", tmp_path / name, *words)
    assert ["2.175" in (tmp_path / name / "index.html").read_text() for name in ("own", "shared")] == [True, False]


def test_each_of_our_clouds_has_a_console_and_only_https_is_linked(monkeypatch):
    assert all(map(console_of, OURS)) and console_of("imported") is None
    hostile = replace(load_provider("runpod"), console="javascript:alert(1)")
    monkeypatch.setattr("gpuhunt_catalog.scrape.registry.load_provider", lambda name: hostile)
    assert console_of("runpod") is None


def test_a_page_for_others_holds_no_list_of_ones_own(place, tmp_path):
    place.publish(now(), [listing()])
    (deal := tmp_path / "deal.csv").write_text("instance_name,gpu_name,gpu_count,price\nsecret-deal,H100,8,17.77")
    catalog("import", deal, "--provider", "our-deal", "--own")
    for name, words in {"own": (), "shared": ("--for-others",)}.items():
        catalog("site", tmp_path / name, *words)
    own, shared = ((tmp_path / name / "index.html").read_text() for name in ("own", "shared"))
    assert [(word in own, word in shared) for word in ("17.77", "secret-deal", "our-deal")] == [(True, False)] * 3
