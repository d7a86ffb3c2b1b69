"""Workloads of real complaints, and the HTTP client that sends them to any contender."""

import asyncio
import base64
import csv
import itertools
import random
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import httpx
import orjson
import psutil
import uvloop

from benchmarks.encoder_timing import DATA, distinct_photos
from tests.support.commands import ROOT, Process
from tests.support.servers import Postgres, Redis
from tests.support.services import USUAL_POOLS, Cluster


def real_texts(count: int) -> list[str]:
    """Meal complaints first; once they run out, food alerts. None comes twice."""
    found: dict[str, None] = {}
    for name in ("meal-texts/complaints.csv", "food-alerts/train.csv"):
        with (DATA / name).open(encoding="utf-8") as file:
            texts = [row["text"] for row in csv.DictReader(file) if row["text"].strip()]
        random.Random(0).shuffle(texts)
        found |= dict.fromkeys(texts)
    return list(found)[:count]


def workload(kind: str, count: int) -> list[dict]:
    """`text`; `camera` photos; or `mixed`: texts, every second with a messenger-size photo."""

    def photos(folder: str, count: int) -> list[list[str]]:
        found = distinct_photos(DATA / "bench-photos" / folder, count)
        return [[base64.b64encode(content.photos[0]).decode()] for content in found]

    if kind == "camera":
        return [{"photos": each} for each in photos("camera", count)]
    complaints = [{"text": text} for text in real_texts(count)]
    if kind == "mixed":
        for complaint, each in zip(complaints[::2], photos("messenger", count // 2), strict=False):
            complaint["photos"] = each
    return complaints


def numbered_texts() -> Iterator[dict]:
    """Any number of distinct text complaints, for runs in which no real encoder reads them."""
    for number, text in enumerate(itertools.cycle(real_texts(196))):
        yield {"id": f"{random.getrandbits(64):x}", "text": f"{text} ({number})"}


def post_all(url: str, bodies: list[dict], connections: int, key: str = "") -> float:
    """The seconds that it takes to get a good reply to every body."""
    waiting = iter([orjson.dumps(body) for body in bodies])
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    async def post(session: aiohttp.ClientSession) -> None:
        for body in waiting:
            async with session.post(url, data=body) as reply:
                await reply.read()

    async def run() -> float:
        options = {"connector": aiohttp.TCPConnector(limit=0), "raise_for_status": True}
        async with aiohttp.ClientSession(headers=headers, **options) as session:
            started = time.perf_counter()
            await asyncio.gather(*(post(session) for _ in range(connections)))
            return time.perf_counter() - started

    return uvloop.run(run())


def in_batches(complaints: list[dict], size: int, **options: bool) -> list[dict]:
    starts = range(0, len(complaints), size)
    return [{"complaints": complaints[start : start + size], **options} for start in starts]


class Poller:
    """Follows the feed, as a user's service would."""

    def __init__(self, cluster: Cluster) -> None:
        self._http = cluster.http()
        self._cursor = ""

    def await_complete(self, count: int) -> None:
        while count:
            wanted = {"after": self._cursor, "limit": 1000, "wait": 100}
            page = self._http.get("/v1/results", params=wanted).raise_for_status().json()
            if not page["results"]:
                raise TimeoutError(f"{count} complaints got no result")
            complete = [result for result in page["results"] if result["status"] == "complete"]
            if any(part.get("error") for r in complete for part in r["modalities"].values()):
                raise RuntimeError("a part failed")
            count -= len(complete)
            self._cursor = page["cursor"]


def start_idle_workers(cluster: Cluster) -> None:
    """The four usual pools, with encoders that do nothing and the real scorer."""
    workers = []
    for pool in USUAL_POOLS:
        command = [sys.executable, "-m", "benchmarks.idle_worker", "worker", pool]
        log = cluster.folder / f"{pool}-{cluster.port}.log"
        workers.append(Process(command, log, cluster.env, cwd=ROOT))
    cluster.processes += workers
    for worker in workers:
        cluster.await_worker(worker)


@contextmanager
def signed_in(cluster: Cluster, *place: str | None) -> Iterator[httpx.Client]:
    """An officer's browser at the console."""
    with httpx.Client(base_url=cluster.url, timeout=60) as browser:
        form = re.findall(r'name="csrf" value="(\w+)"', browser.get("/sign-in").text)[0]
        browser.post("/sign-in", data={"csrf": form, "key": cluster.new_key("o", "review", *place)})
        yield browser


@contextmanager
def servers() -> Iterator[tuple[Path, Postgres, Redis]]:
    """Postgres as it comes, so every commit waits for the disk."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Redis() as redis,
    ):
        yield Path(folder), postgres, redis


def cpu_seconds(pids: list[int]) -> float:
    """Of these processes and their descendants, living or ended."""
    roots = [psutil.Process(pid) for pid in pids]
    tree = roots + [child for root in roots for child in root.children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in tree)
