from functools import partial
from typing import Any

import click

from ..catalog.jobs import months_of
from ..catalog.plans import QUOTE_FIELDS, Plan
from ..model.offer import gpu_label, percent, place_label, record_of
from ..model.times import spoken
from ..model.words import count
from ..query.asking import AT, JOB
from ..query.conditions import disk_range
from .options import (
    declared_options,
    filter_options,
    format_option,
    limit_option,
    open_catalog,
    reader_options,
    warn_if_future,
)
from .output import print_records, say
from .quote_table import marked_total, print_quotes
from .run_files import FromFile, file_options, read_file
from .sources import report_sources

TABLE_LIMIT = 10


@click.command("plan")
@declared_options(JOB, required=["hours"])
@file_options
@filter_options
@limit_option(TABLE_LIMIT)
@declared_options({"at": AT})
@click.option("--live", is_flag=True, help="Ask the providers again. Nothing is published.")
@click.option("--explain", is_flag=True, help="Say what each filter removed.")
@format_option
@reader_options
def command(file: str | None, group: str | None, limit: int | None, explain: bool, form: str, **options: Any) -> None:
    """What a job costs in all on each offer, cheapest first. Here --disk 2TB means at least that, on each node.

    \b
      catalog plan --gpu H100:8 --hours 72 --disk 2TB --egress 5TB --region europe
      catalog plan --gpu 80GB..:8 --hours 72 --measured-on A100:8 --fallbacks 3
      catalog plan -f examples/task.sky.yaml --hours 10
    """
    config = options["config"]
    catalog, given = open_catalog(options, reports=True)
    from_file = read_file(file, group, config, overridden=given)
    warn_if_future("--at", given.get("at"))
    plan = from_file.ask(partial(catalog.plan, nodes=from_file.nodes), given)
    asked = from_file.filters | given
    status = report_sources(plan.sources.values(), named="provider" in asked)

    if limit is None and form == "table" and "fallbacks" not in given:
        limit = TABLE_LIMIT
    if explain or not plan.total:
        say(plan.explain())
    elif form == "table" and "gpu" in asked:
        say(plan.reading())
    shown = plan[:limit]
    if form != "table":
        print_records(form, QUOTE_FIELDS, map(record_of, shown))
    elif shown:
        term = months_of(given["term"]) if "term" in given else None
        print_quotes(list(iter(shown)), plan.as_of, nodes=int(given.get("nodes", from_file.nodes)), term=term)
        if len(shown) < plan.total:
            say(f"Showing {len(shown)} of {count(plan.total, 'quote')}. --limit shows more.")
        say(_not_counted(asked))
    for note in plan.notes():
        say(f"Note: {note}")
    if "fallbacks" in given and shown:
        say(_odds(shown, int(given["fallbacks"])))
    if form == "table" and plan.total:
        say(_advice(plan, given, from_file, group, config))
    raise SystemExit(status)


def _not_counted(asked: dict[str, Any]) -> str:
    names = set(asked).union(*asked.get("any_of") or ())
    unasked = [f"{name} (--{name})" for name in ("disk", "egress", "ingress") if name not in names]
    if asked.get("volume") and "volume_size" not in asked:
        unasked.append("the volume (--volume-size)")
    return f"Not counted: {', '.join([*unasked, 'taxes'])} and public addresses."


def _odds(plan: Plan, wanted: int) -> str:
    text = f"Only {count(plan.total, 'cloud')} can take this job. " if plan.total < wanted else ""
    if plan.chance is None:
        return f"{text}None of these reports its stock, so their chance is unknown."
    unknown = sum(quote.chance is None for quote in plan)
    aside = f", not counting {unknown} of unknown stock" if unknown else ""
    return f"{text}The chance that at least one of these is in stock now is {percent(plan.chance)}{aside}."


def _advice(plan: Plan, given: dict[str, Any], from_file: FromFile, group: str | None, config: str | None) -> str:
    from ..launch.commands import ON_THE_MACHINE, render_command

    quote = plan.best()
    if quote is None:
        return "No offer is both fully priced and known to be in stock."
    options = {name: given.get(name) for name in ("cuda", "shm_size")} | {"file": from_file.path, "group": group}
    if "disk" in given and (least := disk_range(given["disk"]).low) > 0:
        options["disk"] = f"{least:g}GB"
    command = render_command(quote, {name: value for name, value in options.items() if value}, config=config)
    if f"--for {ON_THE_MACHINE}" in command:
        from ..site.renting import console_of  # It imports the scrapers' client, which takes longer than a plan.

        where = console_of(quote.provider) or quote.provider
        then = "give it the image and settings of" if quote.machine_kind == "container" else "on it run"
        say(f"Note: no launcher takes the offer below. Rent it yourself at {where}, and {then} the rendered command.")
    if "term" in given:
        say(f"Note: a launcher rents on demand. For the term's price, first commit to it at {quote.provider}.")
    if int(given.get("nodes", from_file.nodes)) != from_file.nodes:
        say("Note: the command below does not carry --nodes. A run file with that many nodes does, through -f.")
    if "volume_size" in given:
        say("Note: the command below mounts no volume. Register yours, and add --volume NAME:/PATH.")
    age = f" (as of {spoken(plan.as_of - quote.checked_at)} ago)" if quote.stale else ""
    total = marked_total(quote)
    return f"Cheapest fully priced and in stock{age}: {gpu_label(quote)}, {place_label(quote)}, {total}: `{command}`"
