"""This module describes how a model fits a machine."""

from typing import TypedDict


class Fit(TypedDict):
    """A fit says how much GPU memory a model needs on one machine. Sizes are GiB on each GPU that is used."""

    gpus: int  # These are the GPUs that are used, over all nodes.
    memory_needed: float  # This is the sum of `weights`, `cache` and `overhead`.
    memory_least: float | None  # In training, a run that saves memory in every known way needs at least this.
    memory_usable: float
    weights: float  # In training, this includes the gradients and the optimizer's state.
    cache: float  # In training, this is the activations.
    overhead: float
    requests: int | None  # In serving, this many requests of the whole context fit at once.
    tight: bool
