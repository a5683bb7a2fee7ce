"""The product as it is installed, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys

import httpx
import pytest
import yaml
from mcp import StdioServerParameters

from gpuhunt_catalog import __version__
from tests.support.environment import OUTSIDE, ROOT
from tests.support.programs import CATALOG, UV, catalog, catalog_json, mcp_session, program, serving
from tests.support.scraping import OURS


def install(*command):
    """With the environment that lets pip reach its index."""
    done = subprocess.run(list(map(str, command)), env=OUTSIDE | {"PYTHONPATH": ""}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.slow
def test_the_demo_fills_a_store_of_its_own_and_marks_it_wherever_it_is_shown(place):
    said = catalog("demo").stderr
    store = said.split("--store ")[-1].strip()
    assert (store != place.url, place.store.index()) == (True, None)
    offers = catalog_json("query", "--store", store)
    assert len({offer["provider"] for offer in offers}) >= 5
    assert max(offer["hours_observed"] or 0 for offer in offers) >= 36
    assert catalog_json("query", "--at", "2d", "--store", store)
    for command in ("query", "history", "gpus", "regions", "versions", "diff", "status", "verify"):
        assert "SAMPLE DATA" in catalog(command, "--store", store).stderr
    # Those that it polls twice a day are not stale at midnight.
    assert catalog_json("prices", "--gpu", "H100", "--provider", "verda", "--store", store)[1:]
    assert "is up to date" in catalog("demo").stderr


def copy_of_the_source(folder):
    return shutil.copytree(ROOT, folder / "clone", ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "tests"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, sealed_environment):
    folder = tmp_path_factory.mktemp("wheel")
    install(
        sys.executable, "-m", "build", "--installer", "uv", "--wheel", "--outdir", folder, copy_of_the_source(folder)
    )
    shutil.rmtree(folder / "clone")
    return next(folder.glob("*.whl"))


class Installed:
    """In an environment of its own, in a folder outside the checkout."""

    def __init__(self, folder, *target, python=sys.executable):
        self.folder, self.catalog = folder, folder / "env/bin/catalog"
        install(python, "-m", "venv", "--without-pip", folder / "env")
        install(*UV, "pip", "install", "--python", folder / "env/bin/python", "--link-mode", "symlink", *target)

    def run(self, words, status=0):
        done = subprocess.run([self.catalog, *words.split()], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status and "Warning: " not in done.stderr.replace("Warning: stale", ""), done.stderr
        return done.stdout + done.stderr * bool(status)

    def check_the_main_job(self, *, served):
        assert "runpod    EU-RO-1" in self.run("query --gpu A100 --region EU-RO-1 --store demo")
        plan = "gpu=H100:8 hours=72 disk=2TB egress=5TB"
        quotes = json.loads(self.run("plan --store demo --format json --" + plan.replace(" ", " --")))
        assert quotes[0]["cost_disk"] > 0
        if served:
            with serving(self.folder / "demo", self.catalog) as url:
                reply = httpx.get(f"{url}/v1/plan?{plan.replace(' ', '&')}", timeout=30).json()
                assert reply["quotes"][0]["total"] == quotes[0]["total"]
                assert all(httpx.get(url + path, timeout=60).is_success for path in ("/metrics", "/openapi.json"))


PINNED = ("--constraint", ROOT / "constraints.txt")


@pytest.mark.programs
def test_a_wheel_passes_its_workflows_step_and_plans_and_serves(wheel, tmp_path):
    installed = Installed(tmp_path, *PINNED, f"{wheel}[serve]")
    steps = yaml.safe_load((ROOT / ".github/workflows/wheel.yml").read_text())["jobs"]["wheel"]["steps"]
    script = next(step["run"] for step in steps if step.get("id") == "try")
    for tag, status in (("v0.0.1", 1), (f"v{__version__}", 0)):
        done = subprocess.run(
            ["bash", "-e", "-c", script], cwd=tmp_path, env=os.environ | {"TAG": tag}, capture_output=True
        )
        assert done.returncode == status, done.stderr
    installed.check_the_main_job(served=True)
    assert len(json.loads(installed.run("providers --format json"))) == len(OURS)
    advice = f"uv pip install --python {tmp_path}/env/bin/python 'mcp>="
    assert advice in installed.run("mcp", status=1)
    [package] = tmp_path.glob("env/lib/*/site-packages")
    shipped = {path.relative_to(package / "gpuhunt_providers") for path in package.glob("gpuhunt_providers/*/*.toml")}
    assert shipped == {path.relative_to(ROOT / "providers") for path in ROOT.glob("providers/*/*.toml")}
    assert (package / "gpuhunt_catalog/py.typed").exists()


@pytest.mark.programs
def test_installed_from_a_git_url_the_demo_a_plan_and_the_server_work(tmp_path):
    clone = copy_of_the_source(tmp_path)
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm all"):
        install(program("git"), "-C", clone, *words.split())
    installed = Installed(tmp_path, *PINNED, f"gpuhunt-catalog[serve] @ git+{clone.as_uri()}")
    shutil.rmtree(clone)
    installed.run("demo --store demo")
    installed.check_the_main_job(served=True)


@pytest.mark.programs
@pytest.mark.parametrize("versions", ["lowest", "lowest with extras", "newest Python"])
def test_the_lowest_versions_that_are_allowed_and_the_newest_python_work(versions, wheel, tmp_path, serve):
    # An extra needs more of pydantic than we do, and would hide a floor that is too low.
    extras = [] if versions == "lowest" else ["gcp", "nebius", "notify", "serve", "mcp"]
    needs = ["--requirements", ROOT / "pyproject.toml", *(f"--extra={name}" for name in extras)]
    if versions == "newest Python":
        if not (python := ROOT / ".tools/python/bin/python").exists():
            pytest.skip("the newest Python is not installed: run `make tools`")
        # The last NumPy for Python 3.11 has no wheel for it, and takes minutes to build.
        pins = [line for line in PINNED[1].read_text().splitlines() if not line.startswith("numpy==")]
        (tmp_path / "pins.txt").write_text("\n".join(pins))
        installed = Installed(tmp_path, *needs, "--constraint", tmp_path / "pins.txt", wheel, python=python)
    else:
        installed = Installed(tmp_path, *needs, "--resolution", "lowest-direct", wheel)
    installed.run("demo --store demo")
    installed.check_the_main_job(served=bool(extras))
    for words in ("site site", "history --gpu H100:8", "verify aws"):
        installed.run(f"{words} --store demo")
    installed.run(f"import {ROOT}/examples/prices.csv --provider ours --store own")
    if extras:
        receiver = serve(lambda request: httpx.Response(200))
        (tmp_path / "c.toml").write_text(f'[watches.w]\nnotify = "{receiver.url.replace("http", "json")}"')
        installed.run("watch --once --store own --config c.toml")
        assert len(receiver.requests) == 1
        server = StdioServerParameters(
            command=str(installed.catalog), args=["mcp", f"--store={tmp_path}/own"], env=dict(os.environ)
        )
        assert mcp_session(server, ("find_offers", {}))[1][0].structured_content["total"] == 2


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
