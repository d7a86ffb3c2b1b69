"""How long a live complaint takes behind an import: python -m benchmarks.starvation.

Real Postgres, Redis and encoders, with one worker for each pool.
"""

import base64
import tempfile
import time
from pathlib import Path
from statistics import median

import click
import httpx

from tests.support.commands import ROOT
from tests.support.servers import Postgres, Redis
from tests.support.services import Cluster
from thali_schema import limits

PHOTO = base64.b64encode((ROOT / "docs/examples/photos/meal.jpg").read_bytes()).decode()
LIVE = {"text": "The rice had worms in it", "metadata": {"district": "Saran"}}


def send_rows(http: httpx.Client, first: int, last: int) -> None:
    rows = [
        {
            "id": f"row-{n}",
            "text": f"On day {n} the dal was watery and the children were given no egg",
            "metadata": {"district": "Gaya", "school_id": f"{n % 900:011}"},
        }
        for n in range(first, last)
    ]
    http.post("/v1/batches", json={"complaints": rows, "backfill": True}).raise_for_status()


def seconds_to_result(http: httpx.Client, complaint: dict[str, object]) -> float:
    time.sleep(0.2)
    started = time.perf_counter()
    result = http.post("/v1/complaints?wait=120", json=complaint).json()["result"]
    assert result["status"] == "complete", result
    return time.perf_counter() - started


def probe(http: httpx.Client, times: int) -> dict[str, list[float]]:
    kinds = {"text and metadata": LIVE, "with a photo": LIVE | {"photos": [PHOTO]}}
    return {
        kind: [seconds_to_result(http, complaint) for _ in range(times)]
        for kind, complaint in kinds.items()
    }


@click.command()
@click.option("--rows", default=50_000, show_default=True)
@click.option("--probes", default=12, show_default=True, help="Live complaints of each kind.")
def main(rows: int, probes: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Cluster(Path(folder), postgres.new_database(), redis.url) as cluster,
        cluster.start().http() as http,
    ):
        idle = probe(http, probes)
        for first in range(0, rows, limits.BATCH_COMPLAINTS):
            send_rows(http, first, min(rows, first + limits.BATCH_COMPLAINTS))
        before = http.get("/v1/status").json()["pools"]["text"]["backlog"]
        behind = probe(http, probes)
        after = http.get("/v1/status").json()["pools"]["text"]["backlog"]
    print(f"{rows:,} rows imported; the text backlog fell from {before:,} to {after:,} meanwhile\n")
    print("| live complaint | idle, median s | behind the import, median s | worst s | ÷ idle |")
    print("|---|---:|---:|---:|---:|")
    for kind, times in behind.items():
        alone, usual = median(idle[kind]), median(times)
        print(f"| {kind} | {alone:.2f} | {usual:.2f} | {max(times):.2f} | {usual / alone:.1f} |")


if __name__ == "__main__":
    main()
