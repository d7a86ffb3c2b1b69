"""python -m tests.drill [--short] [--only WORDS]: prints a table, and exits 1 on any loss."""

import shutil
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

import click

from tests.drill import faults
from tests.drill.faults import Scene
from tests.drill.paging import AT_ONCE, ESCALATION, Paging
from tests.drill.site import Site
from tests.drill.traffic import Traffic
from tests.support.s3 import S3
from tests.support.servers import Postgres, Redis

SHORT = {"THALI_LEASE_SECONDS": 2, "THALI_STUCK_SECONDS": 3, "THALI_DEADLINE_SECONDS": 1}
PER_SECOND = 2
TARGET_SECONDS = 60
COUNTS = ("sent", "lost", "doubled", "wrongly failed", "critical", "alerts lost")
COLUMNS = ("fault", *COUNTS, "recovery, s", "slowest 202, s")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rehearse(name, fault, scene):
    """Recovery ends when all that was sent up to the fault's end, and one more, has its result."""
    traffic, struck = scene.traffic, True
    traffic.slowest_reply = 0
    try:
        fault(scene)
    except Exception:
        traceback.print_exc()
        struck = False
    traffic.send()
    hit = traffic.acknowledged[scene.counted :]
    with suppress(TimeoutError):
        scene.await_scoring()
    recovery = max(traffic.completed_at.get(i, time.monotonic()) for i in hit) - scene.struck_at
    ids = traffic.acknowledged[scene.counted :]  # those sent during the recovery count too
    critical = traffic.critical() - scene.paged
    with suppress(TimeoutError):
        scene.await_scoring()
    count = traffic.count(ids)
    scene.counted += len(ids)
    missed = scene.paging.missed(AT_ONCE, critical)
    scene.paged |= critical
    scene.paging.inspect()
    times = (f"{recovery:.1f}" if struck else "FAILED", f"{traffic.slowest_reply:.2f}")
    print_row(name, *vars(count).values(), len(critical), len(missed), *times)
    if not traffic.flowing:
        sys.exit("The API gave an answer that no fault excuses.")
    return struck and not missed, recovery


def run(scene, chosen):
    scene.await_scoring()
    outcomes = [rehearse(name, fault, scene) for name, fault in chosen.items()]
    everything = list(scene.traffic.acknowledged)
    with suppress(TimeoutError):
        scene.await_scoring()
    count = scene.traffic.count(everything)  # a late double is caught here
    whole = not (count.lost or count.doubled or count.wrongly_failed)
    if not whole:
        print(f"In all: {count}", file=sys.stderr)
    passed = audit_alerts(scene) and whole and all(good for good, _ in outcomes)
    return passed, max(took for _, took in outcomes)


def audit_alerts(scene):
    """Escalations are counted only here, so that no row waits for their delay."""
    paging, traffic = scene.paging, scene.traffic
    owed = {AT_ONCE: traffic.critical() - scene.paged, ESCALATION: traffic.critical(still=True)}
    for rule, ids in owed.items():
        if missed := paging.missed(rule, ids):
            paging.flaws.add(f"the rule '{rule}' never heard of {', '.join(sorted(missed))}")
    paging.inspect()
    for flaw in sorted(paging.flaws):
        print(f"Alerts: {flaw}", file=sys.stderr)
    return not paging.flaws


def drill_cluster(folder, env, outage_seconds, chosen):
    with S3() as s3, Postgres(durable=True) as postgres, Redis() as redis:
        urls = {
            "THALI_DATABASE_URL": postgres.new_database(),
            "THALI_BROKER_URL": redis.url,
            "THALI_PHOTO_STORE": s3.new_store(),
        }
        with (
            Site(folder, env | urls | s3.env) as site,
            Paging(site) as paging,
            Traffic(site.start_cluster(), PER_SECOND) as traffic,
        ):
            return run(Scene(site, traffic, paging, outage_seconds, postgres, redis, s3), chosen)


def drill_embedded(folder, env, outage_seconds, chosen):
    with Site(folder, env) as site, Paging(site) as paging:
        site.keep("serve", "serve", "--port", site.port).wait_until(site.is_ready)
        with Traffic(site, PER_SECOND) as traffic:
            return run(Scene(site, traffic, paging, outage_seconds), chosen)


@click.command()
@click.option("--short", is_flag=True, help="Short leases and outages; no limit on recovery time.")
@click.option("--only", multiple=True, metavar="WORDS", help="Only faults whose names have these.")
def main(short, only):
    """Break a running installation in one way after another, under load."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    folder = Path(tempfile.mkdtemp(prefix="thali-drill-"))
    env, outage_seconds = (SHORT, 1) if short else ({}, 20)
    print_row(*COLUMNS)
    print_row("---", *["---:"] * (len(COLUMNS) - 1))
    passed = True
    for drill, known in (
        (drill_cluster, faults.CLUSTER | ({} if short and not only else faults.SLOW)),
        (drill_embedded, faults.EMBEDDED),
    ):
        if chosen := {n: f for n, f in known.items() if not only or any(w in n for w in only)}:
            whole, slowest = drill(folder / drill.__name__, env, outage_seconds, chosen)
            passed = passed and whole and (short or slowest < TARGET_SECONDS)
    if not passed:
        sys.exit(f"The drill failed. The processes' logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
