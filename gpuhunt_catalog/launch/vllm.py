"""This module turns `--model` into the image, the command and the sizes that serve the model with vLLM."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..model.errors import UsageError
from ..model.offer import Offer, gpu_label
from ..query.models import LEAST_CUDA, ModelFilter
from ..sizing.cards import Card
from ..sizing.workload import TIGHT_UTILIZATION, UTILIZATION

# The flags below were checked against this release's source.
IMAGES = {"nvidia": "vllm/vllm-openai:v0.36.0", "amd": "vllm/vllm-openai-rocm:v0.36.0"}
PORT = 8000
SECRETS = ("HF_TOKEN", "VLLM_API_KEY")
# vLLM takes an empty key for no key, and anyone who finds the port could then use the model.
_REQUIRE_KEY = ("/bin/sh", "-c", ': "${VLLM_API_KEY:?must be set to a secret of your choice}"; exec "$0" "$@"')
_MOST_SEQUENCES = 256


@dataclass(frozen=True)
class Serving:
    """This is what a launch of vLLM needs. Sizes are GB."""

    image: str
    command: list[str]
    disk: int
    shm_size: int
    cuda: str | None


def serving(offer: Offer, options: Mapping[str, Any], nodes: int, warn: Callable[[str], object]) -> Serving:
    """Return what vLLM needs to serve a model on an offer. Raise if the model would not start there."""
    model = ModelFilter(options)
    work = model.workload
    if model.id is None:
        raise UsageError("The machine downloads the model, so give --model its id on the Hub, and not a path.")
    if model.task != "serve" or nodes > 1:
        raise UsageError("--model launches vLLM on one machine. For other work, give your own --image and command.")
    if work.format != work.stored and (work.format.name, work.stored.bytes) != ("fp8", 2):
        raise UsageError(f"vLLM cannot convert to {work.format.name}. Give --model a checkpoint that is stored so.")
    is_slice = offer.gpu_count < 1 or offer.gpu_variant == "MIG"
    card = Card(offer.gpu_name or "", offer.gpu_memory or 0, is_slice)
    fit = work.fit(card, 1 if is_slice else int(offer.gpu_count))
    if fit is None or offer.gpu_vendor not in IMAGES:
        cause = "does not fit" if work.runs_on(card) else "cannot run in vLLM on"
        raise UsageError(
            f"{model.id} {cause} {gpu_label(offer)}. `catalog query --model {model.id}` lists what will do."
        )
    if fit["tight"]:
        warn("the model only just fits. If vLLM runs out of memory, give a shorter --context.")
    if not work.splits_evenly(fit["gpus"]):
        warn(f"{fit['gpus']} GPUs cut the blocks of the quantized weights, which vLLM refuses for some models.")
    flags = {
        "--tensor-parallel-size": fit["gpus"],
        "--max-model-len": work.context,
        "--gpu-memory-utilization": TIGHT_UTILIZATION if fit["tight"] else UTILIZATION,
        "--port": PORT,
        "--quantization": "fp8_per_tensor" if work.format != work.stored else None,
        "--kv-cache-dtype": "fp8" if work.format.cache_bytes == 1 else None,
        # A hybrid model does not start unless each sequence that is allowed has room for its state.
        "--max-num-seqs": min(fit["requests"] or 1, _MOST_SEQUENCES) if work.shape.linear_layers else None,
    }
    words = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
    command = [*_REQUIRE_KEY, "vllm", "serve", model.id, *words]
    shm_size = min(2 * fit["gpus"], math.ceil((offer.memory or 32) / 2))
    cuda = "{}.{}".format(*LEAST_CUDA) if offer.gpu_vendor == "nvidia" else None
    return Serving(IMAGES[offer.gpu_vendor], command, work.disk, shm_size, cuda)
