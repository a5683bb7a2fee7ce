"""Providers' names, as users type them and as packages register them."""

ENTRY_POINTS = "gpuhunt_catalog.providers"  # The group under which scrapers register.
# What dstack and SkyPilot call them.
_ALIASES = {"lambda": "lambdalabs", "datacrunch": "verda", "vast": "vastai", "do": "digitalocean"}


def provider_name(text: str) -> str:
    name = text.strip().lower()
    return _ALIASES.get(name, name)
