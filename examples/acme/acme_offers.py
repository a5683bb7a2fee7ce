"""A scraper for Acme, a made-up cloud."""

from typing import Any

from gpuhunt_catalog.scrape import Key, Listing, Provider, Record, Scrape, parse_gpu, stock_of


class Machine(Record):
    name: str
    gpu: str
    gpus: int
    site: str
    cents: int  # An hour, for the whole machine.
    free: bool


def scrape(scrape: Scrape) -> None:
    api = scrape.api("https://api.acme.example", headers={"X-Key": scrape.key("ACME_API_KEY")})
    with scrape.part("machines") as part:
        for machine in part.records(Machine, api.get("/machines").parse(list[Any]), name="name"):
            part.add(
                Listing(
                    instance_name=machine.name,
                    gpu=parse_gpu(machine.gpu),
                    gpu_count=machine.gpus,
                    region=machine.site,
                    price=machine.cents / 100,
                    stock=stock_of(machine.free),
                )
            )


PROVIDER = Provider(title="Acme", scrape=scrape, reports_stock="yes", keys=(Key("ACME_API_KEY"),))
