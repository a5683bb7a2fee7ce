"""This module keeps a store on a Git branch. The branch is one commit with no parent, so that it does not grow."""

import os
import re
import subprocess
from pathlib import Path

from ..model.errors import StoreError
from ..model.redaction import secrets_in, without_secrets
from .blobs.github import BRANCH, git_authorization, github_token
from .store import ROOT

_GIT_SECONDS = 900
_NO_SUCH_REF = 2  # The exit status of `git ls-remote --exit-code` when it reached the remote.
_SETTINGS = {
    "core.autocrlf": "false",
    "core.hooksPath": os.devnull,
    "commit.gpgSign": "false",
    "user.name": "gpuhunt-catalog",
    "user.email": "gpuhunt-catalog@invalid",
}


class BranchError(StoreError):
    """The branch cannot be fetched or pushed."""


class Branch:
    """This is a checkout of the branch in `folder`. A failed fetch raises, and is never taken for an empty store."""

    def __init__(self, remote: str, name: str, folder: Path) -> None:
        self.name, self.folder, self._remote, self._ref = name, folder, remote, f"refs/heads/{name}"
        self._commit = self._tree = ""
        self._git("init", "--quiet")
        self.is_new = not self._git("ls-remote", "--exit-code", "--", remote, self._ref, allowed=_NO_SUCH_REF)
        # A tag tells a branch that was deleted from one that has not begun. A trial's branch may be deleted freely.
        self._tag = f"refs/tags/{name}-begun" if name == BRANCH else ""
        if self.is_new and self._tag and self._git("ls-remote", "--", remote, self._tag):
            raise BranchError(
                f'The branch "{name}" has vanished. Restore it on GitHub. To begin anew or from a backup, first run '
                f"`git push origin --delete {name}-begun`."
            )
        if not self.is_new:
            self._git("fetch", "--quiet", "--depth=1", "--", remote, self._ref)
            self._commit, self._tree = self._git("rev-parse", "FETCH_HEAD", "FETCH_HEAD^{tree}").split()
            self._git("read-tree", "--reset", "-u", self._tree)
            if not (folder / ROOT).is_dir():
                raise BranchError(f'The branch "{name}" holds something other than a catalog. Rename that branch.')

    @property
    def address(self) -> str:
        """Return the address at which readers find the branch."""
        repository = os.environ.get("GITHUB_REPOSITORY") or "/".join(re.split("[:/]", self._remote)[-2:])
        return f"github://{repository.removesuffix('.git')}" + (f"/{self.name}" if self.name != BRANCH else "")

    def push(self) -> None:
        """Replace the branch with the folder's files, unless another run has replaced it since the fetch."""
        if not (self.folder / ROOT).is_dir():
            return
        self._git("add", "--all", "--force", "--", ".", ":(exclude,glob)**/.lock")
        if (tree := self._git("write-tree")) == self._tree:
            return
        commit = self._git("commit-tree", "-m", "Publish the catalog", tree)
        lease = f"--force-with-lease={self._ref}:{self._commit}"
        updates = [f"{commit}:{self._ref}"]
        if self._tag and not self._commit:  # The tag's commit is empty, so that it keeps no old files alive.
            empty = self._git("commit-tree", "-m", "Begin the catalog", self._git("mktree"))
            updates.append(f"{empty}:{self._tag}")
        self._git("push", "--quiet", "--atomic", lease, "--", self._remote, *updates)
        self._commit, self._tree = commit, tree

    def _git(self, *arguments: str, allowed: int = 0) -> str:
        settings = dict(_SETTINGS)
        if token := github_token():  # The token goes in the environment, since any user can see a command's arguments.
            settings["http.https://github.com/.extraHeader"] = f"Authorization: {git_authorization(token)}"
        environment = os.environ | {"GIT_DIR": str(self.folder / ".git"), "GIT_WORK_TREE": str(self.folder)}
        environment["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        done = _run(["git", *arguments], cwd=self.folder, environment=environment)
        if done.returncode not in (0, allowed):
            raise BranchError(self._explain(arguments[0], done.stderr))
        return done.stdout.strip()

    def _explain(self, command: str, output: str) -> str:
        if "stale info" in output or "but expected" in output:
            return f'Another run replaced the branch "{self.name}" first, so this run saved nothing. Run it again.'
        cause = " ".join(without_secrets(output, secrets_in(os.environ)).split())
        advice = " The workflow needs `contents: write`, and no rule may forbid a force push to that branch."
        return f'git {command} failed on the branch "{self.name}": {cause}' + (advice if command == "push" else "")


def origin() -> str:
    """Return the address of the remote `origin` of the repository in the current folder."""
    address = _run(["git", "remote", "get-url", "origin"], Path.cwd(), dict(os.environ)).stdout.strip()
    if not address:
        raise BranchError("This folder is in no Git repository with a remote `origin`. Run the command in your clone.")
    return address if re.match(r"[^/]+:", address) else str(Path(address).absolute())


def _run(command: list[str], cwd: Path, environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input="",
            cwd=cwd,
            env=environment | {"LC_ALL": "C"},
            capture_output=True,
            text=True,
            timeout=_GIT_SECONDS,
        )
    except FileNotFoundError:
        raise BranchError("A store on a branch needs Git. Install it.") from None
    except subprocess.TimeoutExpired:
        raise BranchError(f"git {command[1]} did not end within {_GIT_SECONDS} s.") from None
