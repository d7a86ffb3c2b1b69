"""The commands, the client and the console's export, on a file and on one ten times as long.

python -m benchmarks.interfaces [--rows 300]

The files are real food alerts, with five fields each. Commands that read no model get ten times
the rows again, and a server whose encoders do nothing.
"""

import csv
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

import click
import openpyxl

from benchmarks import load
from benchmarks.encoder_timing import DATA
from tests.support.commands import THALI, environment
from tests.support.services import Cluster
from thali_client import Client

Timings = Iterator[tuple[str, float, float | None]]
"""What was run, its seconds, and a command's peak megabytes."""
_RUN = random.randrange(10**5)  # in each text, so that `thali train` finds no vector in its cache
# A child's peak starts from its parent's size.
_SMALL_PARENT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_alerts(path: Path, count: int) -> Path:
    with (DATA / "food-alerts" / "train.csv").open(encoding="utf-8") as file:
        header, *alerts = csv.reader(file)
    rows = [header]
    for n, (_, text, *rest) in enumerate(islice(cycle(alerts), count)):
        rows.append([f"r{n}", f"{text} ({_RUN + count + n})", *rest])
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    return path


def command(env: dict, *arguments: object) -> tuple[float, float]:
    line = [sys.executable, "-c", _SMALL_PARENT, THALI, *map(str, arguments)]
    started = time.perf_counter()
    done = subprocess.run(line, env=environment(env), capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(done.stderr[-2000:])
    return time.perf_counter() - started, int(done.stdout) / 2**10


def counted(count: int, run: Callable[[], int]) -> tuple[float, None]:
    started = time.perf_counter()
    assert run() == count
    return time.perf_counter() - started, None


def with_a_model(folder: Path, count: int) -> Timings:
    file, env = write_alerts(folder / "alerts.csv", count), {"THALI_HOME": folder / f"{count}"}
    yield "thali score", *command(env, "score", file)
    yield "thali evaluate", *command(env, "evaluate", file)
    yield "thali train", *command(env, "train", file, "--name", "own")
    yield "thali score, with the trained model", *command(env, "score", file, "--model", "own")


def with_a_server(cluster: Cluster, count: int) -> Timings:
    cluster.start(pools=())
    env = {"THALI_URL": cluster.url, "THALI_API_KEY": cluster.key}
    sheet, book = (write_alerts(cluster.folder / f"alerts.{x}", count) for x in ("csv", "xlsx"))
    yield "thali import, CSV", *command(env, "import", sheet)
    yield "thali import again, XLSX", *command(env, "import", book)
    load.start_idle_workers(cluster)
    load.Poller(cluster).await_complete(count)
    yield "thali import --wait, all scored", *command(env, "import", sheet, "--wait")
    for form in ("jsonl", "csv"):
        yield f"thali results, {form}", *command(env, "results", "--format", form)
    with Client(cluster.url, cluster.key) as client:
        yield "Client.feed", *counted(count, lambda: sum(len(p.results) for p in client.feed()))
        yield "Client.complaints", *counted(count, lambda: sum(1 for _ in client.complaints()))
    with load.signed_in(cluster) as browser:

        def export() -> int:
            return len(list(csv.DictReader(browser.get("/export.csv").text.splitlines())))

        yield "the console's export", *counted(count, export)


def print_table(sizes: tuple[int, int], runs: list[list]) -> None:
    print(f"{'rows':<38}{sizes[0]:>18,}{sizes[1]:>18,}   rows a second   time ratio")
    for (name, *small), (_, *large) in zip(*runs, strict=True):
        cells = [f"{s:.2f} s" + (f" {mb:5.0f} MB" if mb else " " * 9) for s, mb in (small, large)]
        growth = f"{sizes[1] / large[0]:>16,.0f}{large[0] / small[0]:>13.1f}"
        print(f"{name:<38}{cells[0]:>18}{cells[1]:>18}{growth}", flush=True)


@click.command()
@click.option("--rows", default=300, show_default=True, help="Of the shortest file.")
def main(rows: int) -> None:
    with load.servers() as (folder, postgres, redis):
        sizes, runs = (10 * rows, 100 * rows), []
        for count in sizes:
            with Cluster(folder, postgres.new_database(), redis.url) as cluster:
                runs.append(list(with_a_server(cluster, count)))
        print_table(sizes, runs)
        sizes = (rows, 10 * rows)
        print_table(sizes, [list(with_a_model(folder, count)) for count in sizes])


if __name__ == "__main__":
    main()
