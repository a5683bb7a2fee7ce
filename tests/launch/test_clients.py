"""Launch settings for each kind of GPU offer in every sample, put to the real dstack and SkyPilot."""

import json
import math
import re
import shutil
from functools import partial
from pathlib import Path

import pytest

from gpuhunt_catalog import UsageError, render
from gpuhunt_catalog.launch.dstack_backends import BACKENDS
from gpuhunt_catalog.model.skypilot import CLOUDS
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.publish.collect.run import collect_one
from gpuhunt_catalog.scrape.run import Origin
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_catalog.settings import Settings
from tests.launch.runfiles.test_work import FILES
from tests.launch.test_sweep import one_of_each_kind
from tests.support.programs import catalog, client
from tests.support.scraping import OURS

pytestmark = pytest.mark.programs

# Those that dstack asks itself, by a part of their hosts' names. The rest it reads from our feed.
ASKED_LIVE = ("lium", "daytona", "vultr", "jarvislabs", "digitalocean", "seeweb", "hotaisle")
ADDED = {"env": ["A=1", "B"], "port": 81, "command": ["python", "other.py"]}


def rendered_or_refused(offers, target, **options):
    texts, refusals = {}, {}
    # A Lambda type that is sold out everywhere has no region, so our feeds, which stand in for the peers', lack it.
    for offer in (offer for offer in offers if offer.region or offer.provider != "lambdalabs"):
        try:
            texts[offer] = render(offer, target, **options)
        except UsageError as error:
            refusals[offer] = str(error)
    return texts, refusals


def is_it(found, offer):
    if BACKENDS[offer.provider].same_names:
        return found["name"] == offer.provider_data.get("tpu_type", offer.instance_name)
    # It names machines in its own way there, and adds the price of the disk.
    return found["gpus"] == offer.gpu_count and found["price"] == pytest.approx(offer.native_price, rel=0.1, abs=0.15)


def is_alike(found, offer, first):
    """Return whether a machine that dstack found has the offer's GPUs and market, and the place of the first found."""
    is_spot = offer.spot and not BACKENDS[offer.provider].lists_spot_as_on_demand
    if found["spot"] != is_spot or (offer.region and found["region"] != first["region"]):
        return False
    if offer.gpu_vendor == "google" or not found["gpus"]:
        return is_it(found, offer)
    sizes = found["gpu_memory"], found["gpu_memory"] / found["gpus"]  # On DigitalOcean it reports that of all GPUs.
    has_memory = not offer.gpu_memory or pytest.approx(offer.gpu_memory, rel=0.11) in sizes
    return found["gpus"] == math.ceil(offer.gpu_count) and found["gpu"] == first["gpu"] and has_memory


def cloud_reply(samples, at, request):
    return samples[next(name for name in ASKED_LIVE if name in request.url.host)].reply(request, at)


def test_dstack_accepts_and_finds_every_offer_that_is_not_refused(place, serve, tmp_path):
    at, samples = now(), {name: load_sample(name) for name in OURS}
    for name, sample in samples.items():
        collect_one(place.store, Settings(), name, at, origin=Origin(sample.transport(at), sample.environment))
    server = serve(partial(cloud_reply, samples, at))
    catalog("export", "gpuhunt", tmp_path, "--min-chance", "0")
    offers = one_of_each_kind(place.catalog().query())
    texts, refusals = rendered_or_refused(offers, "dstack", image="a")
    assert [reason for reason in refusals.values() if not re.search("dstack|cannot be rented", reason)] == []
    assert {offer.provider for offer in texts} == BACKENDS.keys() - {"vastai"}
    more = list(rendered_or_refused(offers, "dstack")[0].values())[::10]  # With its own image.
    for name, text in FILES.items():
        (path := tmp_path / name).write_text(text)
        more.append(render(next(offer for offer in texts if offer.provider == "aws"), "dstack", file=path))
        more.append(render(next(offer for offer in texts if offer.provider == "aws"), "dstack", file=path, **ADDED))

    (tmp_path / "texts.json").write_text(json.dumps([*texts.values(), *more]))
    code = Path(__file__).with_name("ask_dstack.py").read_text()
    arguments = tmp_path / "texts.json", server.url, "made-up-team"
    answers, _ = client("dstack", code, *arguments, GPUHUNT_CATALOG_URL=f"file://{tmp_path}/v3")
    missed = [
        (offer.provider, offer.instance_name, offer.gpu_count, offer.region, offer.spot, offer.price, found)
        for offer, found in zip(texts, answers, strict=False)
        if not any(is_it(candidate, offer) for candidate in found)
        and not (offer.stock == "sold_out" and offer.provider in ASKED_LIVE)  # The cloud no longer lists it.
    ]
    missed += [
        (offer.provider, offer.instance_name, offer.gpu_memory, offer.region, offer.spot, "also selects", machine)
        for offer, found in zip(texts, answers, strict=False)
        for machine in found
        if not is_alike(machine, offer, found[0])
    ]
    assert not missed, "\n".join(map(str, missed))


