"""This module chooses the launcher for an offer, and writes the `render` command for it."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..catalog.plan.job import whole_number
from ..model.errors import CatalogError, UsageError
from ..model.offer import Offer
from ..query.conditions import disk_range
from ..query.filters import flag
from .render import TARGETS, losses, render
from .runfiles.detect import read_run_file
from .runfiles.run_file import RunFile

ON_THE_MACHINE = "docker"  # This target is used for an offer that no launcher can rent.


@dataclass(frozen=True)
class Launch:
    """A launch is the way to start a job on one offer."""

    offer_id: str
    target: str
    options: Mapping[str, Any]  # These are options of `render`. The image may be the placeholder IMAGE.
    losses: tuple[str, ...]  # Sentences on what the job needs and this target drops.
    machines: int  # The printed settings start this many machines.

    @property
    def rents(self) -> bool:
        """Return whether the target rents the machine, and does not only run on it."""
        return TARGETS[self.target].rents

    @property
    def arguments(self) -> str:
        """Return the options of the `render` command, quoted for a shell."""
        words = ["--for", self.target]
        for name, value in self.options.items():
            for one in value if isinstance(value, list | tuple) else [value]:
                words += [flag(name), str(one)]
        return shlex.join(words)

    @property
    def command(self) -> str:
        """Return the whole `render` command."""
        return f"catalog render {self.offer_id} {self.arguments}"


def best_launch(offer: Offer, options: Mapping[str, Any] = {}, config: str | None = None) -> Launch:
    """Return the first launcher that runs the whole job on this offer, or else the one that drops the least of it."""
    run, partial = _run_file(options, config), []
    for launch in _launches(offer, options, run, config):
        if not launch.losses:
            return launch
        partial.append(launch)
    if partial:
        return min(partial, key=lambda launch: len(launch.losses))
    # The disk and the number of machines are chosen in renting.
    given = {name: value for name, value in options.items() if name not in ("disk", "nodes")}
    given |= {} if run.image or given.get("image") or given.get("model") else {"image": "IMAGE"}
    return Launch(offer.id, ON_THE_MACHINE, given, tuple(losses(run, ON_THE_MACHINE, _nodes(options, run))), 1)


def can_launch(options: Mapping[str, Any], config: str | None) -> Callable[[Offer], bool]:
    """Return a test of whether some launcher runs the whole job on an offer."""
    run = _run_file(options, config)
    return lambda offer: any(not launch.losses for launch in _launches(offer, options, run, config))


def launch_options(given: Mapping[str, Any], file: str | None = None, group: str | None = None) -> dict[str, Any]:
    """Return the options with which `render` launches the job that was priced."""
    options = {"file": file, "group": group} | {name: given.get(name) for name in ("cuda", "shm_size", "nodes")}
    if "disk" in given and (least := disk_range(given["disk"]).low) > 0:
        options["disk"] = f"{least:g}GB"
    if given.get("volume"):
        paths = ("/workspace", *(f"/data{number}" for number in range(2, len(given["volume"]) + 1)))
        options["volume"] = [f"{names}:{path}" for names, path in zip(given["volume"], paths, strict=True)]
    return {name: value for name, value in options.items() if value}


def model_options(
    offer: Offer, given: Mapping[str, Any], launch: Mapping[str, Any], warn: Callable[[str], object]
) -> dict[str, Any]:
    """Return the options that serve the model with vLLM, or else the disk for a job that the user starts."""
    from ..query.models import ModelFilter
    from .vllm import serving

    options: dict[str, Any] = {
        name: given[name] for name in ("model", "context", "batch", "quantization") if name in given
    }
    model = ModelFilter(given)
    if model.task == "serve" and not launch.get("file"):
        try:
            serving(offer, options, int(given.get("nodes", 1)), lambda warning: None)
        except UsageError as error:
            warn(f"The command below does not start the model. {error}")
        else:
            return options
    asked = disk_range(launch.get("disk", "0")).low
    return {"disk": f"{max(model.workload.disk, asked):g}GB"}


def console_of(provider: str) -> str | None:
    """Return the address of a provider's console. Only an https address is accepted, whoever wrote the scraper."""
    from ..scrape.registry import load_provider  # This imports the scrapers' client, which takes longer than a plan.

    try:
        console = load_provider(provider).console
    except CatalogError:
        return None  # An imported list has no console.
    return console if console.startswith("https://") else None


def _run_file(options: Mapping[str, Any], config: str | None) -> RunFile:
    path = options.get("file")
    return read_run_file(path, config=config, group=options.get("group")) if path else RunFile(filters={})


def _nodes(options: Mapping[str, Any], run: RunFile) -> int:
    return whole_number(options.get("nodes") or run.nodes, "--nodes")


def _launches(offer: Offer, options: Mapping[str, Any], run: RunFile, config: str | None) -> Iterator[Launch]:
    """Yield the launchers that accept an offer, in the order of preference.

    A run file's own launcher comes first. For a cluster SkyPilot comes next, because it turns the fabric on.
    """
    nodes, has_file = _nodes(options, run), bool(options.get("file"))
    preferred = [*([run.kind] if has_file else []), *(["skypilot"] if nodes > 1 else [])]
    for target in dict.fromkeys([*preferred, *(name for name, target in TARGETS.items() if target.rents)]):
        for given in (
            (options, {**options, "image": "IMAGE"})
            if not (run.image or options.get("image") or options.get("model"))
            else (options,)
        ):
            try:
                render(offer, target, config=config, **{**given, "file": run if has_file else None})
            except UsageError:
                continue
            holds = TARGETS[target].holds
            replicas = run.replicas if run.kind == target or "replicas" in holds else 1
            machines = (nodes if "nodes" in holds else 1) * replicas
            yield Launch(offer.id, target, given, tuple(losses(run, target, nodes)), machines)
            break
