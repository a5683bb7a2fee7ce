"""Providers' names, as users type them."""

# What dstack and SkyPilot call them.
_ALIASES = {"lambda": "lambdalabs", "datacrunch": "verda", "vast": "vastai", "do": "digitalocean"}


def provider_name(text: str) -> str:
    name = text.strip().lower()
    return _ALIASES.get(name, name)
