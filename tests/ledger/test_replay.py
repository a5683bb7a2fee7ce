"""For any sequence of polls, the history gives back each catalog exactly as it was."""

import tempfile
from dataclasses import replace
from datetime import timedelta

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuhunt_catalog.ledger.merge import merge
from gpuhunt_catalog.ledger.replay import Step, apply, replay
from gpuhunt_catalog.ledger.validity import set_aside
from gpuhunt_catalog.model.poll import Part, Skip
from gpuhunt_catalog.model.schema import OFFERS, empty
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.model.versions import PartCheck
from gpuhunt_catalog.publish.submit import Mode, submit
from gpuhunt_catalog.publish.upkeep.prune import prunable
from gpuhunt_catalog.publish.upkeep.verify import verify
from gpuhunt_catalog.settings import Settings
from gpuhunt_catalog.store.history import History
from tests.support.catalogs import Place, listing, poll

listings = st.builds(
    listing,
    st.sampled_from("abcde"),
    st.sampled_from(["H100", "H100", None]),
    price=st.sampled_from([1, 1, 1, 2, 0]),
    currency=st.sampled_from(["USD", "USD", "USD", "EUR"]),
    stock=st.sampled_from(["in_stock", "in_stock", "sold_out", "unknown"]),
    cpu=st.sampled_from([None, 4]),
    listed=st.sampled_from([True, True, True, False]),
)
parts = st.builds(Part, stock_feed=st.booleans(), unchanged=st.sampled_from([False, False, False, True]))


@st.composite
def histories(draw, longest):
    at, polls = 0, []
    for _ in range(draw(st.integers(2, longest))):
        at += draw(st.sampled_from([0.25, 1, 1, 1.9, 30, 170, 750]))
        complete = draw(st.dictionaries(st.sampled_from("xy"), parts, min_size=1))
        rows = {name: [] if part.unchanged else draw(st.lists(listings, max_size=4)) for name, part in complete.items()}
        skipped = draw(
            st.lists(st.builds(Skip, st.sampled_from("xy*"), st.just(""), st.sampled_from(["a", None])), max_size=1)
        )
        made = poll(at, rows, skipped=skipped, rates={"EUR": draw(st.sampled_from([1.1, 1.2]))}, drifts=["cpu"])
        polls.append(replace(made, parts=complete))
    return polls


@settings(max_examples=40)
@given(histories(12))
@pytest.mark.slow
def test_replaying_the_history_in_one_go_gives_every_head(polls):
    heads, checks, changes, steps = [empty(OFFERS)], {}, [], []
    for sequence, one_poll in enumerate(polls, 1):
        merged = merge(heads[-1], checks, set_aside(one_poll), sequence)
        checks |= dict.fromkeys(one_poll.parts, PartCheck(one_poll.observed_at))
        heads.append(merged.offers)
        changes.append(merged.changes)
        steps.append(Step(sequence, one_poll.observed_at, tuple(one_poll.parts)))
    log = pa.concat_tables(changes).sort_by("id")
    for sequence in range(1, len(heads)):
        assert apply(empty(OFFERS), log, steps[:sequence]).to_pylist() == heads[sequence].to_pylist()


@settings(max_examples=8)
@given(histories(9))
def test_at_gives_the_catalog_as_it_was_for_every_poll_even_after_pruning(polls):
    with tempfile.TemporaryDirectory() as folder:
        place, as_it_was = Place(folder), []
        everything = {"gpu": "0..", "include_retired": True}
        for one_poll in polls:
            submit(place.store, one_poll, Settings(), Mode(force=True))
            as_it_was.append(list(place.catalog().query(at=one_poll.observed_at, **everything)))
        place.store.blobs.delete(prunable(place.store, "acme", timedelta(0), now()))
        catalog, head = place.catalog(), place.head()
        assert [list(catalog.query(at=one_poll.observed_at, **everything)) for one_poll in polls] == as_it_was
        assert replay(History(place.store, head), head.sequence).to_pylist() == place.store.offers(head).to_pylist()
        assert verify(place.store, "acme") == (head, [])
