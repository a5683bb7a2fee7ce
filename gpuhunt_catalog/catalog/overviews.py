"""What exists, by GPU model and by data center."""

import pandas as pd

from ..model.gpu_speed import Speed, speeds_of
from .results import Offers

MODEL = ["gpu_name", "gpu_variant", "gpu_memory", "share"]


def _summary(offers: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """For each group, its cheapest offer (one not sold out, if it has any) and its counts."""
    offers = offers[offers["gpu_count"] > 0].assign(
        in_stock=lambda each: (each["stock"] == "in_stock").astype(int),
        share=lambda each: each["gpu_count"] < 1,
        sold_out=lambda each: each["stock"] == "sold_out",
        stock_unknown=lambda each: (each["stock"] == "unknown").astype(int),
        network_volumes=lambda each: each["network_volumes"].astype("boolean"),
    )
    ranked = offers.sort_values(["sold_out", "price_per_gpu"], kind="stable")
    groups = ranked.groupby(keys, dropna=False, sort=False)
    return ranked.assign(
        offers=groups["id"].transform("size"),
        in_stock=groups["in_stock"].transform("sum"),
        stock_unknown=groups["stock_unknown"].transform("sum"),
        chance=groups["chance"].transform("max"),
        network_volumes=groups["network_volumes"].transform("max"),
        hours_in_stock=groups["hours_in_stock"].transform("max").astype("Int64"),
        hours_observed=groups["hours_observed"].transform("max").astype("Int64"),
    ).drop_duplicates(keys)


def gpus(offers: Offers) -> pd.DataFrame:
    cheapest = ["price_per_gpu", "provider", "region", "tier", "spot", "stock"]
    summary = _summary(offers.to_pandas(), MODEL)[
        [*MODEL, "gpu_vendor", *cheapest, "offers", "in_stock", "stock_unknown"]
    ]
    cards = [_slowest(*model) for model in summary[MODEL].astype(object).where(summary.notna(), None).to_numpy()]
    summary = summary.assign(
        tflops=pd.Series([card and card.tflops for card in cards], summary.index, "float64"),
        bandwidth=pd.Series([card and card.bandwidth for card in cards], summary.index, "float64"),
    )
    return _finished(summary, MODEL, offers)


def _slowest(name: str, variant: str | None, memory: float | None, share: bool) -> Speed | None:
    """Of the whole cards that a model may be."""
    return None if share else next(iter(speeds_of(name, variant, memory)), None)


def regions(offers: Offers) -> pd.DataFrame:
    keys = ["provider", "region", "gpu_name"]
    summary = _summary(offers.to_pandas().dropna(subset="region"), keys)
    counts = ["offers", "in_stock", "stock_unknown", "chance", "hours_in_stock", "hours_observed"]
    columns = ["provider", "region", "country", "network_volumes", "gpu_name", "price_per_gpu", *counts, "spot"]
    return _finished(summary[columns], keys, offers)


def _finished(summary: pd.DataFrame, order: list[str], offers: Offers) -> pd.DataFrame:
    summary = summary.sort_values(order, ignore_index=True)
    summary.attrs["errors"] = {name: source.error for name, source in offers.sources.items() if source.error}
    return summary
