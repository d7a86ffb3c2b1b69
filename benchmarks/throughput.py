"""thali beside LitServe, a Celery chord and its own bare encoders, on the same complaints.

python -m benchmarks.throughput [--scale 3] [--only text]
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import httpx

from benchmarks import load
from benchmarks.encoder_timing import in_batches, print_rates, processor
from benchmarks.peers import chord
from benchmarks.peers.stock import content_of
from benchmarks.stock_encoders import native_dtypes
from tests.support.commands import ROOT, Process, free_port
from tests.support.rig import shared_encoder
from tests.support.services import Cluster
from thali.encoders.runtime.devices import pick_device
from thali.registry.bundled import default_spec

Contender = Callable[[list[dict]], float]
"""Scores complaints and gives the seconds that it took."""
COUNTS = {"mixed": 240, "text": 1800, "camera": 64}
_WARM_UP = 8
_CONNECTIONS = 32


@contextmanager
def thali(folder: Path, database: str, redis: str) -> Iterator[Contender]:
    with Cluster(folder, database, redis) as cluster:
        poller = load.Poller(cluster.start())

        def score(complaints: list[dict]) -> float:
            posting = load.post_all(
                f"{cluster.url}/v1/complaints", complaints, _CONNECTIONS, cluster.key
            )
            posted = time.perf_counter()
            poller.await_complete(len(complaints))
            return posting + time.perf_counter() - posted

        yield score


@contextmanager
def litserve(folder: Path, *settings: object) -> Iterator[Contender]:
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-m", "benchmarks.peers.litserve_server", port, *settings]
    server = Process(command, folder / f"litserve-{port}.log", cwd=ROOT, start_new_session=True)

    def healthy() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health").is_success
        return False

    try:
        server.wait_until(healthy)
        yield lambda complaints: load.post_all(f"{url}/predict", complaints, _CONNECTIONS)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.popen.wait()


def bare(complaints: list[dict]) -> float:
    """The two tuned encoders side by side, with bytes in memory: the ceiling."""
    contents = [content_of(complaint) for complaint in complaints]
    given = {"text": [c for c in contents if c.text], "image": [c for c in contents if c.photos]}
    encoders = {name: shared_encoder(default_spec().encoders[name]) for name in given}

    def encode(name: str) -> None:
        for batch in in_batches(given[name], encoders[name].batch_limit):
            encoders[name].encode(batch)

    with ThreadPoolExecutor(2) as threads:
        started = time.perf_counter()
        list(threads.map(encode, given))
        return time.perf_counter() - started


@click.command()
@click.option("--scale", default=1, help="Times the usual number of complaints.")
@click.option("--only", type=click.Choice(list(COUNTS)), help="Time one workload.")
def main(scale: int, only: str | None) -> None:
    cores = pick_device("cpu").threads
    dtypes = native_dtypes()
    workloads = {kind: load.workload(kind, n * scale + _WARM_UP) for kind, n in COUNTS.items()}
    rates: dict[str, dict[str, float]] = {kind: {} for kind in ([only] if only else COUNTS)}

    def measure(name: str, score: Contender) -> None:
        click.echo(f"Timing {name}", err=True)
        score(workloads["mixed"][:_WARM_UP])
        for kind, found in rates.items():
            found[name] = (len(workloads[kind]) - _WARM_UP) / score(workloads[kind][_WARM_UP:])

    with load.servers() as (folder, postgres, redis):
        with thali(folder, postgres.new_database(), redis.url) as score:
            measure("thali: HTTP, Redis, Postgres", score)
        measure("bare tuned encoders", bare)
        for dtype in dtypes:
            for workers, batch in dict.fromkeys([(cores, 1), (cores, 4), (1, 8)]):
                with litserve(folder, dtype, workers, cores // workers, batch) as score:
                    measure(f"LitServe: {dtype}, {workers} workers, batches of {batch}", score)
        with chord.running(folder, postgres.new_database(), redis.url, dtypes[0], cores):
            measure(f"Celery chord: {dtypes[0]}, {cores} workers", chord.score)
    print(f"{cores} cores of {processor()}")
    for kind, each in rates.items():
        print_rates(f"{kind}: {COUNTS[kind] * scale} complaints", each)


if __name__ == "__main__":
    main()
