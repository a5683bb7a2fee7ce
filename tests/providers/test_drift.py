"""The contract, when an API drifts: no change to one field gives another price, a sell-out or a made-up offer."""

from importlib import import_module

import pytest

from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_catalog.scrape.session import Want
from tests.support.drift import ABSENCES, Sweep
from tests.support.scraping import AT, OURS, scrape


def sweeps(name, maps):
    """With the sample's keys, and without where that is another way through the scraper."""
    sample = load_sample(name)

    def reply(request):
        return sample.reply(request, AT)

    # More GPUs than that only make RunPod ask the same question again.
    yield Sweep(name, reply, sample.environment, maps, Want(max_gpus=2) if name == "runpod" else Want())
    if sample.environment and not load_provider(name).missing_keys({}) and not scrape(name, reply).poll.failed:
        yield Sweep(name, reply, {}, maps)


@pytest.mark.slow
@pytest.mark.parametrize("name", OURS)
def test_a_dropped_null_renamed_or_retyped_field_gives_no_false_data(name):
    declared = import_module(f"tests.providers.test_{name}")
    meant = getattr(declared, "ABSENCE_MEANS", {})
    faults = {
        (field, how): fault
        for sweep in sweeps(name, getattr(declared, "MAPS", ()))
        for field in sweep.fields
        for how, fault in sweep.faults(field)
    }
    unmeant = [(field, how) for field, how in faults if how not in ABSENCES or field not in meant]
    assert not unmeant, "\n".join(f"{field} {how}: {faults[field, how]}" for field, how in unmeant)
    assert meant.keys() <= {field for field, _ in faults}, "ABSENCE_MEANS lists a field whose absence does no harm"
