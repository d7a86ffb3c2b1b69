"""The usual Celery design: a task for each part, and a chord that fuses them and stores the row."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import psycopg2
from celery import Celery, chord
from celery.signals import worker_ready

from tests.support.commands import ROOT, Process

app = Celery("chord")
app.conf.update(worker_prefetch_multiplier=1)


@cache
def _model():
    from benchmarks.peers.stock import StockModel

    return StockModel(os.environ["CHORD_DTYPE"], threads=1)


@cache
def _database():
    connection = psycopg2.connect(os.environ["CHORD_DATABASE"])
    connection.autocommit = True
    return connection.cursor()


def _idle() -> bool:
    return os.environ["CHORD_DTYPE"] == "none"


@worker_ready.connect
def _load(**_: object) -> None:
    loaded = [] if _idle() else [_model().text, _model().image]
    print(f"loaded {len(loaded)} encoders", file=sys.__stderr__, flush=True)


@app.task(name="embed")
def embed(part: str, value: object) -> list[float]:
    if _idle():
        return [0.1] * 384
    from benchmarks.peers.stock import content_of

    encoder = _model().text if part == "text" else _model().image
    return encoder.encode([content_of({part: value})])[0].vectors[0].tolist()


@app.task(name="fuse", ignore_result=True)
def fuse(vectors: list[list[float]]) -> None:
    severity = 0 if _idle() else _model().severity(vectors)
    _database().execute("INSERT INTO scores (severity) VALUES (%s)", [severity])


def score(complaints: list[dict]) -> float:
    """The seconds until every row is stored. There is no HTTP in front, which flatters it."""
    _database().execute("TRUNCATE scores")
    started = time.perf_counter()
    for complaint in complaints:
        parts = [embed.s(part, complaint[part]) for part in ("text", "photos") if part in complaint]
        chord(parts)(fuse.s())
    while time.perf_counter() - started < 600:
        _database().execute("SELECT count(*) FROM scores")
        if _database().fetchone()[0] == len(complaints):
            return time.perf_counter() - started
        time.sleep(0.05)
    raise TimeoutError("the chord did not finish")


@contextmanager
def running(folder: Path, database: str, redis: str, dtype: str, count: int) -> Iterator[list[int]]:
    """Single-threaded workers that each take any task, so that no core idles and none is shared.

    With the dtype `none` the encoders do nothing. Gives the workers' process IDs.
    """
    os.environ.update(CHORD_DATABASE=database, CHORD_DTYPE=dtype)
    app.conf.update(broker_url=redis, result_backend=redis)
    _database().execute("CREATE TABLE scores (id serial PRIMARY KEY, severity integer)")
    celery = [
        sys.executable,
        "-m",
        "celery",
        "-A",
        __name__,
        "-b",
        redis,
        "--result-backend",
        redis,
    ]
    options = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    with ExitStack() as stack:
        workers = []
        for number in range(count):
            command = [*celery, "worker", *options, "-n", f"chord-{number}"]
            workers.append(Process(command, folder / f"chord-{number}.log", cwd=ROOT))
            stack.callback(workers[-1].kill)
        for worker in workers:
            worker.wait_until(lambda worker=worker: "encoders" in worker.output)
        yield [worker.pid for worker in workers]
