"""This module defines `catalog workflow`, which is all that a job of the hourly GitHub Actions workflow does."""

import json
import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

import click

from ...model.errors import CatalogError, UsageError
from ...model.providers import provider_name
from ...model.times import now
from ...publish.collect.run import configured
from ...publish.collect.schedule import workflow_jobs
from ...settings import load_settings
from ...store.blobs.github import BRANCH
from ...store.branch import BranchError
from ...store.store import Store
from ...watch.addresses import SendError, addresses_of
from ...watch.alerts import Alerts
from ..check.branch import on_branch, run_command
from ..display.job_summary import add_to_summary
from ..display.output import remember_options, say
from ..options import unattended_config


@dataclass(frozen=True)
class _Event:
    """This is the event that started the run, as GitHub's file describes it."""

    private: bool
    by_hand: bool
    trial: str  # The name of a trial's folder, or empty for the store itself.
    provider: str
    force: bool

    @classmethod
    def read(cls) -> "_Event":
        if not (path := os.environ.get("GITHUB_EVENT_PATH")):
            raise UsageError("This command is for GitHub Actions. Elsewhere, run `catalog schedule --once`.")
        event = json.loads(Path(path).read_bytes())
        inputs = {name: str(value or "").strip() for name, value in (event.get("inputs") or {}).items()}
        is_trial = inputs and inputs.get("for_real", "").lower() != "true"
        trial = (inputs.get("prefix") or "staging") if is_trial else ""
        if not re.fullmatch(r"[A-Za-z0-9_-]*", trial):
            raise UsageError(f'The folder of a trial must be one plain word, not "{trial}".')
        provider, force = inputs.get("provider", ""), inputs.get("force", "").lower() == "true"
        if force and not provider:
            raise UsageError("Name the provider to force.")
        by_hand = os.environ.get("GITHUB_EVENT_NAME") == "workflow_dispatch"
        return cls(event.get("repository", {}).get("private") is True, by_hand, trial, provider, force)


@click.command("workflow")
@click.argument("job", default="all")
@click.pass_context
def command(context: click.Context, job: str) -> None:
    """Do one job of the hourly workflow: collect, repair, prune, export and watch.

    JOB is `all`. In a matrix it is `plan`, a provider's name, or `finish`.

    \b
      catalog workflow
    """
    # GitHub passes a variable that is not set as an empty one, which the clouds' libraries would take for a value.
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    try:
        status = _run(context, job, _Event.read())
    except CatalogError as error:
        add_to_summary(
            "The run failed, and saved nothing" if isinstance(error, BranchError) else "The run failed", [str(error)]
        )
        raise
    raise SystemExit(status)


def _run(context: click.Context, job: str, event: _Event) -> int:
    store = os.environ.get("CATALOG_STORE") or load_settings(config=unattended_config(None)).store
    if event.trial:
        os.environ.pop("CATALOG_HEARTBEAT", None)
        _tell("This is a trial", f'It writes to "{event.trial}". Tick for_real to write to the catalog itself.')
    if re.match("(s3|gs|az)://", store):
        os.environ["CATALOG_STORE"] = store = "/".join(filter(None, [store.rstrip("/"), event.trial]))
        remember_options({"--store": store})
        return _do(context, job, event)
    if "CATALOG_STORE" in os.environ:
        raise UsageError("CATALOG_STORE must begin with s3://, gs:// or az://. Delete it to use a branch.")
    if job != "all":
        raise UsageError("The runners of a matrix cannot share a branch. Set CATALOG_STORE, or delete CATALOG_MATRIX.")
    if not event.private and os.environ.get("CATALOG_PUBLIC", "").lower() != "true":
        _tell(
            "Nothing was collected",
            "This repository is public, so anyone could read a catalog on its branch. To allow that, set the variable "
            "CATALOG_PUBLIC to true. Otherwise set CATALOG_STORE to a bucket, or use a private repository.",
        )
        return 0
    try:
        with on_branch(context, "-".join(filter(None, [BRANCH, event.trial]))) as branch:
            status = _do(context, job, event)
    except BranchError as error:
        if not event.trial:
            _alert(error)
        raise
    _tell(
        "The catalog has begun" if branch.is_new else "The catalog was saved", f"catalog query --store {branch.address}"
    )
    return status


def _do(context: click.Context, job: str, event: _Event) -> int:
    if job == "plan":
        settings = load_settings(config=unattended_config(None))
        names = [provider_name(event.provider)] if event.provider else configured(settings)
        jobs = workflow_jobs(Store.open(settings), settings, names, only_if_due=not event.by_hand)
        with Path(os.environ["GITHUB_OUTPUT"]).open("a") as output:
            output.write(f"jobs={json.dumps(jobs)}\n")
        return 0
    if job == "finish":
        steps = [] if event.trial else [["export", "configured"], ["watch", "--once", "--shared"]]
        return max((run_command(context, words) for words in steps), default=0)
    words = ["schedule", "--once", *["--all"] * event.by_hand, *["--force"] * event.force]
    if job != "all" or event.trial:
        words += ["--no-export", "--no-watch"]
    provider = event.provider if job == "all" else job
    return run_command(context, [*words, "--", *filter(None, [provider])])


def _alert(error: BranchError) -> None:
    """Send an alert that the branch cannot be fetched or pushed. A runner remembers nothing, so every run sends one."""
    alerts, settings = Alerts(None, str(error), now(), ""), load_settings(config=unattended_config(None))
    for address in addresses_of(settings.alerts):
        try:
            address.send(alerts.message(alerts.untold({}), address.longest_text()) | {"id": uuid.uuid4().hex})
        except SendError as failure:
            say(f"{address.label} failed: {failure}")


def _tell(title: str, text: str) -> None:
    say(f"{title}: {text}")
    add_to_summary(title, [text])
