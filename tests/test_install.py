"""The product as it is installed, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.environment import OUTSIDE, ROOT
from tests.support.programs import CATALOG, UV, catalog, catalog_json, program


def install(*command):
    """With the environment that lets pip reach its index."""
    done = subprocess.run(list(map(str, command)), env=OUTSIDE | {"PYTHONPATH": ""}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_demo_fills_a_store_of_its_own_and_marks_it_wherever_it_is_shown(place):
    said = catalog("demo").stderr
    store = said.split("--store ")[-1].strip()
    assert (store != place.url, place.store.index()) == (True, None)
    offers = catalog_json("query", "--store", store)
    assert len({offer["provider"] for offer in offers}) >= 5
    assert max(offer["hours_observed"] or 0 for offer in offers) >= 59
    for command in ("query", "history", "gpus", "regions", "versions", "diff", "status", "verify"):
        assert "SAMPLE DATA" in catalog(command, "--store", store).stderr
    assert "Ran 0 polls" in catalog("demo").stderr


@pytest.mark.programs
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_from_a_wheel_or_a_git_url_the_demo_and_a_query_work(source, tmp_path):
    clone = shutil.copytree(
        ROOT, tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "tests")
    )
    if source == "wheel":
        install(sys.executable, "-m", "build", "--installer", "uv", "--wheel", "--outdir", tmp_path, clone)
        [target] = tmp_path.glob("*.whl")
    else:
        for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm all"):
            install(program("git"), "-C", clone, *words.split())
        target = f"git+{clone.as_uri()}"
    install(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    into = ["--python", tmp_path / "env/bin/python", "--link-mode", "symlink"]
    install(*UV, "pip", "install", *into, "--constraint", ROOT / "constraints.txt", target)
    shutil.rmtree(clone)

    def run(*words):
        done = subprocess.run([tmp_path / "env/bin/catalog", *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("demo", "--store", "demo")
    assert "runpod secure" in run("query", "--gpu", "A100", "--region", "EU-RO-1", "--store", "demo")
    assert len(json.loads(run("providers", "--format", "json"))) == 23
    run("site", "site", "--store", "demo")
    assert len(list(tmp_path.glob("env/lib/*/site-packages/gpuhunt_catalog/py.typed"))) == 1


@pytest.mark.programs
def test_a_provider_in_a_separate_package_is_collected_from(tmp_path, serve, place):
    package = shutil.copytree(ROOT / "examples/acme", tmp_path / "acme")
    install(*UV, "pip", "install", "--target", tmp_path / "site", package)
    machine = {"name": "big", "gpu": "NVIDIA H100 PCIe", "gpus": 2, "site": "north", "cents": 450, "free": True}
    server = serve(lambda request: httpx.Response(200, json=[machine]))
    path = f"{os.environ['PYTHONPATH']}{os.pathsep}{tmp_path / 'site'}"
    subprocess.run(
        [CATALOG, "collect", "acme"], env=os.environ | {"PYTHONPATH": path, "ACME_API_KEY": "made-up"}, check=True
    )
    [offer] = place.catalog().query(gpu="H100:2")
    assert (offer.provider, offer.price, offer.stock, server.requests[0].headers["x-key"]) == (
        "acme",
        4.5,
        "in_stock",
        "made-up",
    )
