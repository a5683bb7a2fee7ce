"""Which of AWS's places are public regions, and where those are."""

import re

from gpuhunt_catalog.scrape import countries_by_region

# From the regions' names in AWS's list of locations, August 2026.
_REGIONS = """
    AE me-central-1; AU ap-southeast-2 ap-southeast-4; BH me-south-1; BR sa-east-1; CA ca-central-1 ca-west-1;
    CH eu-central-2; DE eu-central-1; ES eu-south-2; FR eu-west-3; GB eu-west-2; HK ap-east-1; ID ap-southeast-3;
    IE eu-west-1; IL il-central-1; IN ap-south-1 ap-south-2; IT eu-south-1; JP ap-northeast-1 ap-northeast-3;
    KR ap-northeast-2; MX mx-central-1; MY ap-southeast-5; NZ ap-southeast-6; SE eu-north-1; SG ap-southeast-1;
    TH ap-southeast-7; TW ap-east-2; US us-east-1 us-east-2 us-west-1 us-west-2; ZA af-south-1
"""
COUNTRIES = countries_by_region(_REGIONS)


def is_public(code: str) -> bool:
    """Not a local zone (us-west-2-phx-1), nor a cloud with accounts of its own (us-gov-west-1, eusc-de-east-1)."""
    return bool(re.fullmatch(r"(?!cn-)[a-z]{2}-[a-z]+-[0-9]+", code))
