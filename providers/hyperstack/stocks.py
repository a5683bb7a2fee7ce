"""How many machines of each size Hyperstack has room for."""

from typing import Annotated

from pydantic import Field

from gpuhunt_catalog.scrape import Api, Detail, Record, Scrape, ScrapeError

# Region, GPU and size, such as `8x` -> machines. The sizes are the same GPUs, cut differently.
Counts = dict[tuple[str, str, str], int]


class Model(Record):
    model: str
    configurations: Detail[dict[str, Detail[Annotated[int, Field(ge=0, le=10**6)]]]] = None


class Stock(Record):
    region: str
    models: list[Model]


class Stocks(Record):
    stocks: list[Stock]


def free_machines(scrape: Scrape, api: Api) -> Counts:
    """Not a `scrape.extra`: an earlier poll's count says nothing of now, and must not be kept."""
    try:
        stocks = api.get("/core/stocks").parse(Stocks).stocks
    except ScrapeError as error:
        scrape.note(f"how many machines are free is unknown ({error})")
        return {}
    return {
        (stock.region, model.model, size): count
        for stock in stocks
        for model in stock.models
        for size, count in (model.configurations or {}).items()
        if count
    }
