"""This module reads blobs from the branch of a GitHub repository on which the hourly workflow keeps a store."""

import base64
import os
import re
import time

from ...model.errors import StoreError, UsageError
from .base import Blob
from .web import WebBlobs

BRANCH = "catalog"
_COMMIT_KEPT_SECONDS = 5


def git_authorization(token: str) -> str:
    """Return the Authorization header with which GitHub takes a token from Git."""
    return "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()


def github_token() -> str:
    """Return the token in the environment, or an empty string."""
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError("GITHUB_TOKEN or GH_TOKEN holds characters that no token has. Set it again.")
    return token


class GitHubBlobs(WebBlobs):
    """This class implements `Blobs` for reading a branch on GitHub.

    Files are read by commit, because GitHub's cache may hold a branch's files for minutes. The commit comes from Git's
    own protocol, which has neither that cache nor the API's limit of 60 requests an hour. httpx drops the token when a
    redirect leads to another host.
    """

    def __init__(self, url: str, timeout: float, api_root: str) -> None:
        found = re.fullmatch(r"([\w-]+/[\w.-]+?)(?:\.git)?(?:/([\w-]+))?/?", url.partition("://")[2])
        if not found:
            raise UsageError("Write a repository as github://OWNER/REPO, with any token in GITHUB_TOKEN.")
        super().__init__("", timeout)
        self._repository, self._branch = found[1], found[2] or BRANCH
        self.url = f"github://{found[1]}" + (f"/{found[2]}" if found[2] else "")
        self._root = f"{api_root.rstrip('/')}/" if api_root else "https://"
        self._token = github_token()
        self._commit = "", 0.0  # The branch's commit, and until when it is taken as current.

    def _read(self, key: str, cached: Blob | None, give_up: float) -> Blob | None:
        commit = self._current_commit(give_up)
        if cached and cached.etag == commit:
            return cached
        address = f"{self._root}raw.githubusercontent.com/{self._repository}/{commit}/{key}"
        blob = self._get(key, address, {"Authorization": f"token {self._token}"} if self._token else {}, None, give_up)
        return blob and Blob(blob.data, commit)

    def _current_commit(self, give_up: float) -> str:
        commit, until = self._commit
        if time.monotonic() < until:
            return commit
        address = f"{self._root}github.com/{self._repository}.git/info/refs?service=git-upload-pack"
        headers = {"Authorization": git_authorization(self._token)} if self._token else {}
        refs = self._get("info/refs", address, headers, None, give_up, absent=(401, 403, 404))
        if refs is None:
            advice = "the token may read its contents" if self._token else "set GITHUB_TOKEN if it is private"
            raise StoreError(f"GitHub does not show the repository {self._repository}. Check its name, and {advice}.")
        found = re.search(rf"([0-9a-f]{{40}}) refs/heads/{self._branch}[\0\n]".encode(), refs.data)
        if not found:
            raise StoreError(f'{self._repository} has no branch "{self._branch}". Run its workflow "collect" first.')
        self._commit = found[1].decode(), time.monotonic() + _COMMIT_KEPT_SECONDS
        return found[1].decode()

    def _way_to_write(self) -> str:
        return "In a clone of the repository, put `branch` before the command, as in `catalog branch prune`."
