"""This module lists how dstack 0.22.5 names each of our providers."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ..model.offer import Offer


@dataclass(frozen=True, kw_only=True)
class Backend:
    """This says how dstack names one of our providers and its offers."""

    name: str | None = None  # This is dstack's name for the provider, if that differs from ours.
    same_names: bool = True  # True if dstack spells instance names as we do.
    # This returns dstack's name for the offer's region.
    region: Callable[[Offer], str | None] = lambda offer: offer.region
    # This returns why dstack cannot rent an offer, or None.
    refusal: Callable[[Offer], str | None] = lambda offer: None
    launches: str = ".*"  # dstack 0.22.5 launches only the instance names that match this pattern.
    lists_spot_as_on_demand: bool = False
    one_country: bool = False  # All of the cloud's machines are in one country, so that needs no region.
    sized_by_request: bool = False  # A machine has the least vCPUs and RAM that the run asks for.
    disk: Callable[[float], float] = lambda size: size  # This turns an offer's disk into the size that dstack sees.


def _runpod_refusal(offer: Offer) -> str | None:
    if offer.spot:
        return "dstack cannot rent this offer, since RunPod no longer has spot pods."
    if not offer.region:
        return "dstack places a RunPod pod by its data center, which this offer lacks."
    return None


def _jarvislabs_refusal(offer: Offer) -> str | None:
    return (
        "dstack rents only VMs on JarvisLabs, and this is a container." if offer.machine_kind == "container" else None
    )


def _hotaisle_refusal(offer: Offer) -> str | None:
    return None if offer.gpu_name == "MI300X" else "dstack rents only the MI300X on Hot Aisle."


def _seeweb_refusal(offer: Offer) -> str | None:
    return None if offer.gpu_vendor == "nvidia" else "dstack rents only NVIDIA's GPUs on Seeweb."


def _gcp_refusal(offer: Offer) -> str | None:
    if offer.gpu_vendor == "google":
        if not re.fullmatch(r"(v[23]|v5p|v5litepod|v6e)-[1-8]", offer.provider_data.get("tpu_type", "")):
            return "dstack starts only the TPUs of one host that the TPU API names, from v2 to v6e but for v4."
    elif offer.gpu_name in ("K80", "P4", "P100"):
        return f"dstack passes over the {offer.gpu_name} on GCP."
    elif not offer.gpu_count and not re.match(r"([cmn]4|h3|n2|m1)-|e2-(medium|standard|high)", offer.instance_name):
        return f"dstack passes over {offer.instance_name}: it launches only some of gcp's types."
    return None


BACKENDS = {
    **dict.fromkeys(("cloudrift", "verda"), Backend()),
    "aws": Backend(launches=r"t2\.small|(t3|[cm]5|[cmr]7i|p6-b[23]00|p5|p5en?|p4de?|g[67]e?|gr6|g5|g4dn)\..+"),
    "azure": Backend(
        launches=r"Standard_(D\d+s_v6|E\d+i?s_v6|F\d+s_v2|NC\d+(s_v3|as_T4_v3|ads_A100_v4|adi?s_H100_v5)"
        r"|ND\d+(rs_v2|asr_v4|amsr_A100_v4|isr_H200_v5)|NV\d+adm?s_A10_v5)"
    ),
    "daytona": Backend(same_names=False, sized_by_request=True),
    "digitalocean": Backend(lists_spot_as_on_demand=True),
    "gcp": Backend(refusal=_gcp_refusal),
    "hotaisle": Backend(same_names=False, refusal=_hotaisle_refusal, one_country=True),
    "jarvislabs": Backend(same_names=False, refusal=_jarvislabs_refusal),
    "lambdalabs": Backend(name="lambda"),
    # Lium gives a job's own files a third of the pod's disk, and its feed rounds to the nearest GB.
    "lium": Backend(
        same_names=False,
        region=lambda offer: (offer.region or "").lower().replace(" ", ""),
        disk=lambda size: int((size - 0.5) / 3),
    ),
    "nebius": Backend(launches=r"(gpu-([hb][12]00-sxm|b200-sxm-a|l40s-[ad]|rtx6000)|cpu-(d3|e2)) .+"),
    "oci": Backend(
        launches=r"(?!.*Flex)([BV]M\.(Standard2|GPU3|GPU\.A10)|BM\.(Standard3|Standard\.E[345]|Optimized3|GPU4))\..+"
    ),
    "runpod": Backend(refusal=_runpod_refusal),
    "seeweb": Backend(refusal=_seeweb_refusal),
    "vastai": Backend(refusal=lambda offer: "dstack cannot be held to a country on Vast.ai."),
    "vultr": Backend(
        refusal=lambda offer: "dstack has no spot machines on Vultr." if offer.spot else None,
        launches=r"vbm-(?!4c-32gb$)\d+c-\d+gb(-v\d+|-amd|-\d+-(a100|h100|l40|mi300x)-gpu)?"
        r"|vcg-(a16|a40|l40s|a100)-.+vram|(vc2|vhf|vhp|voc)-.+",
    ),
}
# On these clouds dstack can join our offers into one cluster. On RunPod it rents other machines for that.
WITH_CLUSTERS = ("aws", "azure", "gcp", "jarvislabs", "nebius", "oci", "seeweb", "vultr")
