"""The monthly report through the API, and what it does to intake meanwhile.

python -m benchmarks.report [--complaints 300000] [--database postgres|sqlite]

The month has that many complaints, from nine blocks in each of India's districts. The months on
either side have half as many each. All are written in by SQL, and one in five is still new.
Each figure is the median of three requests. CPU time is that of the API and Postgres together.
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

import click
import httpx
import psutil
from sqlalchemy import text

from tests.support.forms import hidden_in
from tests.support.servers import Postgres, Redis
from tests.support.services import Cluster
from thali.domain.days import month_span
from thali.domain.places import gazetteer
from thali.settings import sqlite_url
from thali.store.store import Store

MONTH = "2026-12"
_BLOCKS_IN_A_DISTRICT = 9
_RUNS = 3
_MOMENT = {
    "postgresql": "to_timestamp({})",
    "sqlite": "strftime('%Y-%m-%d %H:%M:%f000', {}, 'unixepoch')",
}
_OBJECT = {"postgresql": "json_build_object", "sqlite": "json_object"}
# Remainders by different primes stand in for chance.
_COMPLAINTS = """
INSERT INTO complaints (key, id, sender, received_at, reported_at, text, metadata, place, unplaced,
    state, district, block, school_id, kitchen_id, urgent, scored_version, revision, severity,
    level, band, progress, waiting_since, acknowledged_at, owner, outcome, categories)
