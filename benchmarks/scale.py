"""Claims, the feed, look-ups and the search for similar complaints, as the history grows.

python -m benchmarks.scale [--largest 1000000]

History is copied in by SQL. Only its first 100,000 complaints have vectors, which are random.
"""

import random
import time
from collections.abc import Callable
from itertools import islice
from statistics import median

import click
import numpy as np
from sqlalchemy import text

from benchmarks import load
from tests.support.rig import Rig, open_rig
from thali.domain.evidence import Embedding
from thali.pipeline.intake import Arrival, accept
from thali.registry.bundled import default_spec
from thali.store import claims, feed, vectors
from thali.store.scope import EVERYWHERE
from thali.triage import similar
from thali_schema.complaints import Submission
from thali_schema.words import Pool

_WITH_VECTORS = 100_000
_GROW = [
    """INSERT INTO complaints (key, id, sender, received_at, text, metadata, urgent,
        scored_version, revision, severity, needs_review)
    SELECT n, 'c' || n, sender, received_at, text, metadata, urgent, 1, 1, severity, needs_review
    FROM complaints, generate_series(:first, :last) n WHERE id = 'model'""",
    """INSERT INTO jobs (complaint_key, pool, state, priority, queued_at, due_at)
    SELECT n, pool, 'done', 1, now(), now()
    FROM generate_series(:first, :last) n, unnest(ARRAY['text', 'fusion']) pool""",
    """INSERT INTO results (position, complaint_key, revision, reach, document)
    SELECT n, n, 1, reach, document FROM results, generate_series(:first, :last) n
    WHERE position = 1""",
    "UPDATE feed SET head = :last",
    "SELECT setval('complaints_key_seq', :last)",
]


def grow(rig: Rig, size: int) -> None:
    noise = np.random.default_rng(size)
    with rig.store.write() as connection:
        first = connection.scalar(text("SELECT max(key) + 1 FROM complaints"))
        connection.execute(text("SET LOCAL session_replication_role = replica"))  # no key checks
        for statement in _GROW:
            connection.execute(text(statement), {"first": first, "last": size})
        for start in range(first, min(size, _WITH_VECTORS), 1000):
            for modality, width, step in (("text", 384, 1), ("image", 768, 2)):
                keys = range(start, min(start + 1000, size + 1), step)
                rows = noise.standard_normal((len(keys), 1, width), np.float32)
                made = dict(zip(keys, map(Embedding, rows), strict=True))
                vectors.save(connection, default_spec().encoders[modality], made)
    with rig.store.read() as connection:
        connection.execute(text("ANALYZE"))


def median_ms(run: Callable[[], object], repeats: int = 60) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def measure(rig: Rig, size: int) -> dict[str, float]:
    waiting = [Arrival("a", Submission(**each)) for each in islice(load.numbered_texts(), 1000)]
    accept(rig.store, rig.wake, waiting)

    def some_id(among: int = size) -> str:
        return f"c{random.randrange(among - 5000, among)}"

    def claim() -> None:
        with rig.store.write() as connection:
            assert claims.claim(connection, Pool.TEXT, 16, 3600)

    def read_feed() -> None:
        with rig.store.read() as connection:
            assert feed.read(connection, random.randrange(size - 200), 100)[0]

    def look_up() -> None:
        rig.complaint(some_id())

    def search() -> None:
        assert similar.nearest(rig.store, some_id(min(size, _WITH_VECTORS)), EVERYWHERE, 10)

    return {
        "claim a batch": median_ms(claim),
        "a page of the feed": median_ms(read_feed),
        "look up a complaint": median_ms(look_up),
        "similar: catching up": median_ms(search, 1),
        "similar": median_ms(search),
    }


@click.command()
@click.option("--largest", default=1_000_000, show_default=True)
def main(largest: int) -> None:
    with load.servers() as (folder, postgres, _), open_rig(folder, postgres.new_database()) as rig:
        rig.send("model", text="The dal was thin and there was no egg.")
        rig.work()
        first = None
        for size in sorted({10_000, min(largest, _WITH_VECTORS), largest}):
            grow(rig, size)
            times = measure(rig, size)
            first = first or times
            print(f"{size:,} complaints")
            for name, milliseconds in times.items():
                print(f"  {name:<24}{milliseconds:>9.1f} ms{milliseconds / first[name]:>7.2f}×")


if __name__ == "__main__":
    main()
