"""Hugging Face: managed containers on the big clouds' machines. Jobs and Inference Endpoints are a price list each."""

from pathlib import Path

from gpuhunt_catalog.scrape import Facts, FeeTable, Provider, Scrape

from .endpoints import country_of, scrape_endpoints
from .jobs import scrape_jobs


def scrape(scrape: Scrape) -> None:
    scrape_jobs(scrape)
    scrape_endpoints(scrape)


PROVIDER = Provider(
    title="Hugging Face",
    console="https://huggingface.co",
    scrape=scrape,
    reports_stock="no",
    checked_against="the vendor's SDKs and price page (Jobs); figures from a real reply (Endpoints)",
    country_of=country_of,
    facts_of=lambda offer: Facts(machine_kind="container"),
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
