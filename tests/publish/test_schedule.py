import json
import os
import signal
import subprocess
import threading
from datetime import timedelta

import httpx
import pytest
import yaml

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.publish.schedule import _Anchored
from gpuhunt_catalog.scrape.registry import provider_names
from tests.support.environment import ROOT
from tests.support.programs import CATALOG, catalog, eventually, program
from tests.support.runpod import KEY

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/collect.yml").read_text())


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def write(text):
        (tmp_path / "c.toml").write_text(text)
        monkeypatch.setenv("CATALOG_CONFIG", str(tmp_path / "c.toml"))

    return write


def test_the_daemon_keeps_each_interval_never_overlaps_prunes_exports_and_stops_on_sigterm(
    runpod, place, configure, tmp_path
):
    configure(f"""
        poll = ["runpod", "lium", "oci"]
        interval = "0.3s"
        keep_versions = "0s"
        providers.oci.interval = "1h"
        export.skypilot = "{tmp_path}/sky"
    """)
    release = threading.Event()

    def answer(request):
        if request.url.host == "lium.io":
            release.wait(60)
        return runpod(request) if "runpod" in request.url.host else httpx.Response(404)

    runpod.server.answer = answer
    with subprocess.Popen([CATALOG, "schedule", "--json-logs"], stderr=subprocess.PIPE, text=True) as daemon:
        try:
            eventually(lambda: (head := place.store.head("runpod")) and head.manifest.sequence >= 3)
            eventually((tmp_path / "sky/runpod/vms.csv").exists)
            hosts = [request.url.host for request in runpod.server.requests]
        finally:
            release.set()
            daemon.send_signal(signal.SIGTERM)
        log = [json.loads(line) for line in daemon.stderr]
    assert (daemon.returncode, hosts.count("lium.io"), hosts.count("apexapps.oracle.com")) == (0, 1, 1)
    assert (log[0]["event"], log[-1]["message"]) == ("started", "stopped")
    assert any(entry.get("job") == "lium" and "still running" in entry["message"] for entry in log)
    assert len(place.store.blobs.list("v2/runpod/versions")) == 1
    catalog("verify")


def test_jitter_does_not_add_up_and_missed_runs_merge_into_one():
    start = now()
    trigger = _Anchored(hours=1, jitter=120, start_date=start)
    runs = [start]
    for _ in range(50):
        runs.append(trigger.get_next_fire_time(runs[-1], runs[-1]))
    delays = [run - start - timedelta(hours=number) for number, run in enumerate(runs)]
    assert timedelta(0) <= min(delays) < max(delays) <= timedelta(seconds=120)
    after_a_day_asleep = trigger.get_next_fire_time(start, start + timedelta(hours=24.5))
    assert after_a_day_asleep >= start + timedelta(hours=25)


@pytest.mark.parametrize(
    ("interval", "last", "polls"), [("1h", "50m", 2), ("1h", "10m", 1), ("6h", "5h", 1), ("6h", "350m", 2)]
)
def test_once_honours_the_interval_with_slack_for_an_early_cron(runpod, place, configure, interval, last, polls):
    configure(f'poll = ["runpod"]\nproviders.runpod.interval = "{interval}"')
    catalog("collect", "--observed-at", last)
    catalog("schedule", "--once")
    assert place.head("runpod").sequence == polls


def test_a_job_without_its_key_is_green_unless_the_configuration_demands_it(place, configure):
    assert "set LAMBDA_API_KEY" in catalog("schedule", "lambdalabs", "--once").stderr
    configure('poll = ["lambdalabs"]')
    catalog("schedule", "lambdalabs", "--once", status=2)


def step(job, name):
    return next(each for each in WORKFLOW["jobs"][job]["steps"] if each.get("id") == name)


def run_step(job, name, tmp_path, **environment):
    (output := tmp_path / "output").write_text("")
    path = f"{os.path.dirname(CATALOG)}:{os.environ['PATH']}"  # noqa: PTH120
    environment = os.environ | environment | {"GITHUB_OUTPUT": str(output), "PATH": path}
    done = subprocess.run(
        ["bash", "-e", "-c", step(job, name)["run"]], env=environment, cwd=ROOT, capture_output=True, text=True
    )
    return done.returncode, done.stdout, output.read_text().strip()


def test_the_workflow_skips_without_a_bucket_and_keeps_a_prefix_as_text(tmp_path):
    status, said, output = run_step("plan", "store", tmp_path, STORE="", PREFIX="")
    assert (status, said[:10], output) == (0, "::notice::", "")
    assert run_step("plan", "store", tmp_path, STORE="s3://b/c/", PREFIX="")[2] == "store=s3://b/c"
    assert run_step("plan", "store", tmp_path, STORE="s3://b/c", PREFIX="staging")[2] == "store=s3://b/c/staging"
    assert run_step("plan", "store", tmp_path, STORE="s3://b/c", PREFIX="x\nstore=s3://other")[::2] == (1, "")


def test_the_matrix_comes_from_the_configuration_and_each_job_has_room_for_its_keys(tmp_path):
    jobs = json.loads(run_step("plan", "jobs", tmp_path, CATALOG_CONFIG=WORKFLOW["env"]["CATALOG_CONFIG"])[2][5:])
    assert [job["provider"] for job in jobs] == [name for name in provider_names() if name != "vastai"]
    assert {"provider": "runpod", "keys": ["RUNPOD_API_KEY"]} in jobs
    assert max(len(job["keys"]) for job in jobs) <= sum(
        name.startswith("SECRET_") for name in step("collect", "collect")["env"]
    )


@pytest.mark.parametrize(("factor", "status"), [(1.1, 0), (100, 3)])
def test_the_workflows_job_uses_its_secret_and_turns_red_when_held(runpod, tmp_path, factor, status):
    catalog("collect", "runpod")
    for gpu in runpod.gpus.values():
        gpu.secure_price *= factor
    given = {"PROVIDER": "runpod", "NAMES": "RUNPOD_API_KEY", "SECRET_0": KEY, "BY_HAND": "yes"}
    assert run_step("collect", "collect", tmp_path, **given)[0] == status
    assert runpod.server.requests[-1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.programs
def test_the_workflows_pass_actionlint():
    done = subprocess.run([program("actionlint")], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_cronjob_runs_a_real_command(runpod, configure, place):
    configure('poll = ["runpod"]')
    pod = yaml.safe_load((ROOT / "schedules/cronjob.yaml").read_text())["spec"]["jobTemplate"]["spec"]["template"]
    entry = json.loads(catalog(*pod["spec"]["containers"][0]["args"]).stderr.splitlines()[0])
    assert (entry["result"], entry["version"]) == ("published", place.head("runpod").version)
