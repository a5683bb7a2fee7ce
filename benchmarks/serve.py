"""`catalog serve` on one core, over 200,000 made-up offers, while a publisher commits."""

import asyncio
import gzip
import json
import multiprocessing
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np

from gpuhunt_catalog.model.times import now

from .catalogs import SHAPE, fill, nine_clouds, offers, open_store, publish, with_stock
from .measuring import CATALOG

NARROW = "/v1/offers?gpu=A100&region=EU-RO-1"
MINUTES = float(os.environ.get("MINUTES", "10"))
RATE = 100
COMMIT_EVERY = 5  # Seconds.


class Client:
    """Bare sockets, since the load must not take the processor that the publisher needs."""

    def __init__(self, port: int) -> None:
        self.port, self.failed = port, 0
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def get(self, path: str) -> bytes:
        self.idle = [connection for connection in self.idle if not connection[0].at_eof()]
        reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n".encode())
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        except (asyncio.IncompleteReadError, ConnectionError):
            self.failed += 1
            return b""
        self.failed += not head.startswith(b"HTTP/1.1 200")
        self.idle.append((reader, writer))
        return body


def _keep_publishing(folder: Path, cores: set[int]) -> None:
    os.sched_setaffinity(0, cores)
    table, draw = offers("runpod", *SHAPE["runpod"], stock=True), np.random.default_rng(2)
    while True:
        publish(open_store(folder), with_stock(table, draw.random(len(table)) < 0.6), now())
        time.sleep(COMMIT_EVERY)


async def _as_fast_as_it_goes(client: Client, seconds: float) -> float:
    async def asker() -> int:
        answered, end = 0, time.monotonic() + seconds
        while time.monotonic() < end:
            answered += bool(await client.get(NARROW))
        return answered

    return sum(await asyncio.gather(*(asker() for _ in range(4)))) / seconds


async def _steadily(client: Client, seconds: float) -> np.ndarray:
    """Milliseconds from when each request was due, so that a stall counts against all that it delays."""

    async def ask(due: float) -> float:
        await client.get(NARROW)
        return (time.monotonic() - due) * 1000

    began, asked = time.monotonic(), []
    for number in range(int(seconds * RATE)):
        await asyncio.sleep(began + number / RATE - time.monotonic())
        asked.append(asyncio.create_task(ask(began + number / RATE)))
    return np.array(await asyncio.gather(*asked))


async def _measure(port: int, pid: int) -> None:
    def megabytes() -> int:
        return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024

    client = Client(port)
    found = len(json.loads(gzip.decompress(await client.get(NARROW)))["offers"])
    print(f"{await _as_fast_as_it_goes(client, 20):.0f} narrow queries a second, of {found} offers each")
    minutes, memory = [], []
    for _ in range(10):
        minutes.append(await _steadily(client, 6 * MINUTES))
        memory.append(megabytes())
    median, slowest = np.percentile(np.concatenate(minutes), [50, 99])
    print(f"at {RATE} a second for {MINUTES:g} minutes: median {median:.1f} ms, 99th percentile {slowest:.0f} ms")
    print(f"memory after each tenth of that, MB: {memory}")

    async def heavy() -> None:
        while True:
            await client.get("/v1/prices?since=30d&every=1h")

    beside = asyncio.create_task(heavy())
    median, slowest = np.percentile(await _steadily(client, 20), [50, 99])
    beside.cancel()
    print(f"beside one heavy request after another: median {median:.1f} ms, 99th percentile {slowest:.0f} ms")
    print(f"failed requests: {client.failed}")


def run(folder: Path) -> None:
    fill(open_store(folder), nine_clouds())
    cores = os.sched_getaffinity(0)
    own, others = min(cores), cores - {min(cores)} or cores
    command = ["taskset", "-c", str(own), CATALOG, "serve", "--port", "0", "--refresh", "5s", "--store", folder]
    publisher = multiprocessing.get_context("spawn").Process(target=_keep_publishing, args=(folder, others))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(next(line for line in server.stderr if line.startswith("Serving")).rpartition(":")[2])
            publisher.start()
            os.sched_setaffinity(0, others)
            asyncio.run(_measure(port, server.pid))
        finally:
            os.sched_setaffinity(0, cores)
            server.terminate()
            if publisher.is_alive():
                publisher.terminate()
