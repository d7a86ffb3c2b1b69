"""What fine-tuning, middle fusion and a second encoder gain, on the photos of `listings`.

python -m benchmarks.own_encoders finetuning   # minutes on a GPU, hours on two cores
python -m benchmarks.own_encoders pair

Every encoder is judged alike: a ridge classifier on its vectors of train.csv, tried on test.csv.
"""

import random
import re
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import f1_score

from benchmarks.encoder_timing import DATA, in_batches
from thali.domain.simhash import pooled
from thali.encoders.metadata import METADATA_ENCODER, MetadataEncoder
from thali.encoders.runtime.devices import pick_device
from thali.training.data.examples import Labelled, file_examples
from thali.training.encoders import pairing
from thali.training.encoders.finetuning import FineTuner, FineTuningConfig
from thali.training.encoders.own_encoders import resolve
from thali.training.encoders.trainable import prepare
from thali_client.files import ReadOptions, Sheet
from thali_schema.words import Modality, Severity

data_option = click.option("--data", type=Path, default=DATA / "listings")
encoder_option = click.option("--encoder", default="microsoft/resnet-18")


def read(data: Path) -> tuple[list[Labelled], list[Labelled]]:
    sheets = (Sheet(data / name, ReadOptions()) for name in ("train.csv", "test.csv"))
    train, test = ([Labelled(r.submission, Severity(r.label)) for r in s] for s in sheets)
    return train, test


def macro_f1(vectors: np.ndarray, rows: list[Labelled], train_rows: int) -> float:
    ranks = np.array([row.label.rank for row in rows])
    classifier = RidgeClassifierCV(np.logspace(-1, 2, 4), class_weight="balanced")
    guesses = classifier.fit(vectors[:train_rows], ranks[:train_rows]).predict(vectors[train_rows:])
    return f1_score(ranks[train_rows:], guesses, average="macro")


@click.group()
def main() -> None:
    pass


@main.command()
@data_option
@encoder_option
@click.option("--seeds", default=5, help="Draws of 150 training rows.")
@click.option("--only", default="", help="Only the rows whose names match this pattern.")
def finetuning(data: Path, encoder: str, seeds: int, only: str) -> None:
    device, (train, test) = pick_device(), read(data)
    fields = MetadataEncoder(METADATA_ENCODER, device, bytes)
    _, examples = prepare(Modality.IMAGE, encoder, train + test, device)
    photos_of = {example.id: example.evidence.content for example in examples}

    def measure(
        rows: list[Labelled], config: FineTuningConfig | None, merge: str | None
    ) -> list[float]:
        """Macro-F1 from the vectors alone, and with the metadata's vector beside them."""
        trainable, examples = prepare(
            Modality.IMAGE, encoder, rows if config else [], device, merge
        )
        if config:
            FineTuner(trainable, device, config).run(examples, lambda _: None)
        module, vectors = trainable.module.to(device.name).eval(), []
        contents = [photos_of[row.submission.id] for row in rows + test]
        with torch.no_grad():
            for batch in in_batches(contents, 64):
                inputs, _ = trainable.batch(batch, augment=False)
                vectors.append(module(*(torch.tensor(a, device=device.name) for a in inputs)).cpu())
        image = torch.cat(vectors).numpy()
        facts = np.stack([pooled(each.vectors) for each in fields.encode(contents)])
        return [macro_f1(v, rows + test, len(rows)) for v in (image, np.hstack([image, facts]))]

    def show(name: str, runs: list[list[float]]) -> None:
        figures = zip(np.mean(runs, 0), np.std(runs, 0), strict=True)
        print(
            f"{name:<46}", *(f"{mean:.3f} ± {spread:.3f}  " for mean, spread in figures), flush=True
        )

    print(f"{'macro-F1':<46} encoder alone    with the metadata's vector")
    methods = {
        "frozen": (None, None),
        "fine-tuned": (FineTuningConfig(), None),
        "middle fusion, concat": (FineTuningConfig(), "concat"),
        "middle fusion, attention": (FineTuningConfig(), "attention"),
    }
    draws = [random.Random(seed).sample(train, 150) for seed in range(seeds)]
    everything = methods | {"fine-tuned, all layers": (FineTuningConfig(None), None)}
    for samples, tried in ((draws, methods), ([train], everything)):
        for method, (config, merge) in tried.items():
            if re.search(only, name := f"{len(samples[0]):,} rows: {method}"):
                seeded = (config and replace(config, seed=n) for n in range(len(samples)))
                show(name, [measure(*each, merge) for each in zip(samples, seeded, strict=True)])


@main.command()
@data_option
@encoder_option
def pair(data: Path, encoder: str) -> None:
    train, test = read(data)
    rows, vectors = train + test, []
    for choice in ("default", encoder):
        spec, files = resolve(Modality.IMAGE, [choice])
        examples = file_examples(rows, {Modality.IMAGE: spec}, files.__getitem__, pick_device())
        vectors.append(np.stack([pooled(e.evidence.embeddings["image"].vectors) for e in examples]))
    ranks = np.array([row.label.rank for row in rows])
    fold = np.split(np.arange(len(rows)), [len(train)])
    for name, score in pairing.compare(*vectors, ranks, [fold]).items():
        print(f"{name:<16} accuracy {score.accuracy:.3f}   5 nearest alike {score.retrieval:.3f}")


if __name__ == "__main__":
    main()
