"""This module estimates the chance that an offer is in stock now, from how often its stock has changed.

Each offer has four counters, in which old polls count less: how often it sold out, how often it came back, its hours in
stock and its hours sold out. An array of counters has a row for each of those and a column for each offer.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]

HALF_LIFE_HOURS = 24
MOST_HOURS_CREDITED = 3  # A longer gap between polls says little about the hours within it.
_PRIOR_FLIPS, _PRIOR_HOURS = 0.25, 1.0


def advance(counters: Floats, was_in: Bools, was_out: Bools, is_in: Bools, hours: Floats) -> Floats:
    """Return the counters after a poll that came `hours` after the last one.

    If the earlier stock was unknown, both `was_in` and `was_out` are false.
    """
    credit = np.minimum(hours, MOST_HOURS_CREDITED)
    gained = np.stack([was_in & ~is_in, was_out & is_in, was_in * credit, was_out * credit])
    # Round to the stored precision, so that replaying many polls gives the same numbers as the commits did.
    advanced: Floats = (counters * 0.5 ** (hours / HALF_LIFE_HOURS) + gained).astype(np.float32)
    return advanced


def chance(counters: Floats, in_stock: Bools, hours: Floats) -> Floats:
    """Return the chance of being in stock, `hours` after the poll that found the state `in_stock`."""
    flips_from_in, flips_from_out, hours_in, hours_out = counters
    up = (flips_from_out + _PRIOR_FLIPS) / (hours_out + _PRIOR_HOURS)
    down = (flips_from_in + _PRIOR_FLIPS) / (hours_in + _PRIOR_HOURS)
    share = up / (up + down)
    result: Floats = share + (in_stock - share) * np.clip(1 - up - down, 0, 1) ** np.maximum(hours, 0)
    return result
