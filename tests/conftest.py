import runpy
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.environment import OFFLINE, OUTSIDE
from tests.support.server import Server

runpy.run_path(str(OFFLINE / "sitecustomize.py"))
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def sealed_environment():
    """No real key, store or cloud is within reach of a test, or of a program that it starts."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        for name in OUTSIDE.keys() - {"PATH", "LANG", "TMPDIR", "CI", "LD_LIBRARY_PATH", "SYSTEMROOT"}:
            if not name.startswith(("PYTEST", "OPENBLAS")):
                patch.delenv(name, raising=False)
        patch.setenv("HOME", home)
        patch.setenv("PYTHONPATH", str(OFFLINE))
        patch.setenv("CATALOG_API_ROOT", "http://127.0.0.1:9")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(autouse=True)
def own_home(sealed_environment, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.scrape.http.BACKOFF", lambda state: 0)


@pytest.fixture
def serve(monkeypatch):
    """Starts a loopback server for a function from request to response, and points the scrapers at it."""
    servers = []

    def start(answer):
        servers.append(Server(answer))
        monkeypatch.setenv("CATALOG_API_ROOT", servers[-1].url)
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def shared():
    path = Path(__file__).parents[2] / "shared"
    if not path.is_dir():
        pytest.skip("the recorded data in ../shared is absent")
    return path


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker(pytest.mark.recorded)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and OUTSIDE.get("CATALOG_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI. {report.longrepr[2]}"
    return report
