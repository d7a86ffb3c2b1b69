"""What thali costs apart from its encoders: the rate of intake, and CPU for each complaint.

python -m benchmarks.plumbing
"""

import time
from collections.abc import Callable
from itertools import islice

from benchmarks import load
from benchmarks.peers import chord
from tests.support.services import Cluster
from thali_client import Client

_TEXTS = load.numbered_texts()


def texts(count: int) -> list[dict]:
    return list(islice(_TEXTS, count))


def singly(cluster: Cluster, count: int, connections: int = 64) -> float:
    return load.post_all(f"{cluster.url}/v1/complaints", texts(count), connections, cluster.key)


def in_batches(cluster: Cluster, count: int) -> float:
    batches = load.in_batches(texts(count), 1000)
    return load.post_all(f"{cluster.url}/v1/batches", batches, 2, cluster.key)


def through_the_client(cluster: Cluster, count: int) -> float:
    complaints = texts(count)
    with Client(cluster.url, cluster.key) as client:
        started = time.perf_counter()
        assert sum(r.outcome == "created" for r in client.submit_many(complaints)) == count
        return time.perf_counter() - started


def report_intake(cluster: Cluster) -> None:
    cluster.start(pools=())
    singly(cluster, 500)
    print("Intake of text complaints, with the sender, the API and Postgres on the same cores")
    for name, send, count in [
        ("batches of 1,000, 2 connections", in_batches, 40_000),
        ("singly, 64 connections", singly, 10_000),
        ("the client's submit_many", through_the_client, 20_000),
    ]:
        print(f"  {name:<44}{count / send(cluster, count):>9,.0f}/s", flush=True)


def milliseconds_each(pids: list[int], count: int, run: Callable[[int], object]) -> float:
    run(50)
    before = load.cpu_seconds(pids)
    run(count)
    return 1000 * (load.cpu_seconds(pids) - before) / count


def thali_cpu(cluster: Cluster, server_pids: list[int]) -> dict[str, float]:
    load.start_idle_workers(cluster)
    poller = load.Poller(cluster.start(pools=()))
    pids = server_pids + [process.pid for process in cluster.processes]

    def cost(count: int, send: Callable[[int], object]) -> float:
        return milliseconds_each(pids, count, lambda n: (send(n), poller.await_complete(n)))

    return {
        "thali, batches of 1,000": cost(10_000, lambda n: in_batches(cluster, n)),
        "thali, singly over 64 connections": cost(4000, lambda n: singly(cluster, n)),
        "thali, singly over 1 connection": cost(500, lambda n: singly(cluster, n, 1)),
    }


def main() -> None:
    with load.servers() as (folder, postgres, redis):
        server_pids = [postgres.process.pid, redis.process.pid]
        with Cluster(folder, postgres.new_database(), redis.url) as cluster:
            report_intake(cluster)
        with Cluster(folder, postgres.new_database(), redis.url) as cluster:
            costs = thali_cpu(cluster, server_pids)
        with chord.running(folder, postgres.new_database(), redis.url, "none", 2) as pids:
            # This process publishes the chord's tasks, which in thali is the API's work.
            own = time.process_time()
            peer = milliseconds_each(server_pids + pids, 500, lambda n: chord.score(texts(n)))
            peer += 1000 * (time.process_time() - own) / 550
    print("CPU for each text complaint, from POST to the feed, with encoders that do nothing")
    for name, cost in {**costs, "Celery chord, with no HTTP": peer}.items():
        print(f"  {name:<44}{cost:>8.2f} ms{cost / peer:>7.2f} of the chord's")


if __name__ == "__main__":
    main()
