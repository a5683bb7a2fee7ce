"""This module works out whether serving or fine-tuning a model fits a machine. Sizes are GiB for one GPU.

The overhead of serving is fitted to the logs of vLLM 0.19. docs/models.md gives the error.
"""

import math
from dataclasses import dataclass

from ..model.fit import Fit
from .cards import Card
from .formats import FORMATS, Format
from .shape import Shape

TASKS = ("serve", "lora", "qlora", "finetune")
UTILIZATION, TIGHT_UTILIZATION = 0.90, 0.95
_GIB = 2**30
_IMAGE_GB = 40  # A container image with CUDA takes about this much disk, with room to unpack.
_TRAINING_MARGIN, _LEAST_TRAINING_OVERHEAD = 1.3, 1.5
_ADAPTER_BYTES = 0.003 * 16  # An adapter has about 0.3% of the model's parameters, each with its optimizer state.
_BLOCK = 128  # Quantized weights are scaled in blocks, which a split should not cut.


@dataclass(frozen=True, kw_only=True)
class Workload:
    """A workload is one model with its task, its number format, its context and its batch."""

    shape: Shape
    stored: Format
    format: Format
    download: float  # Bytes.
    task: str
    context: int
    batch: int

    def fit(self, card: Card, count: int, nodes: int = 1) -> Fit | None:
        """Return how the work fits `nodes` machines with `count` such cards each, or None if it does not."""
        if not self.runs_on(card):
            return None
        if self.task != "serve":
            return self._training(card, count * nodes)
        fits = [fit for split in self.splits(count) if (fit := self._serving(card, split, nodes))]
        return max(
            fits,
            key=lambda fit: (not fit["tight"], self.splits_evenly(fit["gpus"] // nodes), fit["gpus"]),
            default=None,
        )

    def runs_on(self, card: Card) -> bool:
        """Return whether the card can compute in the number formats that the work needs."""
        least = self.format.least_capability if self.task == "serve" else 7.0
        if self.shape.needs_bfloat16 or self.task == "finetune":
            least = 8.0
        if self.format.cache_bytes == 1 and self.task == "serve":
            least = 8.9
        on_amd = self.format.on_amd and card.is_supported_amd(small_floats="fp" in self.format.name)
        return card.capability >= least or on_amd

    def splits(self, count: int) -> list[int]:
        """Return the numbers of GPUs among which the attention heads can be divided."""
        heads, kv_heads = self.shape.heads, self.shape.kv_heads
        sizes = (size for size in (1, 2, 4, 8) if size <= count and heads % size == 0)
        return [size for size in sizes if kv_heads % size == 0 or size % kv_heads == 0]

    def splits_evenly(self, split: int) -> bool:
        """Return whether a split leaves the blocks of quantized weights whole. vLLM refuses some that do not."""
        has_no_blocks = self.stored.bytes == 2 or self.stored.name == "mxfp4"  # vLLM pads MXFP4's weights to fit.
        return split == 1 or has_no_blocks or self.shape.narrowest_mlp % (split * _BLOCK) == 0

    def weights(self, split: int) -> float:
        """Return the memory that the weights take on each GPU."""
        return self.format.weights(self.shape) / split / _GIB

    def cache(self, card: Card, split: int) -> float:
        """Return the memory that one request of the whole context takes on each GPU."""
        shape = self.shape
        counts = (shape.full_layers, shape.sliding_layers, shape.linear_layers)
        # vLLM pads the layers of each kind to whole groups, of the size of the rarest kind.
        group = min(filter(None, counts))
        full, sliding, linear = (math.ceil(count / group) * group for count in counts)
        prefill = 16_384 if card.usable >= 160 else 8192 if _is_large(card) else 2048
        tokens = full * self.context + sliding * min(self.context, shape.window + prefill)
        heads = 1 if shape.latent else max(shape.kv_heads / split, 1)
        # The one measured hybrid takes a little over twice its state for each request.
        return (
            tokens * heads * shape.head_values * self.format.cache_bytes + 2 * linear * shape.state_bytes / split
        ) / _GIB

    def overhead(self, card: Card, split: int) -> float:
        """Return what vLLM takes beside the weights and the cache. Most of it is the sampler's buffers."""
        sequences = 1024 if _is_large(card) else 256
        return max(1.2, 0.5 + 15 * sequences * self.shape.vocabulary / _GIB) + (0.3 if split == 1 else 2.2)

    @property
    def disk(self) -> int:
        """Return the GB of disk for the weights and the image, and for a full fine-tune one checkpoint too."""
        checkpoint = 14 * self.shape.parameters if self.task == "finetune" else 0
        return math.ceil((1.05 * self.download + checkpoint) / _GIB + _IMAGE_GB)

    def _serving(self, card: Card, split: int, nodes: int) -> Fit | None:
        """Return how serving fits when each node has `split` GPUs and an equal share of the layers, or None."""
        weights, overhead, cache = (
            self.weights(split) / nodes,
            self.overhead(card, split),
            self.cache(card, split) / nodes,
        )
        for share in (UTILIZATION, TIGHT_UTILIZATION):
            if (requests := int((share * card.usable - weights - overhead) // cache)) >= self.batch:
                return _fit(
                    card, split * nodes, weights, self.batch * cache, overhead, requests, tight=share > UTILIZATION
                )
        return None

    def _training(self, card: Card, gpus: int) -> Fit | None:
        """Return how training fits, or None. The state is sharded over all the GPUs, and each GPU has its own batch."""
        shape = self.shape
        if self.task == "finetune":
            # One GPU trains in pure bfloat16, and several with float32 master weights and Adam.
            state = (8.0 if gpus == 1 else 16) * shape.parameters
            # At its leanest, one GPU pages the optimizer out to RAM, and several GPUs keep all of it in bfloat16.
            least = (2.0 if gpus == 1 else 8) * shape.parameters
        else:
            weights = (FORMATS["int4"] if self.task == "qlora" else self.format).weights(shape)
            state = least = weights + _ADAPTER_BYTES * shape.parameters
        if (least := least / gpus / _GIB + _LEAST_TRAINING_OVERHEAD) > card.usable:
            return None
        per_token = shape.hidden * (2 * shape.layers + 34) + 10 * shape.vocabulary
        state, activations = state / gpus / _GIB, self.batch * self.context * per_token / _GIB
        overhead = 2 + (_TRAINING_MARGIN - 1) * (state + activations + 2)
        fit = _fit(card, gpus, state, activations, overhead, None, tight=state + activations + overhead > card.usable)
        fit["memory_least"] = round(least, 2)
        return fit


def _is_large(card: Card) -> bool:
    """Return whether vLLM uses its larger default batch sizes on this card."""
    return card.usable >= 70 and card.name != "A100"


def _fit(
    card: Card, gpus: int, weights: float, cache: float, overhead: float, requests: int | None, *, tight: bool
) -> Fit:
    return Fit(
        gpus=gpus,
        memory_needed=round(weights + cache + overhead, 2),
        memory_least=None,
        memory_usable=round(card.usable, 2),
        weights=round(weights, 2),
        cache=round(cache, 2),
        overhead=round(overhead, 2),
        requests=requests,
        tight=tight,
    )
