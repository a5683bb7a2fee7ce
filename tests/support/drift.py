"""Changing one field of a scraper's sample replies at a time, and judging what the catalog makes of that.

A field is named by the last word of its request's path, and its place in the reply: `gpus: gpus[].price.secure`.
A scraper's own test module may declare:

- `MAPS`: the objects whose keys are data, not fields. Their entries are then named `*`.
- `ABSENCE_MEANS`: field -> what the API means by leaving it out or null (none, zero, no override).
"""

import json
import re
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

import httpx

from gpuhunt_catalog.ledger.merge import merge
from gpuhunt_catalog.ledger.validity import set_aside
from gpuhunt_catalog.model.listing import TYPICAL_SPECS
from gpuhunt_catalog.model.schema import OFFERS, REPORTED, empty
from gpuhunt_catalog.model.versions import PartCheck
from gpuhunt_catalog.scrape.parts import Memory
from gpuhunt_catalog.scrape.session import Want
from tests.support.scraping import AT, scrape

LATER = AT + timedelta(days=2)  # So that every part is due again.
ABSENCES = ("dropped", "null", "renamed")
_DETAILS = ("part", "flags", "provider_data", "fee_details")
_SPECS = ("cpu", "memory", "disk_size")


def changed(holder, key, how):
    value = holder[key]
    if how in ("dropped", "renamed"):
        del holder[key]
        if how == "renamed":
            holder[f"{key}V2"] = value
    elif how == "null":
        holder[key] = None
    elif how == "wrapped":
        holder[key] = [value] if isinstance(value, dict) else {"value": value}
    elif how == "retyped":
        holder[key] = _number(value) if isinstance(value, str) else json.dumps(value)
    else:
        holder[key] = True


def _number(text):
    """The one that it spells, if any."""
    return float(text) if re.fullmatch(r"\d+\.\d+", text) else int(text) if text.isdecimal() else 7


def ways_to_change(field, value):
    # Without an entry of a list or a map there is just one record less, which is the API's to say.
    ways = ["null"] if field.endswith(("[]", "*")) else [*ABSENCES]
    return [*ways, "wrapped", "retyped", *(["true"] if type(value) in (int, float) else [])]


def places(value, name, maps):
    """Each field's name, with the object or list that holds it and its key there."""
    if isinstance(value, dict):
        joint = "" if name.endswith(" ") else "."
        children = [(name + joint + ("*" if name.strip() in maps else key), key) for key in value]
    else:
        children = [(f"{name}[]", index) for index in range(len(value))] if isinstance(value, list) else []
    for child, key in children:
        yield child, value, key
        yield from places(value[key], child, maps)


def endpoint(request):
    return re.sub(r"\d+", "N", request.url.path.rstrip("/").rpartition("/")[2]) + ": "


def identity(request):
    return request.method, str(request.url), request.content


class Sweep:
    """A catalog after one good poll, and what a second poll with a changed field does to it."""

    def __init__(self, name, reply, keys, maps=(), want=Want()):
        self._name, self._reply, self._keys, self._maps = name, reply, keys, maps
        self._want = want
        self._replies, self._judged = {}, []
        first = scrape(name, self._answer, keys=keys, want=want)
        assert dict(first.poll.failed) == {}
        self._checks = dict.fromkeys(first.poll.parts, PartCheck(AT))
        self._offers = merge(empty(OFFERS), {}, set_aside(first.poll), 1).offers
        self._memory = Memory(self._offers, self._checks, first.scraped.state)
        clean = self._poll({})
        self._clean, self._expected = clean.poll, self._merged(clean.poll)
        self.fields = defaultdict(list)  # Field -> (request, its number among the field's places there, value).
        for request in {identity(request): request for request in clean.requests}.values():
            numbers = defaultdict(int)
            for field, holder, key in places(self._body(request), endpoint(request), maps):
                self.fields[field].append((request, numbers[field], holder[key]))
                numbers[field] += 1

    def faults(self, field):
        """For each way of changing the field that leads to false data: that way, and one example."""
        found = self.fields[field]
        telling = [place for place in found if place[2]] or found
        for how in ways_to_change(field, telling[0][2]):
            poll = self._poll(self._bodies(field, how, found)).poll
            if self._same(poll, self._clean):
                continue  # The scraper does not read it.
            fault = self._fault(poll)
            for one in (telling[0], telling[-1])[: len(found) - 1]:
                fault = fault or self._fault(self._poll(self._bodies(field, how, [one])).poll)
            if fault:
                yield how, fault

    def _answer(self, request):
        if identity(request) not in self._replies:
            self._replies[identity(request)] = self._reply(request)
        reply = self._replies[identity(request)]
        return httpx.Response(reply.status_code, headers=reply.headers, content=reply.content)

    def _body(self, request):
        try:
            return self._replies[identity(request)].json()
        except ValueError:
            return None

    def _bodies(self, field, how, where):
        numbers = defaultdict(set)
        for request, number, _ in where:
            numbers[request].add(number)
        bodies = {}
        for request, chosen in numbers.items():
            bodies[identity(request)] = body = self._body(request)
            own = [place for name, *place in places(body, endpoint(request), self._maps) if name == field]
            for number in chosen:
                changed(*own[number], how)
        return bodies

    def _poll(self, bodies):
        def answer(request):
            reply = self._answer(request)
            if identity(request) not in bodies:
                return reply
            headers = {name: value for name, value in reply.headers.items() if name != "content-length"}
            return httpx.Response(reply.status_code, headers=headers, json=bodies[identity(request)])

        return scrape(self._name, answer, keys=self._keys, at=LATER, memory=self._memory, want=self._want)

    def _merged(self, poll):
        offers = merge(self._offers, self._checks, set_aside(poll), 2).offers
        columns = ["id", "instance_name", "region", "missing_since", *(field.name for field in REPORTED)]
        return {row["id"]: row for row in offers.select(columns).to_pylist()}

    @staticmethod
    def _same(one, other):
        def gist(poll):
            skips = {replace(skip, reason="") for skip in poll.skipped}
            return poll.parts.keys(), poll.failed.keys(), skips

        return gist(one) == gist(other) and one.listings.equals(other.listings)

    def _fault(self, poll):
        for cause in poll.failed.values():
            if "in the scraper" in cause:
                return f"a crash: {cause}"
        if not poll.parts or any(self._same(poll, harmless) for harmless in self._judged):
            return None
        for offer_id, offer in self._merged(poll).items():
            if fault := _false(offer, self._expected.get(offer_id)):
                return f"{offer['instance_name']} in {offer['region']}: {fault}"
        self._judged.append(poll)
        return None


def _false(offer, true):
    if true is None:
        return "an offer that does not exist"
    if offer["missing_since"] and not true["missing_since"]:
        return "taken for gone"
    for column in (field.name for field in REPORTED):
        value = offer[column]
        if value in (true[column], None) or column in _DETAILS or (column, value) == ("stock", "unknown"):
            continue
        if column == "volume_price" and offer["network_volumes"] is None:  # What one would cost, if it can be had.
            continue
        if not (column in _SPECS and TYPICAL_SPECS in offer["flags"].split()):
            return f"{column} is {value!r}, not {true[column]!r}"
    return None
