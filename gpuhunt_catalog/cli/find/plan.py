"""This module defines the command `catalog plan`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from ...catalog.plan.job import months_of
from ...catalog.plan.plan import QUOTE_FIELDS, Plan
from ...launch.commands import Launch, best_launch, can_launch, console_of, launch_options, model_options
from ...model.offer import percent, record_of
from ...model.quote import Quote
from ...model.words import count, dollars
from ...query.asking import AT, JOB
from ..display.output import print_records, say
from ..display.quote_table import quote_columns
from ..display.sources import report_sources
from ..display.table import print_table
from ..options import (
    declared_options,
    filter_options,
    limit_option,
    open_catalog,
    reader_options,
    row_limit,
    table_options,
    warn_if_future,
)
from ..run_files import FromFile, file_options, read_file

TABLE_LIMIT = 10


@click.command("plan")
@declared_options(JOB, required=["hours"])
@file_options
@filter_options
@limit_option(TABLE_LIMIT)
@declared_options({"at": AT})
@click.option("--live", is_flag=True, help="Ask the providers again. Nothing is published.")
@click.option("--explain", is_flag=True, help="Say what each filter removed, and what the totals assume.")
@table_options
@reader_options
def command(
    file: str | None, group: str | None, limit: int | None, explain: bool, form: str, wide: bool, **options: Any
) -> None:
    """Price a whole job on each offer. The first row is the one to rent.

    The offers are on demand and whole cards, unless you ask for others. Here --disk 2TB means at least that.

    \b
      catalog plan --gpu H100:8 --hours 72 --disk 2TB --egress 5TB --region europe
      catalog plan --hours 72 --measured-on A100:8 --data aws:us-east-1:2TB --fallbacks 3
      catalog plan -f examples/task.sky.yaml --hours 10
    """
    config = options["config"]
    catalog, given = open_catalog(options, reports=True)
    from_file = read_file(file, group, config, overridden=given)
    warn_if_future("--at", given.get("at"))
    job = {"nodes": from_file.nodes, "replicas": from_file.replicas} | given
    launch = launch_options(given, from_file.path, group)
    launchable = can_launch(launch, config) if file else None
    plan = from_file.ask(partial(catalog.plan, launchable=launchable), job)
    status = report_sources(plan.sources.values(), named="provider" in from_file.filters | given)
    if explain or not plan.total:
        say(plan.explain())
    shown = plan[: limit if "fallbacks" in given else row_limit(limit, form, TABLE_LIMIT)]
    if form != "table":
        print_records(form, QUOTE_FIELDS, map(record_of, shown))
    elif shown:
        quotes, term = list(iter(shown)), months_of(given["term"]) if "term" in given else None
        print_table(quote_columns(quotes, plan.as_of, nodes=int(job["nodes"]), term=term), quotes, wide=wide)
    notes = plan.notes()
    if "fallbacks" in given and shown:
        notes.insert(0, _odds(shown, int(given["fallbacks"])))
    elif form == "table" and len(shown) < plan.total and limit is None:
        notes.insert(0, f"These are the first {len(shown)} of {plan.total:,}.")
    if notes:
        say(" ".join(notes))
    best = plan.best()
    if best:
        for warning in _about_the_file(from_file, best, given):
            say(f"Warning: {warning}")
    if best and "model" in given:
        launch |= model_options(best, given, launch, say)
    if form == "table" and plan.total:
        _advise(best, job, best_launch(best, launch, config) if best else None)
    raise SystemExit(status)


def _odds(plan: Plan, wanted: int) -> str:
    text = f"Only {count(plan.total, 'cloud')} can take this job. " if plan.total < wanted else ""
    if plan.chance is None:
        return f"{text}None of these reports its stock, so their chance is unknown."
    unknown = sum(quote.chance is None for quote in plan)
    aside = f", not counting {unknown} of unknown stock" if unknown else ""
    return f"{text}The chance that at least one of these is in stock now is {percent(plan.chance)}{aside}."


def _about_the_file(from_file: FromFile, quote: Quote, given: dict[str, Any]) -> Iterator[str]:
    run = from_file.run
    if run and run.most_replicas and run.most_replicas > run.replicas and "replicas" not in given:
        most = quote.total_high + quote.cost_compute * (run.most_replicas / run.replicas - 1)
        yield (
            f"the total is for {run.replicas} of up to {run.most_replicas} replicas. With all of them it is "
            f"{dollars(most)}."
        )
    if run and run.max_hours and run.max_hours < quote.hours:
        yield f"max_duration stops the run after {run.max_hours:g} of its {quote.hours:,g} hours."


def _advise(quote: Quote | None, job: dict[str, Any], launch: Launch | None) -> None:
    if quote is None or launch is None:
        say("Every match is sold out or cannot be rented. `catalog watch` can tell you when one is back.")
        return
    for loss in launch.losses:
        say(f"Warning: {loss}")
    first = f"commit to the term at {quote.provider}, then " if "term" in job else ""
    times = (
        f", once for each of the {job['replicas']} replicas"
        if int(job["replicas"]) > 1 and launch.machines < int(job["nodes"]) * int(job["replicas"])
        else ""
    )
    if launch.rents:
        say(f"To rent the first, {first}run `{launch.command}`{times}.")
    else:
        then = "give it the settings of" if quote.machine_kind == "container" else "on it run"
        say(f"Rent the first at {console_of(quote.provider) or quote.provider}, and {then} `{launch.command}`{times}.")
