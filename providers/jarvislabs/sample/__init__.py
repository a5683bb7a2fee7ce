"""Made-up replies of JarvisLabs' API, for an account that pays in rupees."""

from datetime import datetime

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("JL_API_KEY",)
# GPU, its GB, region, workload, most GPUs, INR for one GPU.
_FLEET = (
    ("L4", 24, "india-noida-01", "container", 2, 42),
    ("L4", 24, "india-noida-01", "vm", 2, 42),
    ("A100-80GB", 80, "india-noida-01", "container", 2, 140),
    ("A30", 24, "india-noida-01", "container", 1, 38),
    ("RTX-PRO6000", 96, "india-chennai-01", "vm", 4, 175),
    ("H200", 141, "europe-01", None, None, 350),
)
_TERM_SHARES = {"reserved_1m": 0.97, "reserved_3m": 0.95, "reserved_6m": 0.93, "reserved_1y": 0.9, "reserved_2y": 0.85}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    servers = []
    for gpu, vram, region, workload, most, rupees in _FLEET:
        free = int(level(f"jarvislabs/{gpu}/{workload}", at) * 6)
        server: dict[str, object] = {
            "gpu_type": gpu,
            "region": region,
            "workload_type": workload,
            "price_per_hour": rupees,
            "spot_price": round(rupees * 0.6) if workload else None,
            "spot_only_server": gpu == "A30",
            "vram": str(vram),
            "cpus_per_gpu": 24,
            "ram_per_gpu": 128,
            "num_free_devices": max(free - 1, 0),
            "effective_num_free_devices": free,
            "spot_num_free_devices": max(free - 1, 0),
        }
        if most:
            server |= {"num_gpus": str(most), "reserved_pricing": _reserved(rupees)}
        servers.append(server)
    shape = {
        "vcpus": 8,
        "ram_gb": 32,
        "price": 18,
        "reserved_pricing": _reserved(18),
        "available": True,
        "regions": {"india-noida-01": True, "europe-01": False},
    }
    cpus = {"workload_type": "container", "combinations": [shape]}
    return httpx.Response(200, json={"server_meta": servers, "cpu_meta": cpus, "currency": "INR"})


def _reserved(rupees: float) -> dict[str, float]:
    return {name: round(rupees * share, 2) for name, share in _TERM_SHARES.items()}
