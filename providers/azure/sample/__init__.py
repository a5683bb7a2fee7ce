"""Made-up replies in the shape of Azure's retail price list. No price here is a quote."""

import re
from datetime import datetime
from typing import Any

import httpx

REGIONS = {"eastus": 1.0, "swedencentral": 1.2}  # With a price factor.
SIZES = {
    "Standard_ND96isr_H100_v5": 99.0,
    "Standard_NC40ads_H100_v5": 7.1,
    "Standard_NC24ads_A100_v4": 3.7,
    "Standard_NC4as_T4_v3": 0.55,
    "Standard_NV6ads_A10_v5": 0.46,
    "Standard_D2s_v5": 0.1,
    "Standard_D4ps_v5": 0.16,
}
TERMS = {"1 Year": 0.64 * 8760, "3 Years": 0.44 * 26280}  # What each costs, in hours on demand.


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    query = request.url.params.get("$filter", "")
    region = re.search(r"armRegionName eq '(\w+)'", query)
    size = re.search(r"contains\(armSkuName, '(\w+)'\)", query)
    rows = _reservations if "priceType eq 'Reservation'" in query else _rows
    items = [
        item
        for place, factor in REGIONS.items()
        for name, price in SIZES.items()
        for item in rows(name, place, price * factor)
        if (not region or region[1] == place) and (not size or size[1] in name)
    ]
    return httpx.Response(
        200, json={"BillingCurrency": "USD", "Items": items, "NextPageLink": None, "Count": len(items)}
    )


def _rows(name: str, region: str, price: float) -> list[dict[str, Any]]:
    """One size also has rows that are not its price: a past one, a future one, and one for Windows."""
    rows = [_item(name, region, price), _item(name, region, price * 0.22, spot=True)]
    if name == "Standard_NC4as_T4_v3":
        other = _item(name, region, price / 2)
        rows += [
            other | {"effectiveStartDate": "2019-01-01T00:00:00Z", "effectiveEndDate": "2019-12-31T23:59:00Z"},
            other | {"effectiveStartDate": "2099-01-01T00:00:00Z"},
            other | {"productName": "Virtual Machines Made-up Srs Win"},
        ]
    return rows


def _reservations(name: str, region: str, price: float) -> list[dict[str, Any]]:
    return [
        _item(name, region, round(price * hours)) | {"type": "Reservation", "reservationTerm": term}
        for term, hours in TERMS.items()
    ]


def _item(name: str, region: str, price: float, *, spot: bool = False) -> dict[str, Any]:
    title = f"{name} Spot" if spot else name
    return {
        "armSkuName": name,
        "armRegionName": region,
        "serviceName": "Virtual Machines",
        "productName": "Virtual Machines Made-up Series",
        "skuName": title,
        "meterName": title,
        "type": "Consumption",
        "unitOfMeasure": "1 Hour",
        "currencyCode": "USD",
        "retailPrice": round(price, 6),
        "effectiveStartDate": "2020-01-01T00:00:00Z",
    }
