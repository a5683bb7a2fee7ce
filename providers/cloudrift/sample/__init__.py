"""Made-up replies of CloudRift's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

_GB = 2**30
_SITES = {"us-east-nc-nr-1": "US", "eu-central-it-gv-1": "IT", "ap_northeast_kr_se_1": "KR"}
_VOLUMES = {"name": "standard", "cost_per_gb_per_month": 3}
# Name -> brand, GB of each GPU, cents for each, sizes, sites.
_TYPES = {
    "rtx49-8c": ("RTX 4090", 24, 41.0, (1, 2, 4), ["us-east-nc-nr-1", "ap_northeast_kr_se_1"]),
    "rtx59-12c": ("RTX 5090", 32, 63.5, (1, 2), ["eu-central-it-gv-1"]),
    "rtxpro6000-12c": ("RTX PRO 6000", 96, 136.25, (1, 8), ["us-east-nc-nr-1", "eu-central-it-gv-1"]),
    "a100-mig-8c": ("A100 SXM4", 80, 30.0, (1,), ["us-east-nc-nr-1"]),
    "l40s-8c": ("L40S", 48, 70.0, (1,), []),
}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    types = [
        {
            "name": name,
            "brand_short": brand,
            "manufacturer": "Nvidia",
            "cost_per_hour": round(cents * max(counts)),
            "datacenters": [{"name": site, "country_code": _SITES[site], "provider_name": "Example"} for site in sites],
            "variants": [_variant(name, count, at) for count in counts],
        }
        for name, (brand, _, cents, counts, sites) in _TYPES.items()
    ]
    return httpx.Response(201, json={"version": "2025-01-29", "data": {"instance_types": types}})


def _variant(name: str, count: int, at: datetime) -> dict[str, Any]:
    _, vram, cents, _, sites = _TYPES[name]
    free = {site: 1 if count > 2 else 2 for site in sites if level(name + site, at) > 0.2 + 0.06 * count}
    return {
        "name": f"{name}.{count}",
        "cost_per_hour": cents * count,
        "gpu_count": count,
        "mig_profile": "1g.10gb" if "-mig-" in name else None,
        "vram": vram * _GB,
        "cpu_count": 8 * count,
        "logical_cpu_count": 16 * count,
        "dram": 64 * count * _GB,
        "disk": 500 * count * _GB,
        "nodes": 3 * len(sites),
        "nodes_per_dc": dict.fromkeys(sites, 3),
        "available_nodes": sum(free.values()),
        "available_nodes_per_dc": free,
        "ip_availability_per_dc": {site: {"public_ips": True} for site in sites},
        "volume_types_per_dc": {site: [_VOLUMES] for site in sites if _SITES[site] == "IT"},
    }
