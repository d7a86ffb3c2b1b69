"""How long `thali train` takes to choose a strategy for stored labels and vectors.

    python -m benchmarks.training [--complaints 10000]

Every complaint has a photo's vector, a text from the corpus with its vector, and six fields. The
vectors are random but for a trace of the label: the time does not depend on what they say.
"""

import resource
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from sqlalchemy import update

from tests.support.commands import ROOT, thali
from thali.domain.evidence import Embedding
from thali.domain.places.rule import Placement
from thali.pipeline import upgrade
from thali.registry import bundled
from thali.settings import Settings
from thali.store import complaint_rows, complaints, vectors
from thali.store.store import Store
from thali.training.default_model.corpus import read_corpus
from thali_schema.db import tables
from thali_schema.words import LEVELS, Modality

_WIDTHS = {Modality.IMAGE: 768, Modality.TEXT: 384}


def fill(home: Path, count: int) -> None:
    store, chance = Store(Settings.isolated(home)), np.random.default_rng(0)
    upgrade.migrate(store)
    corpus = read_corpus(ROOT / "workers" / "corpus")
    samples = {
        str(n): corpus[row] for n, row in enumerate(chance.integers(len(corpus), size=count))
    }
    rows = {}
    for name, sample in samples.items():
        school = int(chance.integers(count // 3))
        fields = {
            "school_id": f"{school:011}",
            "kitchen_id": f"k{school // 30}",
            "district": f"d{school // 150}",
            "school_type": ("primary", "upper primary")[school % 2],
            "meal_date": f"2026-{chance.integers(1, 13):02}-{chance.integers(1, 29):02}",
            "enrolment": 40 + school % 300,
        }
        text = f"{sample.text} ({name})"
        rows[name] = {"sender": "benchmark", "is_backfill": True}
        rows[name] |= complaint_rows.inputs(text, fields, False, Placement())
    with store.write() as connection:
        keys = complaints.insert_unknown(connection, rows)
        for modality, width in _WIDTHS.items():
            made = {}
            for name, sample in samples.items():
                vector = chance.standard_normal((1, width), np.float32)
                vector[0, sample.rank :: 64] += 0.3
                spans = [(0, len(sample.text))] if modality is Modality.TEXT else []
                made[keys[name]] = Embedding(vector / width**0.5, spans)
            vectors.save(connection, bundled.default_spec().encoders[modality], made)
        for level in LEVELS:
            own = [name for name, sample in samples.items() if sample.rank == level.rank]
            labelled = update(tables.complaints).where(tables.complaints.c.id.in_(own))
            connection.execute(labelled.values(label=level.value, level=level.rank))
    store.close()


@click.command()
@click.option("--complaints", "count", default=10_000, show_default=True)
def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        fill(Path(home), count)
        started = time.monotonic()
        done = thali("train", "--name", "timed", env={"THALI_HOME": home}, timeout=3600)
        took = time.monotonic() - started
    if done.returncode:
        raise click.ClickException(done.stderr)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    click.echo(done.stdout, err=True)
    click.echo(
        f"auto on {count:,} stored complaints: {took:.0f} s, {used.ru_utime + used.ru_stime:.0f} s "
        f"of CPU, {used.ru_maxrss / 2**20:.1f} GB of memory at most"
    )


if __name__ == "__main__":
    main()
