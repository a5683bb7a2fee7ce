import json
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.publish.submit import submit
from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_catalog.settings import Settings
from tests.providers.test_azure import flapping_polls, retail_api
from tests.support.programs import MINIO, S3_KEYS, catalog, catalog_json
from tests.support.runpod import KEY
from tests.support.scraping import OURS, scrape

KEYLESS = (
    "akash aws azure clore cloudrift daytona exoscale huggingface hyperbolic ibm koyeb linode lium nosana oci "
    "ovhcloud runpod scaleway shadeform stackit verda vultr"
)


@pytest.fixture
def clouds(runpod, monkeypatch):
    """Every provider's made-up replies on one loopback server, told apart by host."""
    monkeypatch.setattr("gpuhunt_catalog.scrape.pacing.RateLimit.wait_turn", lambda self: True)
    by_host = {}
    for name in OURS:
        sample = load_sample(name)
        run = scrape(name, lambda request, sample=sample: sample.reply(request, now()), keys=sample.environment)
        by_host |= dict.fromkeys((request.url.host for request in run.requests), sample)
    del by_host["api.runpod.io"]
    runpod.server.answer = lambda r: by_host[r.url.host].reply(r, now()) if r.url.host in by_host else runpod(r)
    return runpod.server


def test_a_bare_collect_polls_what_can_run_and_lists_the_rest(clouds):
    result = catalog("collect", "--format", "json")
    assert {load["provider"]: load["result"] for load in json.loads(result.stdout)} == dict.fromkeys(
        KEYLESS.split(), "published"
    )
    assert "set LAMBDA_API_KEY" in result.stderr
    assert len(catalog_json("query", "--gpu", "A100", "--region", "EU-RO-1")) == 2


def test_vast_is_polled_only_when_named(clouds, monkeypatch, tmp_path):
    monkeypatch.setenv("VAST_API_KEY", "made-up-vast-key")
    (config := tmp_path / "c.toml").write_text("[providers.vastai]\n[providers.aws]\nenabled = false")

    def polled(*arguments):
        return {row["provider"] for row in catalog_json("providers", *arguments) if row["ready"]}

    assert polled() == set(KEYLESS.split())
    assert polled("--config", config) == polled() - {"aws"} | {"vastai"}
    assert catalog_json("collect", "vastai")[0]["result"] == "published"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lambdalabs"], "set LAMBDA_API_KEY"),
        (["runpd"], "Did you mean runpod?"),
        (["runpod", "--observed-at", "2999-01-01"], "is in the future"),
        (["runpod", "--observed-at", "yesterday"], "is not a time"),
        (["--replay", "nowhere"], "holds no recording"),
    ],
)
def test_wrong_usage_asks_nobody_and_writes_nothing(runpod, place, arguments, message):
    assert message in catalog("collect", *arguments, status=2).stderr
    assert (runpod.server.requests, Path(place.url).exists()) == ([], False)


def test_without_a_network_it_names_the_cause_and_points_to_the_demo(place, no_backoff):
    result = catalog("collect", status=1)
    assert "cannot connect to api.runpod.io" in result.stderr
    assert "`catalog demo`" in result.stderr.splitlines()[-1]


def test_providers_run_side_by_side_and_one_failure_is_done_in_part(runpod):
    both_asked = threading.Barrier(2)

    def answer(request):
        if request.url.host == "lium.io" or (
            b"secureCloud: true" in request.content and b"Count: 1" in request.content
        ):
            both_asked.wait(30)
        return httpx.Response(404) if request.url.host == "lium.io" else runpod(request)

    runpod.server.answer = answer
    assert [row["result"] for row in catalog_json("collect", "lium", "runpod", status=3)] == ["failed", "published"]


def test_a_dry_run_prints_the_diff_and_writes_nothing(runpod, place):
    catalog("collect", "runpod")
    before = place.store.blobs.list("v2")
    runpod.gpus["NVIDIA H100 80GB HBM3"].secure_price = 3.25
    assert "$3.00 -> $3.25" in catalog("collect", "runpod", "--dry-run").stdout
    assert place.store.blobs.list("v2") == before


