"""This module recognises the columns of a price list by the titles that people give them."""

import re
from collections.abc import Collection, Sequence

from .price_units import plain_words, units_in
from .sheets import Header, column_name

# For each of our columns, its other titles, with their words joined by underscores. The earlier title is preferred.
_TITLES = {
    "instance_name": "instance instance_type machine machine_type machine_name name sku flavor flavour plan server"
    " server_type node node_type vm_size product configuration type size",
    "gpu_name": "gpu_model gpu_type accelerator accelerator_type accelerator_name gpu graphics_card card model",
    "gpu_count": "num_gpus number_of_gpus no_of_gpus n_gpus gpus_per_node gpus_per_instance gpu_qty gpu_quantity"
    " accelerator_count gpus_per_server gpus_per_machine gpus cards count qty quantity",
    "gpu_memory": "vram gpu_ram gpu_mem gpu_vram vram_per_gpu memory_per_gpu",
    "cpu": "vcpus vcpu cpus vcpu_count cpu_count cpu_cores cores",
    "memory": "ram system_ram system_memory host_memory mem",
    "disk_size": "disk storage local_storage ssd nvme",
    "region": "datacenter data_center site",
    "provider": "cloud_provider",
    "stock": "availability available in_stock",
    "price_unit": "billing_unit unit uom billing_cycle per period billing_period billing billed interval price_per",
}
# For each title, without its underscores: our column, and the title's rank among that column's.
_OURS = {
    title.replace("_", ""): (name, rank)
    for name, titles in _TITLES.items()
    for rank, title in enumerate(titles.split(), 2)
}
_SIZE_UNITS = {"gb", "gib", "mb", "mib", "tb", "tib"}
_PRICE_WORDS = {"price", "prices", "cost", "rate", "pricing", "hourly", "monthly", "demand", "ondemand"}
_PRICE_WORDS |= {"preis", "prix", "precio", "prezzo"}
_SPOT_WORDS = {"spot", "preemptible", "interruptible"}
# A price with one of these words is that of something else than an hour of the machine.
_OTHER_PRICES = re.compile(
    r"reserv|commit|term|contract|storage|disk|egress|ingress|traffic|volume|setup|native|previous|discount"
    r"|saving|model|type|cycle|(?<!per_)(?<!\d)\d{1,3}(?!\d)"
)


def own_header(titles: Sequence[str], known: Collection[str]) -> Header:
    """Return our name for each column. A column that means nothing here keeps its own title."""
    names = list(map(column_name, titles))
    # For each of our columns, this lists how closely each title matches, and the title's position.
    claims: dict[str, list[tuple[int, int]]] = {}
    for place, title in enumerate(titles):
        if claim := _claim(title, names[place], known):
            claims.setdefault(claim[0], []).append((claim[1], place))
    fault = None
    for name, rivals in claims.items():
        (distance, place), *others = sorted(rivals)
        names[place] = name
        if others and others[0][0] == distance and column_name(titles[place]) != column_name(titles[others[0][1]]):
            both = " and ".join(f'"{titles[number].strip()}"' for number in (place, others[0][1]))
            fault = f"has {both}, and either may be the {name}. Rename one of them to {name}"
    if {"observed_at", "stock", "instance_name"} <= claims.keys():
        # A history of stock needs no prices, and the names of its machines may name their GPUs.
        return Header("own", names, fault, len(claims))
    if not claims.keys() & {"price", "spot_price"}:
        fault = 'lacks price. Give that name to the column with the prices, with any unit, as in "price (EUR/month)"'
    elif not claims.keys() & {"gpu_name", "gpu_count"}:
        fault = "lacks gpu_name. Give that name to the column with the GPU's model"
    elif "gpu_name" not in claims and column_name(titles[names.index("gpu_count")]) != "gpus":
        fault = "lacks gpu_name. Add a column with the GPU's model"
    return Header("own", names, fault, len(claims))


def _claim(title: str, name: str, known: Collection[str]) -> tuple[str, int] | None:
    """Return the column that a title stands for, and how far it is from that column's own name."""
    if name in known and name != "price_per_gpu":
        return name, 0
    spelled = plain_words(title.replace("GiB", "GB")).replace("#", "num ").replace("/", " per ")
    words = [word for word in re.findall(r"[a-z]+|\d+", spelled) if word not in _SIZE_UNITS]
    plain = "_".join(words).replace("num_of", "num")
    if plain in known and plain not in ("price", "price_per_gpu"):
        return plain, 1
    if ours := _OURS.get(plain.replace("_", "")):
        return ours
    units = units_in(title)
    is_price = (
        _PRICE_WORDS & {*words} or (units.currency and units.hours) or (_SPOT_WORDS & {*words} and units.currency)
    )
    if is_price and len(words) < 9 and not _OTHER_PRICES.search(plain):
        # If there are several prices, the hourly price of the whole machine is preferred.
        distance = 1 + units.per_gpu + 2 * (units.hours not in (None, 1)) + 4 * bool(units.unknown_unit)
        return "spot_price" if _SPOT_WORDS & {*words} else "price", distance
    return None
