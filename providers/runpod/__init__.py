"""RunPod: pods in Secure data centers and on Community hosts."""

from importlib import import_module
from importlib.util import find_spec

from gpuhunt_catalog.scrape import HttpError, Key, Provider, Scrape, ScrapeError

from . import rest
from .pods import country_of, facts_of


def scrape(scrape: Scrape) -> None:
    keyless = f"{__name__}.graphql"
    if key := scrape.key("RUNPOD_API_KEY"):
        try:
            rest.poll(scrape, key)
            return
        except HttpError as error:
            # Only the first request is outside any part, so none has been opened yet.
            if error.trouble != "key refused" or not find_spec(keyless):
                raise
            with scrape.part("key"):
                raise HttpError(
                    f"Polled without RUNPOD_API_KEY, which must be replaced: {error}", error.reply
                ) from None
    if not find_spec(keyless):
        raise ScrapeError("RunPod needs a key: set RUNPOD_API_KEY.")
    import_module(keyless).poll(scrape)


PROVIDER = Provider(
    title="RunPod",
    scrape=scrape,
    country_of=country_of,
    facts_of=facts_of,
    find_volume=rest.find_volume,
    reports_stock="yes",
    checked_against="recorded replies (GraphQL prices); the vendor's schema (REST)",
    keys=(Key("RUNPOD_API_KEY", required=False, gives="CPU pods and Community sell-outs"),),
    terms="Its terms are reported to restrict automated collection and republishing.",
    rate=(180, 60),
    concurrency=12,
    deadline=180,
    # The least vCPU and RAM on offer move as hosts fill, and turn into typical values on a sell-out.
    drifts=("cpu", "memory", "flags"),
)
