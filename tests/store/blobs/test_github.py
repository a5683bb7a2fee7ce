import httpx
import pytest

from gpuhunt_catalog import Catalog
from gpuhunt_catalog.store.branch import Branch
from tests.support.catalogs import listing
from tests.support.github import TOKEN
from tests.support.programs import catalog

URL = "github://me/gpus"


@pytest.fixture
def push(repository, place, monkeypatch):
    monkeypatch.setenv("CATALOG_API_ROOT", repository.server.url)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)

    def push(at, price):
        place.publish(at, [listing(price=price)])
        catalog("branch", "copy", "--restore", place.url)

    return push


def test_a_reader_follows_the_branch_while_it_is_replaced_and_pruned(push):
    push(0, 2)
    reader = Catalog(URL, refresh=None)
    assert reader.query()[0].price == 2
    push(25, 3)
    catalog("branch", "prune", "--keep", "0")
    reader.refresh()
    assert [change.price for change in reader.changes()] == [2, 3]


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        (URL, "", "set GITHUB_TOKEN if it is private"),
        (URL, "another-token", "the token may read"),
        (f"{URL}/other", TOKEN, 'has no branch "other"'),
        ("github://secret@me/gpus", TOKEN, "github://OWNER/REPO"),
    ],
)
def test_what_keeps_a_reader_out_is_named(push, monkeypatch, url, token, message):
    push(0, 2)
    monkeypatch.setenv("GITHUB_TOKEN", token)
    assert message in catalog("query", "--store", url, status=None).stderr


def test_the_token_does_not_follow_a_redirect_to_another_host(push, repository, receivers):
    push(0, 2)
    repository.server.answer = lambda request: httpx.Response(302, headers={"location": receivers[0].url})
    catalog("query", "--store", URL, status=1)
    assert {request.headers.get("authorization") for request in receivers[0].server.requests} == {None}


def test_a_command_that_writes_is_told_how_to_reach_the_branch(push):
    push(0, 2)
    assert "catalog branch prune" in catalog("prune", "--store", URL, status=1).stderr


def test_a_store_on_a_branch_is_repaired_there_and_copied_out(push, repository, tmp_path):
    for at in (0, 1):
        push(at, 2 + at)

    (folder := tmp_path / "checkout").mkdir()
    branch = Branch(str(repository.bare), "catalog", folder)
    max(folder.glob("v2/acme/offers/gpu/*")).unlink()
    branch.push()
    assert "`catalog branch verify acme --repair`" in catalog("branch", "verify", status=1).output
    catalog("branch", "verify", "--repair")
    assert "a checkout of the branch" in catalog("copy", URL, tmp_path / "backup").stderr
    (checkout := tmp_path / "repaired").mkdir()
    Branch(str(repository.bare), "catalog", checkout)
    assert "not copied" not in catalog("copy", checkout, tmp_path / "whole").stderr
    assert "ok, 3 versions" in catalog("verify", "--store", tmp_path / "backup").stdout
