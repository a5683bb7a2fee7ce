import pytest

from tests.support.programs import catalog


@pytest.fixture(scope="session")
def exported(samples, tmp_path_factory):
    """Both exports of every provider's made-up offers."""
    folder = tmp_path_factory.mktemp("exported")
    for kind in ("gpuhunt", "skypilot"):
        catalog("export", kind, folder, "--store", samples.url)
    return folder