WITH RECURSIVE numbers(n) AS (
    SELECT CAST(0 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < 2 * :size
), drawn AS (
    SELECT n, state, district, block,
        :start + (n - :size / 2) * :length / :size AS at, 10000000000 + p * 200 + n % 149 AS
        school, 'K-' || (100000 + p) AS kitchen, 30 + n * n % 90001 AS wait,
        CASE WHEN n % 101 < 4 THEN 3 WHEN n % 101 < 25 THEN 2 WHEN n % 101 < 70 THEN 1
            WHEN n % 101 < 99 THEN 0 END AS level,
        CASE WHEN n % 103 < 20 THEN 'new' WHEN n % 103 < 40 THEN 'acknowledged' ELSE 'closed' END
            AS progress
    FROM numbers JOIN blocks ON p = n * 7919 % 1000003 % :blocks
)
SELECT n + 1, 'c' || n, 'helpline', {received}, CASE WHEN n % 11 = 0 THEN {reported} END, :words,
    {object}('district', district, 'school_id', CAST(school AS text)),
    {object}('state', state, 'district', district, 'block', block, 'kitchen_id', kitchen,
        'school_id', CAST(school AS text), 'school_name', 'Primary School ' || school % 9973),
    CASE WHEN n % 53 = 0 THEN 'unknown_name' END,
    lower(state), lower(district), CASE WHEN n % 13 > 0 THEN lower(block) END,
    CAST(school AS text), lower(replace(kitchen, '-', '')), false, 1, 1, level, level,
    CASE WHEN progress = 'closed' THEN 6 WHEN level = 3 THEN 0 WHEN level = 2 THEN 2
        WHEN level = 1 THEN 4 WHEN level = 0 THEN 5 ELSE 3 END,
    progress, CASE progress WHEN 'new' THEN {received} WHEN 'closed' THEN {closed} ELSE {taken} END,
    CASE WHEN progress <> 'new' THEN {taken} END, CASE WHEN progress <> 'new' THEN 'officer' END,
    CASE WHEN progress = 'closed' AND n % 7 > 0 THEN
        CASE WHEN n % 7 > 1 THEN 'resolved' ELSE 'unfounded' END END,
    CASE level WHEN 3 THEN 'illness spoiled' WHEN 2 THEN 'contamination'
        WHEN 1 THEN 'hygiene quantity_or_menu' ELSE '' END
FROM drawn
"""
# Every grave complaint has a report, and each critical one with a low remainder is an outbreak.
_INCIDENTS = """
INSERT INTO incidents (key, id, kind, version, meets_rule, severity, reports, first_day, last_day)
SELECT key, 'i' || key, 'outbreak', 1, key % 3 = 0 AND level = 3, level, 3, '2026-12-01',
    '2026-12-02'
FROM complaints WHERE level >= 2;

INSERT INTO incident_reports (complaint_key, version, day, state, district, block, is_placed,
    school_id, school_name, level, sign, is_open, missed_days, photo_hashes, kitchen_id, original,
    outbreak_key)
SELECT key, 1, '2026-12-01', state, district, block, true, school_id,
    'Primary School ' || key % 9973, level, 2, true, 0, '', kitchen_id, id, key
FROM complaints WHERE level >= 2;

INSERT INTO incident_shares (incident_key, state, district, block, version, progress, reopened,
    complaints, open_complaints, urgency, news_at)
SELECT key, state, district, coalesce(block, ''), 1, progress, false, 1, 1, 23, received_at
FROM complaints WHERE key % 3 = 0 AND level = 3
"""


def fill(store: Store, size: int) -> None:
    start, end = month_span(MONTH)
    blocks = [
        {"state": state, "district": district, "block": f"{district} {n + 1}"}
        for each in gazetteer.states()
        for state, district in gazetteer.districts_of(each)
        for n in range(_BLOCKS_IN_A_DISTRICT)
    ]
    values = {"size": size, "blocks": len(blocks), "words": "The dal was thin. " * 12}
    values |= {"start": int(start.timestamp()), "length": int((end - start).total_seconds())}
    times = {"received": "at + CASE WHEN n % 11 = 0 THEN 30 ELSE 0 END", "reported": "at"}
    times |= {"taken": "at + wait", "closed": "at + 9 * wait"}
    with store.write() as connection:
        dialect = connection.dialect.name
        spelt = {name: _MOMENT[dialect].format(seconds) for name, seconds in times.items()}
        columns = "p integer PRIMARY KEY, state text, district text, block text"
        connection.execute(text(f"CREATE TEMPORARY TABLE blocks ({columns})"))
        connection.execute(
            text("INSERT INTO blocks VALUES (:p, :state, :district, :block)"),
            [each | {"p": p} for p, each in enumerate(blocks)],
        )
        if dialect == "postgresql":
            connection.execute(text("SET LOCAL session_replication_role = replica"))  # no checks
            connection.execute(text("SELECT setval('complaints_key_seq', 2 * :size)"), values)
        connection.execute(text(_COMPLAINTS.format(object=_OBJECT[dialect], **spelt)), values)
        for statement in _INCIDENTS.split(";"):
            connection.execute(text(statement))
    if dialect == "postgresql":  # as its own autovacuum would. Nothing analyses a SQLite file
        with store.read() as connection:
            connection.execute(text("VACUUM ANALYZE"))


def cpu_seconds(pids: list[int]) -> float:
    roots = [psutil.Process(pid) for pid in pids]
    tree = roots + [child for root in roots for child in root.children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in tree)


def timed(api: httpx.Client, path: str, pids: list[int]) -> tuple[float, float]:
    started, used = time.perf_counter(), cpu_seconds(pids)
    api.get(path).raise_for_status()
    return time.perf_counter() - started, cpu_seconds(pids) - used


def intake_ms(api: httpx.Client, goes_on: Callable[[int], bool]) -> str:
    times: list[float] = []
    while goes_on(len(times)):
        started = time.perf_counter()
        api.post("/v1/complaints", json={"id": uuid4().hex, "text": "No egg"}).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(0.02)
    return f"median {median(times):.0f} ms, 9 in 10 {quantiles(times, n=10)[-1]:.0f} ms"


def measure(cluster: Cluster, pids: list[int]) -> None:
    route = f"/v1/reports/{MONTH}"
    wanted = {kind: f"{route}?format={kind}" for kind in ("json", "csv", "xlsx", "text")}
    wanted["page"] = f"/report?month={MONTH}"
    wanted["a state, xlsx"] = f"{route}?format=xlsx&state=Uttar Pradesh"
    wanted["a district, xlsx"] = f"{route}?format=xlsx&district=Saran"
    with cluster.http() as api, cluster.http() as sender, ThreadPoolExecutor() as threads:
        api.post("/sign-in", data=hidden_in(api.get("/sign-in")) | {"key": cluster.key})
        found = api.get(route).raise_for_status().json()
        print(f"  {found['total']['complaints']:,} complaints in {len(found['blocks']):,} blocks")
        for name, path in wanted.items():
            runs = [timed(api, path, pids) for _ in range(_RUNS)]
            wall, cpu = map(median, zip(*runs, strict=True))
            print(f"  {name:<18}{wall:>6.2f} s, CPU {cpu:.2f} s, load {psutil.getloadavg()[0]:.1f}")
        print(f"  intake alone:     {intake_ms(sender, lambda sent: sent < 100)}")
        busy = threads.submit(api.get, wanted["xlsx"])
        print(f"  during a report:  {intake_ms(sender, lambda sent: sent < 5 or not busy.done())}")
        busy.result().raise_for_status()
    print(f"  the API's memory: {psutil.Process(cluster.api.pid).memory_info().rss >> 20} MB")


@click.command()
@click.option("--complaints", default=300_000, show_default=True)
@click.option("--database", "kinds", type=click.Choice(["postgres", "sqlite"]), multiple=True)
def main(complaints: int, kinds: tuple[str, ...]) -> None:
    for kind in kinds or ("postgres", "sqlite"):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            postgres = stack.enter_context(Postgres(durable=True)) if kind == "postgres" else None
            url = postgres.new_database() if postgres else sqlite_url(folder)
            cluster = stack.enter_context(Cluster(folder, url, stack.enter_context(Redis()).url))
            with closing(cluster.store()) as store:
                fill(store, complaints)
            cluster.start_api()
            print(kind)
            measure(cluster, [cluster.api.pid, *([postgres.process.pid] if postgres else [])])


if __name__ == "__main__":
    main()
