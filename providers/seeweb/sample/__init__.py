"""Made-up replies of Seeweb's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("ECSAPI_TOKEN",)
# Plan, GPUs, their label, vCPUs, EUR, regions.
_FLEET = (
    ("ECS1GPU6", 1, "L4 24GB", 8, 0.4, ("it-fr2", "it-mi2")),
    ("ECS1GPU7", 1, "L40s 48GB", 8, 0.9, ("it-fr2", "it-mi2")),
    ("ECS8GPU8", 8, "H100 80GB", 128, 16.4, ("it-fr2",)),
    ("ECS1GPU9", 1, "MI300X", 32, 1.7, ("it-fr2",)),
    ("eCS2", 0, None, 2, 0.03, ("it-mi2",)),
)


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    plans = []
    for name, gpus, label, vcpus, euros, regions in _FLEET:
        plan: dict[str, Any] = {
            "name": name,
            "cpu": str(vcpus),
            "ram": str(vcpus * 4096),
            "disk": "400",
            "gpu": str(gpus),
            "gpu_label": label,
            "hourly_price": euros,
            "available": True,
        }
        if request.url.path.endswith("/plans"):
            plans.append(plan | {"available_regions": [{"location": region} for region in regions]})
        elif free := [region for region in regions if level(f"seeweb/{name}/{region}", at) > 0.2 + 0.05 * gpus]:
            plans.append(plan | {"region_availables": [{"region": region, "hosts": []} for region in free]})
    return httpx.Response(200, json={"status": "ok", "plans": plans})
