import csv

import pytest

from gpuhunt_catalog.model.gpu_table import FAMILIES
from gpuhunt_catalog.model.gpus import Gpu, parse_gpu, tpu_chips


@pytest.mark.parametrize(
    ("text", "reported", "expected"),
    [
        ("NVIDIA H100 80GB HBM3", 80, ("H100", "SXM", "nvidia", 80)),
        ("H100-80G-PCIe-NVLink", None, ("H100", "PCIe", "nvidia", 80)),
        ("H100NVL", 80, ("H100", "NVL", "nvidia", 94)),
        ("H100", 93.6, ("H100", "NVL", "nvidia", 94)),
        ("NVIDIA H200 NVL", 143, ("H200", "NVL", "nvidia", 141)),
        ("B300 SXM6 AC", 262.5, ("B300", "SXM", "nvidia", 288)),
        ("A100", None, ("A100", None, "nvidia", None)),
        ("A100 SXM4 40GB", 320, ("A100", "SXM", "nvidia", 40)),
        ("A10G", 22.4, ("A10G", None, "nvidia", 24)),
        ("L40S", 192, ("L40S", None, "nvidia", 48)),
        ("A10", 4, ("A10", None, "nvidia", 4)),
        ("RTX 4090", 48, ("RTX4090", None, "nvidia", 48)),
        ("RTX 4070S Ti", None, ("RTX4070TiSUPER", None, "nvidia", 16)),
        ("RTX 3060 laptop", 6, ("RTX3060", "Laptop", "nvidia", 6)),
        ("RTX_A6000", None, ("A6000", None, "nvidia", 48)),
        ("Q RTX 6000", 22.5, ("RTX6000", None, "nvidia", 24)),
        ("NVIDIA RTX 6000 Ada Generation", 48, ("RTX6000Ada", None, "nvidia", 48)),
        ("RTX PRO Server 6000", None, ("RTXPRO6000", "Server", "nvidia", 96)),
        ("pro6000we", None, ("RTXPRO6000", "Workstation", "nvidia", 96)),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition MIG 1g.24gb", 24, ("RTXPRO6000", "MIG", "nvidia", 24)),
        ("H100 MIG", None, ("H100", "MIG", "nvidia", None)),
        ("AMD Instinct MI300X OAM", 192, ("MI300X", None, "amd", 192)),
        ("Gaudi HL-205", 32, ("Gaudi", None, "intel", 32)),
        ("tpu-v5litepod-8", 128, ("TPUv5e", None, "google", 16)),
        ("NVIDIA R900 Ultra 512GB", None, ("R900ULTRA", None, "nvidia", 512)),
        ("RTX 4090 Ti", 24, ("RTX4090TI", None, None, 24)),
    ],
)
def test_each_spelling_gives_family_variant_vendor_and_nominal_memory(text, reported, expected):
    assert parse_gpu(text, reported) == Gpu(*expected)


@pytest.mark.parametrize("text", ["unknown", "N/A", "NVIDIA", ""])
def test_text_that_names_no_model_is_no_gpu(text):
    assert parse_gpu(text) is None


def test_our_own_names_parse_to_themselves():
    assert [name for name in FAMILIES if parse_gpu(name).name != name] == []


def test_tpu_shapes_count_chips_or_cores():
    assert [tpu_chips(shape) for shape in ("v5litepod-8", "tpu-v6e-4", "v5p-8", "v2-8", "H100")] == [8, 4, 4, 4, None]


def test_every_recorded_name_is_a_known_family_and_a_size_that_it_can_have(shared):
    rows = list(csv.DictReader((shared / "data/gpu-names.csv").read_text().splitlines()))
    assert len(rows) == 894
    for row in (row for row in rows if row["raw_name"] != "unknown"):
        reported = float(row["vram"] or 0) / (1024 if row["vram_unit"] in ("MiB", "MB") else 1)
        gpu = parse_gpu(row["raw_name"], reported)
        family = FAMILIES[gpu.name]
        # The model's number is in the name that it came from.
        assert "".join(filter(str.isdigit, gpu.name)) in "".join(filter(str.isdigit, row["raw_name"])), row
        assert gpu.memory in (None, *family.sizes, *family.rare_sizes) or gpu.memory == round(reported), row
        assert gpu.memory is None or gpu.memory <= max(family.sizes + family.rare_sizes), row
