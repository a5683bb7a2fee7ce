"""Bringing a peer's row to the identity that our scraper would give its offer."""

from dataclasses import replace

from ..model.listing import Listing


def as_scraped(listing: Listing, cloud: str) -> Listing:
    if cloud == "oci":
        return replace(listing, region=None, zone=None)
    if cloud == "aws":
        return replace(listing, zone=None)
    if cloud == "runpod" and listing.tier == "community":
        return replace(listing, region=None, country=None, native_key=None)
    if cloud == "gcp" and listing.gpu and listing.instance_name.startswith("n1-"):
        return replace(listing, native_key=f"nvidia-tesla-{listing.gpu.name.lower()}")
    return listing


def is_coarser(listing: Listing, cloud: str) -> bool:
    """Whether our offer stands for several of a peer's rows, and so takes the cheapest of them."""
    return cloud in ("aws", "oci", "vastai") or (cloud == "runpod" and listing.tier == "community")
