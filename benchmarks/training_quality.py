"""Every strategy on a folder's train.csv, and then `auto` on its test.csv.

    python -m benchmarks.training_quality ../shared/data/listings [--split date]

The strategies' figures are cross-validated, so test.csv has no part in any choice.
"""

import random
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from thali.cli.labels import labelled_rows
from thali.cli.sheets import SheetRun
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.registry import bundled
from thali.training.data.examples import Example, file_examples
from thali.training.evaluation.evaluate import predict
from thali.training.evaluation.metrics import measure
from thali.training.fusion.report import summary
from thali.training.fusion.trainer import Trained, TrainingConfig, train_model
from thali_client.files import ReadOptions

_FEW = 150


def embedded(file: Path) -> list[Example]:
    rows = labelled_rows(SheetRun(file, ReadOptions(), file.name))
    encoders = bundled.default_spec().encoders
    return list(file_examples(rows, encoders, bundled.default_file, pick_device()))


def on_test(model: Trained, examples: Sequence[Example]) -> str:
    scorer, started = load_scorer(model.spec, model.files), time.process_time()
    scorer.score([example.evidence for example in examples])
    pace = len(examples) / (time.process_time() - started)
    click.echo(f"scored {pace:,.0f} complaints per second of CPU", err=True)
    figure = measure(predict(scorer, examples)).macro_f1
    return "{:.3f} ({:.2f} to {:.2f})".format(figure.value, *figure.interval)


def table(train: list[Example], tests: list[Example], config: TrainingConfig) -> None:
    default = bundled.default_spec()
    fields = sorted({name for example in train for name in example.evidence.content.metadata})
    columns = {}
    for rows in (train, random.Random(0).sample(train, _FEW)):
        for metadata, ignore in (("", []), (", no metadata", fields)):
            started, own = time.process_time(), replace(config, ignore=ignore)
            model = train_model("x", rows, default.encoders, bundled.default_file, own, default)
            took, found = time.process_time() - started, model.report
            scores = (found.alone | found.strategies).items()
            column = {name: f"{score.macro_f1.value:.3f}" for name, score in scores}
            column["auto chose"] = dict(summary(found))["strategy"]
            column["auto on test.csv"] = on_test(model, tests)
            columns[f"{len(rows):,} rows{metadata}"] = column
            click.echo(f"{len(rows)} rows{metadata}, {took:.0f} s of CPU: {column}", err=True)
    click.echo(f"| macro-F1 | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        click.echo(f"| {name} | {' | '.join(c.get(name, '-') for c in columns.values())} |")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["groups", "date"]), default="groups")
def main(folder: Path, split: str) -> None:
    train, tests = embedded(folder / "train.csv"), embedded(folder / "test.csv")
    table(train, tests, TrainingConfig(by_date=split == "date"))


if __name__ == "__main__":
    main()