def test_skypilot_accepts_every_task_and_prices_it_as_we_do(samples, tmp_path):
    catalog("export", "skypilot", tmp_path / "feed", "--store", samples.url)
    (tmp_path / "feed/common").mkdir()
    (tmp_path / "feed/common/accelerators.csv").write_text(
        "AcceleratorName,Clouds\nH100,[]\n"
    )  # Or it would fetch one.
    shutil.copytree(tmp_path / "feed", Path.home() / ".sky/catalogs/v8")
    offers = one_of_each_kind(samples.catalog().query())
    texts, refusals = rendered_or_refused(offers, "skypilot", disk=80)
    texts |= rendered_or_refused(offers[::2], "skypilot", image="a")[0]
    assert [reason for reason in refusals.values() if not re.search("(?i)skypilot|cannot be rented", reason)] == []
    exported = {cloud.provider for cloud in CLOUDS.values()} - {"vastai"}
    assert {offer.provider for offer in texts} == exported | {"aws", "gcp", "oci"}
    more = []
    for name, text in FILES.items():
        (path := tmp_path / name).write_text(text)
        more.append(render(next(offer for offer in texts if offer.provider == "runpod"), "skypilot", file=path))
        more.append(
            render(next(offer for offer in texts if offer.provider == "runpod"), "skypilot", file=path, **ADDED)
        )
    (tmp_path / "texts.json").write_text(json.dumps([*texts.values(), *more]))
    code = """
import json, sys, yaml, sky
from sky.catalog import nebius_catalog
from sky.utils import common_utils, schemas
nebius_catalog._get_df = lambda: nebius_catalog._static_df  # It would otherwise ask Nebius for the account's prices.
found = []
for text in json.load(open(sys.argv[1])):
    config = yaml.safe_load(text)
    common_utils.validate_schema(config["resources"], schemas.get_resources_schema(), "")
    if config["resources"]["infra"].partition("/")[0] in ("aws", "gcp", "oci"):  # It has no catalog of these here.
        found.append(None)
        continue
    for key in ("envs", "secrets"):
        config[key] = {name: value or "given" for name, value in config.get(key, {}).items()}
    [wanted] = sky.Task.from_yaml_config(config).resources
    wanted.validate()
    choices = [wanted]
    if not wanted.instance_type:
        choices = wanted.cloud._get_feasible_launchable_resources(wanted).resources_list
    found.append([each.get_cost(3600) for each in choices])
print(json.dumps(found))"""
    answers, _ = client("skypilot", code, tmp_path / "texts.json", SKYPILOT_DISABLE_USAGE_COLLECTION="1")
    missed = [
        (offer.provider, offer.instance_name, offer.region, offer.spot, offer.price, found)
        for offer, found in zip(texts, answers, strict=False)
        if offer.provider in exported and not (found and min(found) <= offer.price * 1.1 + 0.01)
    ]
    assert not missed, "\n".join(map(str, missed))
