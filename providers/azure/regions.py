"""Which of Azure's regions are public, and where those are."""

import re

from gpuhunt_catalog.scrape import countries_by_region

# From the places in Azure's list of locations, and the region names in its price list, August 2026.
_REGIONS = """
    AE uaecentral uaenorth; AT austriaeast; AU australiacentral australiacentral2 australiaeast australiasoutheast;
    BE belgiumcentral; BR brazilsouth brazilsoutheast; CA canadacentral canadaeast;
    CH switzerlandnorth switzerlandwest; CL chilecentral; DE germanynorth germanywestcentral; DK denmarkeast;
    ES spaincentral; FR francecentral francesouth; GB uksouth ukwest; HK eastasia; ID indonesiacentral;
    IE northeurope; IL israelcentral israelnorthwest;
    IN centralindia indiasouthcentral jioindiacentral jioindiawest southindia westindia; IT italynorth;
    JP japaneast japanwest; KR koreacentral koreasouth; MX mexicocentral; MY malaysiawest; NL westeurope;
    NO norwayeast norwaywest; NZ newzealandnorth; PL polandcentral; QA qatarcentral; SE swedencentral swedensouth;
    SG southeastasia; ZA southafricanorth southafricawest;
    US centralus eastus eastus2 northcentralus southcentralus westcentralus westus westus2 westus3
"""
COUNTRIES = countries_by_region(_REGIONS)


def is_public(name: str) -> bool:
    """Not a government's, a carrier's or a test region. A name that passes is safe inside a filter's quotes."""
    return bool(re.fullmatch(r"(?!usgov|usdod|att|global$)[a-z0-9]+(?<!euap)(?<!stage)", name))
