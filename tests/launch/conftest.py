import shutil

import pytest

from gpuhunt_catalog.model.listing import offer_id
from tests.support.catalogs import Place, listing
from tests.support.programs import catalog, catalog_json

H100 = "NVIDIA H100 80GB HBM3"


@pytest.fixture(scope="session")
def first_fleet(tmp_path_factory, sealed_environment):
    """The store that each test's `fleet` is a copy of, and its offers' ids."""
    place = Place(tmp_path_factory.mktemp("fleet"))
    pod = {"tier": "secure", "memory": 125, "cpu": 20, "shared_memory": False, "network_volumes": True, "price": 3}
    vm = {"region": "eu-west-1", "country": "IE", "stock": "unknown", "shared_memory": True, "network_volumes": True}
    host = {"region": "eu-west", "flags": ("sized-at-launch",), "price": 2.04}
    classes = {
        "gpu": {"vendor": "nvidia", "model": "h100", "ram": "80Gi", "interface": "sxm"},
        "storage_classes": ["beta2", "default"],
    }
    rows = {
        "runpod": {
            "ro": listing(H100, **pod),
            "ro8": listing(H100, **pod | {"gpu_count": 8, "price": 24, "stock": "sold_out"}),
            "no8": listing(H100, **pod | {"gpu_count": 8, "price": 24, "region": "EUR-NO-1", "country": "NO"}),
            "se": listing(
                "NVIDIA GeForce RTX 4090", "RTX 4090", **pod | {"region": "EU-SE-1", "network_volumes": False}
            ),
            "amd": listing("AMD Instinct MI300X OAM", "MI300X", **pod | {"region": "US-TX-1", "country": "US"}),
            "community": listing(H100, **pod | {"region": None, "country": None, "tier": "community"}),
            "cpu": listing("cpu3c-4-8", None, **pod | {"cpu": 4, "memory": 8}),
        },
        "aws": {
            "small": listing("g6.xlarge", "L4", **vm, memory=8, cpu=4, zone="eu-west-1a"),
            "large": listing("p5.4xlarge", **vm, memory=256, cpu=16),
            "spot": listing("p5.4xlarge", **vm, memory=256, cpu=16, spot=True),
        },
        "akash": {
            "ram": listing("h100", **host, native_key="one", shared_memory=True, provider_data=classes),
            "bare": listing(
                "h100", **host, native_key="two", shared_memory=False, provider_data={"gpu": classes["gpu"]}
            ),
        },
    }

    for provider, listings in rows.items():
        place.publish(0, list(listings.values()), provider)
    ids = {
        name: offer_id(provider, machine) for provider, listings in rows.items() for name, machine in listings.items()
    }
    return place.url, ids


@pytest.fixture
def fleet(first_fleet, place):
    """Offers of three clouds, by a short name, and three registered volumes."""
    store, ids = first_fleet
    shutil.copytree(store, place.url, dirs_exist_ok=True)
    for volume in (
        "--name my-volume --backend runpod --region eu-ro-1 --volume-id vol123",
        "--name north --backend runpod --region EUR-NO-1 --volume-id vol456",
        "--name disk --backend aws --type ebs --region eu-west-1 --zone eu-west-1b",
    ):
        catalog("volume", "register", *volume.split())
    return dict(ids)


@pytest.fixture
def found(fleet):
    """The short names of a query's offers."""

    def names(*arguments):
        ids = {offer["id"] for offer in catalog_json("query", *arguments)}
        return " ".join(sorted(name for name in fleet if fleet[name] in ids))

    return names
