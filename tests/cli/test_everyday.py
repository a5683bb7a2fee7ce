"""What a new user types, and what they must be told."""

import os
import subprocess

import pytest

from gpuhunt_catalog.model.gpus import Gpu, parse_gpu
from gpuhunt_catalog.model.times import now
from tests.support.catalogs import listing
from tests.support.programs import CATALOG, catalog, catalog_json, cells, in_terminal


@pytest.fixture
def market(place):
    sizes = {"cpu": 8, "memory": 32, "disk_size": 450}
    rows = {
        "aws": [
            listing("g5.2xlarge", "A10G", price=1.2, stock="unknown", machine_kind="vm", **sizes),
            listing("p5.4xlarge", price=1.5, stock="unknown", spot=True, region="us-east-1", country="US"),
        ],
        "lambdalabs": [listing("gpu_1x_h100", price=3, machine_kind="vm", country="US")],
        "shadeform": [
            listing("resold", price=3.1, cloud="Lambda", country="US"),
            listing("other", price=2.9, cloud="massed_compute", stock="sold_out", country=None),
        ],
        "vastai": [
            listing("old", cuda_version="12.9", machine_kind="container", country="CN"),
            listing("new", cuda_version="12.10", machine_kind="container", price=2.1),
            listing("untold", machine_kind="container", price=2.2),
            listing("amd", "MI300X", machine_kind="vm", price=2.3),
        ],
        "akash": [listing("chosen", "L4", price=1, flags=("sized-at-launch",))],
    }
    for provider, listings in rows.items():
        place.publish(now(), listings, provider)
    return place


def names(*arguments):
    return " ".join(sorted(offer["instance_name"] for offer in catalog_json("query", *arguments)))


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ("--cloud lambda", "gpu_1x_h100 resold"),
        ("--cloud MassedCompute,aws", "g5.2xlarge other p5.4xlarge"),
        ("--cloud shadeform", ""),
        ("--instance P5* --instance old", "old p5.4xlarge"),
        ("--exclude vast,lambda --exclude l4", "g5.2xlarge other p5.4xlarge"),
        ("--exclude china,h100 --exclude g5.*", "amd chosen"),
        ("--exclude H100:1,1xL4,A10G:2", "amd g5.2xlarge"),
        ("--cuda 12.10", "g5.2xlarge gpu_1x_h100 new"),
        ("--cuda 12.9+ --provider vastai", "new old"),
        ("--cpu 8.. --memory 4x", "chosen g5.2xlarge"),
        ("--memory 64GB..", "chosen"),
    ],
)
def test_a_filter_finds(market, arguments, found):
    assert names(*arguments.split()) == found


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("query --at 2999-01-01", 0, "is in the future"),
        ("history --since 2999-01-01", 0, "is in the future"),
        ("query --gpu A10 --provider aws", 0, "there is the A10G"),
        ("query --region na", 0, "read as Namibia. For more than that, write north-america"),
        ("query --cloud lamda", 0, "Did you mean Lambda?"),
        ("query --instance p5.4xlrge", 0, "Did you mean p5.4xlarge?"),
        ("query --exclude vastia", 0, "leaves out nothing here. Did you mean vastai?"),
        ("query --exclude china", 0, "keeps the offers whose country is unknown"),
        ("query --cuda 12.8", 0, "lets in VMs"),
        ("query --cuda new", 2, "is not a CUDA version"),
        ("query --group-by cuntry", 2, "Did you mean country?"),
        ("show zzzz", 1, "No offer has the id"),
    ],
)
def test_what_is_assumed_or_cannot_be_meant_is_said(market, arguments, status, message):
    assert message in catalog(*arguments.split(), status=status).stderr


def test_a_group_has_its_counts_and_its_first_offer(market):
    groups = catalog_json("query", "--gpu", "H100", "--group-by", "country")
    assert [(group["group"], group["group_offers"], group["group_in_stock"], group["price"]) for group in groups] == [
        ("US", 3, 2, 1.5),
        ("CN", 1, 1, 2),
        ("RO", 2, 2, 2.1),
        ("unknown", 1, 0, 2.9),
    ]
    table = catalog("query", "--group-by", "gpu,provider", "--limit", "2")
    assert ([row["PROVIDER"] for row in cells(table)], "the first 2 of 7" in table.stderr) == (["akash", "aws"], True)


