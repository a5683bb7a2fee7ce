"""This module holds every question to the filters under `[policy]` in the configuration."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from ..model.errors import UsageError, misspelled
from ..model.providers import provider_name
from .columns import Mask
from .conditions import Condition, Filterable
from .filters import MARKETS, Question, without_moving
from .values import words
from .watches import check_keys, refuse_volume


class Policy:
    """A policy defines the offers that a team may use. A question can only narrow that set."""

    def __init__(self, filters: Mapping[str, Any]) -> None:
        try:
            for own in (filters, *filters.get("any_of", ())):
                check_keys(own if isinstance(own, Mapping) else {})
            # A policy that says nothing of GPUs allows any machine, and leaves retired offers to the question.
            whole = {"gpu": "0..", **filters, "include_retired": True}
            self._now, self._ever = Question(whole, refuse_volume), Question(without_moving(whole), refuse_volume)
        except (UsageError, TypeError) as error:
            raise UsageError(f"The configuration's [policy]: {error}") from None
        text = ", ".join(f"{name} = {value!r}" for name, value in filters.items())
        self._label = f"the configuration's [policy] ({text})"
        sets = (filters, *filters.get("any_of", ()))
        self.moving = self._ever.moving(whole)  # `bind` leaves these filters out of a question about the past.
        named = (name for own in sets for name in words(own.get("exclude", []), "name to exclude"))
        self._excluded = [name for name in named if re.fullmatch("[A-Za-z]+", name)]
        self._follows_stock = any(own.keys() & {"in_stock", "min_chance"} for own in sets)
        self.spot_only = filters.keys() & MARKETS == {"spot"} and filters["spot"] is True

    def check_exclusions(self, providers: Collection[str]) -> None:
        """Refuse a misspelt provider under `exclude`, which would allow what it was meant to forbid."""
        for name in self._excluded:
            if provider_name(name) not in providers and (meant := misspelled(name, providers)):
                raise UsageError(f'The configuration\'s [policy] excludes "{name}". Did you mean {meant}?')

    def bind(self, question: Question, *, past: bool) -> None:
        """Add the policy's filters to a question. With `past`, the policy's filters on price and stock are left out."""
        policy = self._ever if past else self._now

        def test(view: Filterable) -> Mask:
            if self._follows_stock:
                return policy.takes(view)
            return view.columns.cached(policy, lambda: policy.takes(view))

        question.conditions.insert(0, Condition(self._label, test, essential=True))
        if question.providers is None and not past:  # Only the whole catalog can tell a misspelt name from a right one.
            question.policy = policy
