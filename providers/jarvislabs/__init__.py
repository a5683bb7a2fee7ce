"""JarvisLabs: containers and virtual machines, described by the GPU and priced in the account's currency."""

from typing import Any, Literal

from pydantic import Field

from gpuhunt_catalog.scrape import (
    Key,
    Listing,
    OpenPart,
    Provider,
    Record,
    Scrape,
    country_code,
    parse_gpu,
    stock_of,
)

BASE = "https://backendn.jarvislabs.net"
SOLD_AS_SXM = ("H100", "H200")  # By the price page. The API names no form.


class Server(Record):
    """Prices and sizes are for one GPU."""

    gpu_type: str
    region: str
    workload_type: str | None = None
    num_gpus: int | None = Field(None, ge=1, le=64)  # The most in one instance.
    price_per_hour: float | None
    spot_price: float | None = None
    spot_only_server: bool | None = None
    vram: float | None = None
    cpus_per_gpu: float | None = None
    ram_per_gpu: float | None = None
    num_free_devices: int
    effective_num_free_devices: int | None = None  # With those that spot jobs would give up.
    spot_num_free_devices: int | None = None


class CpuShape(Record):
    vcpus: int
    ram_gb: float
    price: float
    available: bool = True
    regions: dict[str, bool]


class CpuMeta(Record):
    combinations: list[Any]


class WithCpus(Record):
    cpu_meta: CpuMeta


class Meta(Record):
    server_meta: list[Any] = Field(min_length=1)  # Sold-out rows stay listed, so none at all is a fault.
    currency: Literal["USD", "INR"] | None = None


class Account(Record):
    pays_in_rupees: bool = Field(alias="success")


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"Authorization": f"Bearer {scrape.key('JL_API_KEY')}"})
    reply = api.get("/misc/server_meta")
    meta = reply.parse(Meta)
    currency = meta.currency or ("INR" if api.get("/misc/").parse(Account).pays_in_rupees else "USD")
    with scrape.part("gpu") as part:
        for server in part.records(Server, meta.server_meta, name="gpu_type"):
            _add_gpus(part, server, currency)
    with scrape.part("cpu") as part:
        shapes = reply.parse(WithCpus).cpu_meta.combinations
        for shape in part.records(CpuShape, shapes, name=lambda item: _cpu_name(item["vcpus"], item["ram_gb"])):
            _add_cpus(part, shape, currency)


def _add_gpus(part: OpenPart, server: Server, currency: str) -> None:
    gpu = parse_gpu(server.gpu_type, server.vram, form="SXM" if server.gpu_type in SOLD_AS_SXM else "")
    if gpu is None:
        part.skip(server.gpu_type, "names no GPU model")
        return
    container = server.workload_type == "container"
    markets = []
    if not server.spot_only_server:
        if server.price_per_hour:
            markets.append((False, server.price_per_hour, server.effective_num_free_devices))
        else:
            part.skip(server.gpu_type, "no price_per_hour")
    # Rows of virtual machines have a spot price too, but cannot be rented at it.
    if container and server.spot_price:
        markets.append((True, server.spot_price, server.spot_num_free_devices))
    for spot, price, free in markets:
        for count in range(1, (server.num_gpus or 1) + 1):
            part.add(
                Listing(
                    instance_name=server.gpu_type,
                    gpu_count=count,
                    region=server.region,
                    spot=spot,
                    native_key=server.workload_type,
                    price=price * count,
                    currency=currency,
                    stock=stock_of(count <= (server.num_free_devices if free is None else free)),
                    gpu=gpu,
                    cpu=server.cpus_per_gpu and server.cpus_per_gpu * count,
                    memory=server.ram_per_gpu and server.ram_per_gpu * count,
                    country=_country(server.region),
                    shared_memory=True if server.workload_type == "vm" else None,
                )
            )


def _add_cpus(part: OpenPart, shape: CpuShape, currency: str) -> None:
    name = _cpu_name(shape.vcpus, shape.ram_gb)
    free = {region for region, has in shape.regions.items() if has and shape.available}
    known = {offer.region for offer in part.known_as(name) if offer.region}
    # A region's "false" may mean that the shape is not sold there, so an offer begins when first seen in stock.
    for region in sorted(free | known):
        part.add(
            Listing(
                instance_name=name,
                region=region,
                price=shape.price,
                currency=currency,
                stock=stock_of(region in free),
                cpu=shape.vcpus,
                memory=shape.ram_gb,
                country=_country(region),
                listed=region in shape.regions,
            )
        )


def _cpu_name(vcpus: int, ram: float) -> str:
    return f"cpu-{vcpus}-{ram:g}"


def _country(region: str) -> str | None:
    """`india-noida-01` starts with a country, and `europe-01` does not."""
    return country_code(region.partition("-")[0])


PROVIDER = Provider(
    title="JarvisLabs",
    scrape=scrape,
    reports_stock="yes",
    checked_against="examples; values quoted from a real reply; no reply in INR",
    keys=(Key("JL_API_KEY"),),
)
