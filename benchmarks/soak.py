"""Memory of each process under steady load: python -m benchmarks.soak [--minutes 15].

Real Postgres, Redis and processes; the drill's small image network stands in for SigLIP2.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import click
import psutil

from tests.drill.site import Site
from tests.drill.traffic import Traffic
from tests.support.commands import eventually
from tests.support.servers import Postgres, Redis

SAMPLES = 90
THIRD = SAMPLES // 3


def megabytes(site: Site) -> dict[str, float]:
    """Without mapped files: an encoder's weights are paged in as words first occur."""
    memory = {name: psutil.Process(p.pid).memory_info() for name, p in site.running.items()}
    return {name: (info.rss - info.shared) / 2**20 for name, info in memory.items()}


@click.command()
@click.option("--minutes", default=15.0, show_default=True)
@click.option("--per-second", default=3.0, show_default=True)
def main(minutes: float, per_second: float) -> None:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Redis() as redis:
        urls = {"THALI_DATABASE_URL": postgres.new_database(), "THALI_BROKER_URL": redis.url}
        with Site(Path(folder), urls) as site, Traffic(site.start_cluster(), per_second) as traffic:
            samples = []
            with site.http() as http:
                for _ in range(SAMPLES):
                    time.sleep(minutes * 60 / SAMPLES)
                    http.get("/metrics").raise_for_status()
                    samples.append(megabytes(site))
            sent = list(traffic.acknowledged)
            eventually(lambda: not traffic.count(sent).lost, what="the last results")
            print(f"{traffic.count(sent)}; restarts: {len(site.processes) - len(site.running)}")
    print("\nMedian MB in each third of the run\n")
    print("| process | first | second | last | last ÷ second |\n|---|---:|---:|---:|---:|")
    for name in samples[0]:
        first, second, last = (
            median(sample[name] for sample in samples[start : start + THIRD])
            for start in range(0, SAMPLES, THIRD)
        )
        print(f"| {name} | {first:.1f} | {second:.1f} | {last:.1f} | {last / second:.3f} |")


if __name__ == "__main__":
    main()
