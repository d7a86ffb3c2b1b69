"""How long a live critical complaint takes, whatever else is going on.

    python -m benchmarks.starvation

Real Postgres, Redis and encoders, with one worker for each pool. Each load comes from other keys.
"""

import base64
import random
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import click
import httpx
from sqlalchemy import text

from tests.support.commands import ROOT
from tests.support.servers import Postgres, Redis
from tests.support.services import Cluster
from thali_schema import limits

PHOTO = base64.b64encode((ROOT / "docs/examples/photos/meal.jpg").read_bytes()).decode()
ILL: dict[str, object] = {"text": "Twenty children are vomiting", "metadata": {"district": "Saran"}}
LIVE = {
    "text": ILL,
    "count": {"text": "Please come", "metadata": {"children_ill": 40}},
    "no urgent word": {"text": "Kids are throwing everything up after lunch"},
    "photo": ILL | {"photos": [PHOTO]},
}
LONG = ("On that day the dal was watery and the rice was cold. " * 400)[: limits.TEXT_CHARACTERS]


class Loads:
    def __init__(self, cluster: Cluster, held: ExitStack, rows: int) -> None:
        self._cluster, self._held, self._rows = cluster, held, rows

    def by_name(self) -> dict[str, Callable[[], object]]:
        rows = [f"On day {n} the dal was watery and there was no egg" for n in range(self._rows)]
        dice, length = random.Random(0), limits.TEXT_CHARACTERS - 20
        dense = "Nobody fell ill. " + "".join(
            chr(dice.randint(0x4E00, 0x62FF)) for _ in range(length)
        )
        return {
            "nothing": lambda: None,
            f"an import of {self._rows:,} rows": lambda: self._send(rows, backfill=True),
            "an import of texts of 20,000 characters": lambda: self._send(
                [LONG] * 200, backfill=True
            ),
            "urgent live texts of 20,000 tokens": lambda: self._send([dense] * 64),
            'three keys\' floods of "nobody fell ill"': lambda: [
                self._send(["nobody fell ill"] * 20_000, key=f"flood {n}") for n in range(3)
            ],
            "1,000 idle long polls": self._poll,
        }

    def _send(self, texts: list[str], key: str = "other", *, backfill: bool = False) -> None:
        with self._cluster.http(self._cluster.new_key(key, "ingest")) as http:
            for first in range(0, len(texts), limits.BATCH_COMPLAINTS):
                some = texts[first : first + limits.BATCH_COMPLAINTS]
                rows = [{"text": each, "metadata": {"district": "Gaya"}} for each in some]
                batch = {"complaints": rows, "backfill": backfill}
                http.post("/v1/batches", json=batch).raise_for_status()

    def _poll(self) -> None:
        key, url = self._cluster.new_key("idle", "read", "Assam"), httpx.URL(self._cluster.url)
        with self._cluster.http(key) as http:
            path = f"/v1/results?wait=300&after={http.get('/v1/results').json()['cursor']}"
        head = f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n\r\n"
        for _ in range(1000):
            connection = socket.create_connection((url.host, url.port))
            self._held.enter_context(connection).sendall(head.encode())
        time.sleep(10)  # for each to read the feed once


def seconds_to_result(http: httpx.Client, complaint: dict[str, object]) -> float:
    time.sleep(random.uniform(0.1, 0.3))
    started = time.perf_counter()
    result = http.post("/v1/complaints?wait=120", json=complaint).json()["result"]
    assert (result["status"], result["severity"]) == ("complete", "critical"), result
    return time.perf_counter() - started


def drop_backlog(cluster: Cluster) -> None:
    with closing(cluster.store()) as store, store.write() as connection:
        connection.execute(text("LOCK complaints, jobs IN EXCLUSIVE MODE"))
        connection.execute(text("DELETE FROM jobs WHERE state = 'pending'"))
    time.sleep(3)


@click.command()
@click.option("--rows", default=50_000, show_default=True)
@click.option("--probes", default=8, show_default=True, help="Live complaints of each kind.")
def main(rows: int, probes: int) -> None:
    print("Seconds to the result: median, and worst. Then the texts that still waited.\n")
    print(f"| behind | {' | '.join(LIVE)} | backlog |\n|---|{'---:|' * (len(LIVE) + 1)}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Cluster(Path(folder), postgres.new_database(), redis.url) as cluster,
        cluster.start().http() as http,
        ExitStack() as held,
    ):
        for complaint in LIVE.values():
            seconds_to_result(http, complaint)
        for name, start in Loads(cluster, held, rows).by_name().items():
            start()
            rounds = [[seconds_to_result(http, c) for c in LIVE.values()] for _ in range(probes)]
            cells = [f"{median(own):.2f}, {max(own):.2f}" for own in zip(*rounds, strict=True)]
            backlog = http.get("/v1/status").json()["pools"]["text"]["backlog"]
            print(f"| {name} | {' | '.join(cells)} | {backlog:,} |", flush=True)
            drop_backlog(cluster)


if __name__ == "__main__":
    main()