def test_a_replay_needs_no_key_or_network_and_keeps_its_own_time(runpod, monkeypatch, tmp_path):
    monkeypatch.setenv("RUNPOD_API_KEY", KEY)
    catalog("collect", "runpod", "--record", tmp_path / "tape", "--observed-at", "2026-08-05T12:00Z")
    monkeypatch.delenv("RUNPOD_API_KEY")
    asked = len(runpod.server.requests)
    catalog("collect", "--replay", tmp_path / "tape", "--store", tmp_path / "again")
    real, again = (
        [offer | {"version": None} for offer in catalog_json("query", "--gpu", "0..", "--at", "2026-08-06", *store)]
        for store in ([], ["--store", tmp_path / "again"])
    )
    assert (again, len(again), len(runpod.server.requests)) == (real, 9, asked)


def test_a_scrapers_state_is_saved_even_after_a_failure(place, monkeypatch):
    def counting(scrape):
        scrape.state["polls"] = scrape.state.get("polls", 0) + 1
        raise KeyError("a bug")

    monkeypatch.setattr(
        "gpuhunt_catalog.publish.collect.run.load_provider", lambda name: replace(load_provider(name), scrape=counting)
    )
    for _ in range(2):
        assert "KeyError in the scraper" in catalog("collect", "runpod", status=3).stderr
    assert place.store.status("runpod").state == {"polls": 2}


def test_the_job_summary_shows_changes_and_keeps_outside_text_as_text(runpod, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    runpod.sites["X\n# <b>"] = True
    runpod.gpus["NVIDIA H100 80GB HBM3"].free["X\n# <b>"] = 1
    catalog("collect", "runpod")
    title, _, *block = summary.read_text().strip().splitlines()
    assert title == "### runpod: published" and "    8 offers. Changes: 8 added." in block
    assert all(line.startswith("    ") for line in block)
    assert any("X # <b>" in line for line in block)


@pytest.mark.parametrize("anywhere", ["directory", MINIO], indirect=True)
@pytest.mark.slow
def test_planted_keys_appear_in_no_log_error_status_recording_or_object(anywhere, clouds, monkeypatch, tmp_path):
    planted = {
        key.name: f"planted{number}value"
        for number, name in enumerate(OURS)
        for key in load_provider(name).keys
        if key.secret and not key.name.startswith("AWS")
    } | {"RUNPOD_API_KEY": KEY}
    for name, value in planted.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CATALOG_STORE", anywhere.url)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    # The providers' keys are searched for on a disk. On S3, two providers are enough to search for the store's keys.
    polled = ["runpod", "lambdalabs"] if anywhere.store.blobs.remote else OURS
    names = [name for name in polled if name != "verda"]  # Its sample has no login.
    said = catalog("collect", *names, "--record", tmp_path / "good", status=None).output
    clouds.answer = lambda request: httpx.Response(400, text=f"{request.url} {request.content} {request.headers.raw}")
    said += catalog("collect", *polled, "--record", tmp_path / "echo", status=None).output
    said += catalog("status").output + catalog("site", tmp_path / "site").output
    said += catalog("doctor", *polled, "--debug", "--bundle", tmp_path / "bundle.zip", status=1).output
    said += catalog("schedule", *polled, "--once", "--all", "--debug", status=None).output
    for number, bundle in enumerate([tmp_path / "bundle.zip", *Path.home().rglob("failures/*.zip")]):
        zipfile.ZipFile(bundle).extractall(tmp_path / f"unzipped{number}")
    assert "REDACTED-RUNPOD_API_KEY" in (tmp_path / "unzipped0/replies/runpod.json").read_text()
    assert "REDACTED-RUNPOD_API_KEY" in (tmp_path / "echo/runpod.json").read_text()
    blobs = anywhere.store.blobs
    written = [blobs.read(key).data for key in blobs.list("v2")] + [
        p.read_bytes() for p in tmp_path.rglob("*.*") if p.is_file()
    ]
    decoded = str(catalog_json("query", "--gpu", "0..")).encode()
    haystack = b"".join([said.encode(), decoded, *written])
    assert [value for value in (*planted.values(), *S3_KEYS.values()) if value.encode() in haystack] == []


def test_the_flapping_azure_rows_retire_nothing(shared, place):
    sizes = []
    for at, items in flapping_polls(shared):
        poll = scrape("azure", retail_api(items), at=at).poll
        assert submit(place.store, poll, Settings()).result == "published"
        sizes.append(len(poll.listings))
    assert max(sizes) - min(sizes) > 20
    assert {kind for _, kind in place.changes()} == {"added"}
