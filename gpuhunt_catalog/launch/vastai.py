"""This module writes the commands that rent a Vast.ai offer, with the vendor's own `vastai` program.

An offer is a group of alike machines, so the first command finds the cheapest of them that is still free. dstack and
SkyPilot cannot be held to a country on Vast.ai.
"""

import math
import re
import shlex
from itertools import pairwise

from ..model.errors import UsageError
from .job import Job

_DEFAULT_DISK = 20  # GB.
_HEADROOM = 1.1  # The search allows this factor on the price, in case the cheapest machine has just been taken.
_STORAGE_PRICE = 0.001  # USD for a GB and an hour. Vast.ai's price includes the disk, and few hosts ask more than this.
_FIRST_ID = (
    'import json, sys; asks = json.load(sys.stdin) or sys.exit("No such machine is free."); print(asks[0]["id"])'
)
# Wherever one of these words stands, vastai 1.9.1 joins it to the next argument, unless that is an option.
_VERBS = (
    "accept|add|attach|cancel|change|cleanup|clone|cloud|create|defrag|delete|destroy|detach|get|invite|join|label|launch"
    "|list|prepay|reboot|recycle|reject|remove|reset|run|schedule|search|set|show|start|stop|take|tfa|transfer|unlist|update"
)


def vastai(job: Job) -> str:
    """Return the shell commands that find and rent a machine of this offer."""
    job.needs_offer_of("vastai")
    offer, work = job.offer, job.work
    if job.mounts or job.shm_size:
        raise UsageError("Vast.ai has no network volumes, and no setting for shared memory.")
    if not re.fullmatch(r"[\w .-]+", offer.instance_name):
        raise UsageError(f'Vast.ai cannot be searched for the name "{offer.instance_name}".')
    disk = math.ceil(job.least.get("disk", _DEFAULT_DISK))
    market = "bid" if offer.spot else "on-demand"
    search = ["vastai", "search", "offers", _query(job, disk), "--no-default", "--type", market, "--storage", str(disk)]
    create = ["--image", job.needed_image("vastai"), "--disk", str(disk), "--label", job.name, "--cancel-unavail"]
    if offer.spot:
        create += ["--bid_price", f"{(offer.list_price or offer.price) * _HEADROOM:.4f}"]
    if settings := _settings(job):
        create += ["--env", settings]
    started = shlex.join(create)
    if work.by_name:  # The shell adds the values, so that none is printed.
        given = " ".join(f'-e {name}=\\"${{{name}:?}}\\"' for name in work.by_name)
        started += f'" {given}"' if settings else f' --env "{given}"'
    started += " " + shlex.join(_start(job))
    job.warn_of_open_ports()
    found = shlex.join([*search, "--order", "dph_total", "--limit", "1", "--raw"])
    return f'ask=$({found} | python3 -c {shlex.quote(_FIRST_ID)}) &&\n  vastai create instance "$ask" {started}\n'


def _start(job: Job) -> list[str]:
    """Return the last options of `create instance`, which say what the machine runs."""
    work = job.work
    if not work.words:
        job.warn("the machine starts for SSH, without the image's own command. To run one, give it after `--`.")
        return ["--ssh", "--direct"]
    job.warn("the machine is billed until you destroy it, also after its command has ended.")
    if work.entrypoint:  # The command goes as one argument, so that the vastai program leaves its words alone.
        shell = work.entrypoint[0] if work.script == "".join(work.arguments) else "/bin/sh"
        return ["--entrypoint", shell, "--args", "-c", work.script or ""]
    for word, following in pairwise(work.arguments):
        if re.fullmatch(_VERBS, word) and not following.startswith("-"):
            raise UsageError(f'The vastai program would join "{word}" to "{following}". Give the program\'s name too.')
    return ["--args", *work.arguments]


def _query(job: Job, disk: int) -> str:
    offer = job.offer
    terms = [f"gpu_name={offer.instance_name.replace(' ', '_')}", f"num_gpus={offer.gpu_count:g}", "rentable=true"]
    if offer.gpu_memory:  # Vast.ai counts thousands of MiB, so an 80 GB card has 81.9.
        terms += [f"gpu_ram>={offer.gpu_memory * 0.9:g}", f"gpu_ram<={offer.gpu_memory * 1.1:g}"]
    if offer.country:
        terms.append(f"geolocation={offer.country}")
    if offer.tier == "secure":
        terms.append("datacenter=true")
    if offer.provider_data.get("verification", "verified") == "verified":
        terms.append("verified=true")
    least = {"cpu_cores_effective": job.least.get("cpu"), "cpu_ram": job.least.get("memory"), "disk_space": disk}
    terms += [f"{name}>={size:g}" for name, size in least.items() if size]
    if job.cuda:
        terms.append(f"cuda_vers>={job.cuda}")
    ceiling = (offer.list_price or offer.price) * _HEADROOM
    terms.append(f"min_bid<={ceiling:.4f}" if offer.spot else f"dph_total<={ceiling + disk * _STORAGE_PRICE:.4f}")
    return " ".join(terms)


def _settings(job: Job) -> str:
    """Return the variables and the ports, as `--env` takes them."""
    values = {name: value for name, value in job.work.env.items() if value is not None}
    for name in job.work.env:
        if set(values.get(name, "")) & set("\"'\n") or not name.isidentifier():
            raise UsageError(f"The vastai program cannot pass {name}, because of a quote or a sign in it.")
    ports = [f"-p {port.outside}:{port.inside}{'/udp' if port.udp else ''}" for port in job.work.ports]
    return " ".join([*(f'-e {name}="{value}"' for name, value in values.items()), *ports])
