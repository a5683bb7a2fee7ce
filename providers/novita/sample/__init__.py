"""Made-up replies of Novita's API."""

from datetime import datetime

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("NOVITA_API_KEY",)
_CALIFORNIA, _GERMANY, _BRITAIN = "US-CA-06 (California)", "EU-GER-02 (Germany)", "EU-GB-01 (United Kingdom)"
# Id, GPU, vCPUs, RAM, price, spot price, regions.
_PRODUCTS = [
    ("4090.16c62g", "RTX 4090 24GB", 16, 62, 37_000, 18_500, [_GERMANY, _BRITAIN]),
    ("A100-80GB.14c240g", "A100 SXM 80GB", 14, 240, 155_000, 0, [_CALIFORNIA]),
    ("H100-80GB.16c128g", "H100 SXM 80GB", 16, 128, 270_000, 135_000, [_CALIFORNIA, _GERMANY]),
    ("26", "RTX 4090 24GB (High frequency)", 16, 80, 65_000, 0, []),
]


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    method = request.url.params["billingMethod"]
    data = [
        {
            "id": product,
            "name": gpu,
            "cpuPerGpu": vcpus,
            "memoryPerGpu": ram,
            "diskPerGpu": 6144,
            "minRootFS": 10,
            "maxRootFS": 6144,
            "price": str(price),
            "spotPrice": str(spot_price),
            "billingMethods": ["onDemand", "spot"] if spot_price else ["onDemand"],
            "availableDeploy": not regions or level(product + method, at) > 0.3,
            "inventoryState": "normal" if regions else "none",
            "regions": regions,
        }
        for product, gpu, vcpus, ram, price, spot_price, regions in _PRODUCTS
        if spot_price or method != "spot"
    ]
    return httpx.Response(200, json={"data": data})
