"""Providers' names, as users type them and as packages register them."""

ENTRY_POINTS = "gpuhunt_catalog.providers"  # The group under which scrapers register.
# What dstack and SkyPilot call them.
ALIASES = {"lambda": "lambdalabs", "datacrunch": "verda", "vast": "vastai", "do": "digitalocean"}


def provider_name(text: str) -> str:
    name = text.strip().lower()
    return ALIASES.get(name, name)


def cloud_key(text: str) -> str:
    """The same for `lambdalabs`, `Lambda` and `Lambda Labs`, as resellers and spreadsheets write it."""
    return provider_name("".join(filter(str.isalnum, text)))