def test_show_gives_all_of_one_offer(market):
    [offer] = catalog_json("query", "--instance", "g5.2xlarge")
    assert catalog_json("show", offer["id"][:6]) == offer
    lines = [line.split(maxsplit=1) for line in catalog("show", offer["id"]).stdout.splitlines()]
    shown = {name: value.strip() for name, value in lines}
    assert (shown["instance_name"], shown["disk_size"], shown["cuda_version"]) == ("g5.2xlarge", "450 GB", "unknown")


def test_a_wide_table_has_the_instance_and_its_sizes(market):
    [row] = cells(in_terminal(80, "query", "--gpu", "A10G", "--wide"))
    assert [row[name] for name in ("INSTANCE", "VCPUS", "RAM", "DISK")] == ["g5.2xlarge", "8", "32GB", "450GB"]


@pytest.mark.parametrize(
    ("columns", "headers"),
    [
        (100, "ID GPU PROVIDER REGION PRICE/H STOCK CHANCE CHECKED"),
        (90, "ID GPU PROVIDER REGION PRICE/H STOCK CHANCE"),
        (80, "ID GPU PROVIDER REGION PRICE/H STOCK"),
        (70, "ID GPU PROVIDER PRICE/H STOCK"),
    ],
)
def test_a_narrow_terminal_loses_columns_before_any_value_is_cut(place, columns, headers):
    place.publish(now(), [listing(gpu_count=8, price=24, region="us-central-1")], "massedcompute")
    result = in_terminal(columns, "query")
    assert (" ".join(cells(result)[0]), "\N{HORIZONTAL ELLIPSIS}" in result.stdout) == (headers, False)
    assert max(map(len, result.stdout.splitlines())) <= columns


def test_long_names_are_cut_in_a_terminal_and_whole_in_a_pipe(place):
    long = {"cloud": "massedcompute", "region": "northamerica-northeast2", "tier": "community", "spot": True}
    place.publish(now(), [listing("a", "RTX PRO 6000 Workstation", **long)], "primeintellect")
    assert max(map(len, in_terminal(80, "query").stdout.splitlines())) == 80
    assert cells(catalog("query"))[0]["PROVIDER"] == "primeintellect/massedcompute community spot"


def test_the_overviews_name_spot_where_it_was_asked_for(market):
    assert [(row["PROVIDER"], row["PER GPU"]) for row in cells(catalog("gpus", "--spot"))] == [("aws spot", "$1.50")]


def test_a_line_break_in_a_region_starts_no_line(place):
    place.publish(now(), [listing(region="a\nError: b")])
    assert "acme a Error: b," in catalog("query", "--max-price", "1").stderr


def test_data_is_utf8_whatever_the_terminal(place):
    place.publish(now(), [listing(region="Łódź")])
    offer = place.catalog().query()[0].id
    for command in (["query", "--format", "csv"], ["render", offer, "--for", "docker", "--image", "Łódź"]):
        done = subprocess.run([CATALOG, *command], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
        assert "Łódź".encode() in done.stdout


def test_an_export_says_which_clouds_dstack_loses(market, tmp_path):
    assert "dstack finds no offer on azure, gcp" in catalog("export", "gpuhunt", tmp_path / "feed").stderr


def test_a_configuration_that_is_nested_too_deeply_is_refused(configure):
    configure("a = " + "[" * 5000 + "]" * 5000)
    assert "nested too deeply" in catalog("query", status=2).stderr


@pytest.mark.parametrize(
    ("text", "gpu"),
    [
        ("DGX A100 (80GB)", ("A100", "SXM", 80)),
        ("NVIDIA HGX B300", ("B300", "SXM", 288)),
        ("H100 HGX", ("H100", "SXM", 80)),
        ("DGX Spark", ("GB10", None, 128)),
        ("A100SXM440GB", ("A100", "SXM", 40)),
        ("B300SXM288GB", ("B300", "SXM", 288)),
        ("A10080GB", ("A100", None, 80)),
        ("CMP 90HX", ("CMP90HX", None, 10)),
        ("H100-80G-PCIe-k8s", ("H100", "PCIe", 80)),
        ("8x H100", ("H100", None, 80)),
        ("RTX 4090 x2", ("RTX4090", None, 24)),
    ],
)
def test_a_gpus_name_is_read_the_same_from_a_provider_and_from_a_user(place, text, gpu):
    name, variant, memory = gpu
    assert parse_gpu(text) == Gpu(name, variant, "nvidia", memory)
    place.publish(now(), [listing(str(count), text, gpu_count=count) for count in (1, 2, 8)], force=True)
    assert names("--gpu", text) == {"8x H100": "8", "RTX 4090 x2": "2"}.get(text, "1 2 8")
