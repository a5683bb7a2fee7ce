"""Made-up replies of Lium's public feed."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

# GPU, GB of each, count, smallest rental, dollars for each, tier, country, subdivision.
_NODES = [
    ("H100 80GB HBM3", 80, 8, 8, 1.95, "secure", "FI", "18"),
    ("H200", 140, 4, 1, 3.4, "secure", "US", "TX"),
    ("RTX 4090", 24, 2, 1, 0.32, "secure", "CA", "QC"),
    ("RTX 5090", 32, 1, 1, 0.45, "spot", "PL", "14"),
]


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    nodes = [_node(f"00000000-0000-4000-8000-{n:012}", row, at) for n, row in enumerate(_NODES, 1)]
    return httpx.Response(200, json={"generated_at": at.isoformat(), "count": len(nodes), "nodes": nodes})


def _node(node_id: str, row: tuple[Any, ...], at: datetime) -> dict[str, Any]:
    model, memory, count, least, price, tier, country, region = row
    free = min(int(level(node_id, at) * (count // least + 2)) * least, count)
    return {
        "id": node_id,
        "gpu_model": model,
        "gpu_memory_gb": memory,
        "gpu_count": count,
        "available_gpu_count": free,
        "available_now": free > 0,
        "min_rentable_gpu_count": least,
        "price_per_gpu_hour": price,
        "price_per_node_hour": price * count,
        "cpu_count": 16 * count,
        "ram_gb": 2 * memory * count,
        "disk_free_gb": 500 * count,
        "cpu_model": "AMD EPYC 9354",
        "cuda_driver": "13.0" if count > 2 else "12.8",
        "tier": tier,
        "country_code": country,
        "region": region,
        "rent_url": f"https://lium.io/browse-pods/{node_id}",
    }
