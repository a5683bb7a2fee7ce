"""This module converts the file in which release 0.2.0 kept a watch's state and its waiting messages."""

from collections.abc import Mapping

from ..store.blobs.base import Blobs
from .addresses import Address
from .memory import State, WatchMemory, decode


def upgrade(blobs: Blobs, name: str, memories: Mapping[Address | None, WatchMemory]) -> None:
    """Convert a watch's file of release 0.2.0 into one file for each address, and delete the old file.

    An offer whose message was still waiting counts as not yet announced.
    """
    key = f"watches/{name}.json.gz" if len(memories) > 1 else f"watches/{name}.printed.json.gz"
    if (blob := blobs.read(key)) is None:
        return
    old = decode(blob.data, f"{blobs.url}/{key}", 1)
    for address, memory in memories.items():
        if memory.load() is None:
            waiting = [entry for entry in old["pending"] if address and address.old_mark() not in entry["taken by"]]
            convert = _of_a_watch if "matching" in old["seen"] else _of_the_alerts
            memory.save({"seen": convert(old["seen"], [entry["message"] for entry in waiting])})
    blobs.delete([key])


def _of_a_watch(seen: State, waiting: list[State]) -> State:
    untold = {offer["id"] for message in waiting for offer in message["offers"]}
    return {
        "matching": {provider: sorted(set(ids) - untold) for provider, ids in seen["matching"].items()},
        "told": {offer: at for offer, at in seen["told"].items() if offer not in untold},
    }


def _of_the_alerts(seen: State, waiting: list[State]) -> State:
    troubles = {provider: set(events) for provider, events in seen.items()}
    for event in (event for message in reversed(waiting) for event in message["events"]):
        if event["event"] == "recovered":
            troubles[event["provider"]] = {"failing"}
        else:
            troubles.get(event["provider"], set()).discard(event["event"])
    return {provider: sorted(events) for provider, events in troubles.items() if events}
