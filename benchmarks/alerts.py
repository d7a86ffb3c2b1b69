"""How soon a critical text reaches a webhook, and what alert rules cost the scoring.

    python -m benchmarks.alerts

Real Postgres, Redis and encoders, with one worker for each pool. There are two rules, and the
receiver of the second always hangs.
"""

import json
import os
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from statistics import median
from uuid import uuid4

import click
import httpx

from benchmarks import load
from benchmarks.starvation import ILL
from tests.support.alerts import Receiver
from tests.support.commands import eventually
from tests.support.rig import OFFICER
from tests.support.services import Cluster
from thali.server.alerts import rules
from thali_schema import limits

_IMPORTED = "imported"
_ONE_CRITICAL_IN = 20
_ROWS_A_ROUND = 2000


@contextmanager
def two_rules(cluster: Cluster) -> Iterator[Receiver]:
    """Gives the receiver that answers."""
    with Receiver() as answering, Receiver() as hanging, closing(cluster.store()) as store:
        hanging.awake.clear()
        receivers = {"hanging": hanging, "answering": answering}
        for name, receiver in receivers.items():
            rules.add(store, OFFICER, rules.Wanted(name, receiver.url))
        yield answering
        assert hanging.calls
        for name in receivers:
            rules.remove(store, OFFICER, name)


def send_import(cluster: Cluster, count: int, one_critical_in: int) -> None:
    """Its rows are today's, so the critical ones raise alerts. No two have the same text."""
    texts = "the dal was watery and there was no egg", "twenty children are vomiting"
    common = {"metadata": {"district": "Gaya"}, "reported_at": datetime.now(UTC).isoformat()}
    rows = [
        {
            "id": f"{_IMPORTED}-{uuid4().hex}",
            "text": f"Report {random.getrandbits(32)}: {texts[n % one_critical_in == 0]}",
            **common,
        }
        for n in range(count)
    ]
    batches = load.in_batches(rows, limits.BATCH_COMPLAINTS, backfill=True)
    load.post_all(f"{cluster.url}/v1/batches", batches, 1, cluster.new_key(uuid4().hex, "ingest"))


def seconds_to_call(http: httpx.Client, receiver: Receiver) -> float:
    time.sleep(random.uniform(0.1, 0.3))
    own, before, started = uuid4().hex, len(receiver.calls), time.perf_counter()
    http.post("/v1/complaints", json={"id": own, **ILL}).raise_for_status()
    calls = eventually(lambda: [c for c in receiver.calls[before:] if own.encode() in c.body], 120)
    assert json.loads(calls[0].body)["data"]["level"] == "critical"
    return calls[0].at - started


def report_latency(cluster: Cluster, rows: int, probes: int) -> None:
    print("Seconds from a critical text's POST to the receiver's call\n")
    print("| while | probes | median | worst | the import's alerts meanwhile | texts left | load |")
    print(f"|---|{'---:|' * 6}")
    with two_rules(cluster) as receiver, cluster.http() as http, ThreadPoolExecutor() as threads:

        def row(name: str, is_over: Callable[[int], bool]) -> None:
            before, times = len(receiver.calls), [seconds_to_call(http, receiver)]
            while not is_over(len(times)):
                times.append(seconds_to_call(http, receiver))
            rivals = sum(_IMPORTED.encode() in call.body for call in receiver.calls[before:])
            backlog = http.get("/v1/status").json()["pools"]["text"]["backlog"]
            cells = f"{len(times)} | {median(times):.2f} | {max(times):.2f} | {rivals:,}"
            print(f"| {name} | {cells} | {backlog:,} | {os.getloadavg()[0]:.1f} |", flush=True)

        seconds_to_call(http, receiver)
        row("idle", lambda done: done >= probes)
        sending = threads.submit(send_import, cluster, rows, _ONE_CRITICAL_IN)
        row(f"{rows:,} rows arrive", lambda _: sending.done())
        sending.result()
        row("they are scored", lambda done: done >= probes)


def report_cost(cluster: Cluster, rounds: int) -> None:
    poller = load.Poller(cluster)

    def rate(one_critical_in: int) -> float:
        started = time.perf_counter()
        send_import(cluster, _ROWS_A_ROUND, one_critical_in)
        poller.await_complete(_ROWS_A_ROUND)
        return _ROWS_A_ROUND / (time.perf_counter() - started)

    print(f"Rows scored a second, in imports of {_ROWS_A_ROUND:,} that take turns: medians\n")
    print("| critical | no rule | two rules | ratio (range) | alerts delivered by then | load |")
    print(f"|---|{'---:|' * 5}")
    rate(_ONE_CRITICAL_IN)
    for one_in in (_ONE_CRITICAL_IN, 1):
        bare, ruled, calls = [], [], []
        for _ in range(rounds):
            bare.append(rate(one_in))
            with two_rules(cluster) as receiver:
                ruled.append(rate(one_in))
                calls.append(len(receiver.calls))
        ratios = [own / other for own, other in zip(ruled, bare, strict=True)]
        ratio = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        cells = f"{median(bare):.0f} | {median(ruled):.0f} | {ratio} | {median(calls):,.0f}"
        print(f"| {1 / one_in:.0%} | {cells} | {os.getloadavg()[0]:.1f} |", flush=True)
    print()


@click.command()
@click.option("--rows", default=50_000, show_default=True)
@click.option("--probes", default=40, show_default=True, help="Live complaints for each row.")
@click.option("--rounds", default=3, show_default=True, help="For the cost; 0 leaves it out.")
def main(rows: int, probes: int, rounds: int) -> None:
    with (
        load.servers() as (folder, postgres, redis),
        Cluster(folder, postgres.new_database(), redis.url) as cluster,
    ):
        cluster.start()
        if rounds:
            report_cost(cluster, rounds)
        report_latency(cluster, rows, probes)  # last, since it leaves a backlog


if __name__ == "__main__":
    main()
