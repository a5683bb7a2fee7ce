from dataclasses import replace

import pytest

from gpuhunt_catalog.model.gpus import parse_gpu
from gpuhunt_catalog.model.listing import Listing, offer_id

POD = Listing(instance_name="NVIDIA H100 80GB HBM3", gpu_count=8, region="EU-NL-1", tier="secure", price=1)
BARE = Listing(instance_name="a", price=1)


def test_ids_are_fixed_for_ever():
    assert offer_id("runpod", POD) == "4sbodn6zbrt2"
    assert offer_id("acme", BARE) == "xxu5ukun6j2k"
    slice_ = Listing(instance_name="é", gpu_count=1 / 6, region="r", zone="z", spot=True, native_key="k", price=1)
    assert offer_id("acme", slice_) == "rsinuwcangra"


def test_equal_values_spelled_differently_give_one_id():
    assert offer_id("p", replace(BARE, gpu_count=1)) == offer_id("p", replace(BARE, gpu_count=1.0))
    assert offer_id("p", replace(BARE, gpu_count=1 / 6)) == offer_id("p", replace(BARE, gpu_count=0.1667))
    assert offer_id("p", replace(BARE, region="")) == offer_id("p", BARE)


def test_price_sizes_and_our_gpu_name_are_no_part_of_an_id():
    assert offer_id("runpod", replace(POD, price=9, cpu=3, memory=5, gpu=parse_gpu("L4"))) == offer_id("runpod", POD)


@pytest.mark.parametrize(
    "change", [{"region": "None"}, {"region": "x"}, {"zone": "x"}, {"tier": "x"}, {"native_key": "x"}, {"spot": True}]
)
def test_each_identity_field_tells_offers_apart(change):
    others = [BARE, replace(BARE, gpu_count=10), replace(BARE, instance_name="ax")]
    assert offer_id("p", replace(BARE, **change)) not in {offer_id("p", other) for other in others}
