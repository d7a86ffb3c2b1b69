"""Checks the fast runtimes against float32 on all real inputs: `python -m benchmarks.accuracy`."""

import csv
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from benchmarks.encoder_timing import DATA, float32_encoder, in_batches
from benchmarks.stock_encoders import StockImageEncoder
from thali.domain.evidence import Content, Embedding, Encoder, Evidence
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import Device, pick_device
from thali.encoders.runtime.network import cosines
from thali.fusion.default.scorer import DefaultScorer
from thali.registry.bundled import default_file, default_spec
from thali_schema.words import Modality


@dataclass(frozen=True)
class Agreement:
    mean_cosine: float
    worst_cosine: float
    same_severity: float

    @property
    def passes(self) -> bool:
        return self.mean_cosine >= 0.99 and self.worst_cosine >= 0.97 and self.same_severity >= 0.99


def agreement(
    modality: Modality,
    contents: Sequence[Content],
    fast: Sequence[Embedding],
    reference: Sequence[Embedding],
) -> Agreement:
    ours, theirs = (np.concatenate([e.vectors for e in side]) for side in (fast, reference))
    found = cosines(ours, theirs)
    scorer = DefaultScorer(default_spec(), default_file)
    verdicts = (
        scorer.score([Evidence({modality: e}, c) for e, c in zip(side, contents, strict=True)])
        for side in (fast, reference)
    )
    same = [one.severity == other.severity for one, other in zip(*verdicts, strict=True)]
    return Agreement(float(found.mean()), float(found.min()), float(np.mean(same)))


def embed(encoder: Encoder, contents: Sequence[Content]) -> list[Embedding]:
    batches = tqdm(in_batches(contents, encoder.batch_limit), type(encoder).__name__, disable=None)
    return [embedding for batch in batches for embedding in encoder.encode(batch)]


def check_photos(data: Path, device: Device, every: int) -> Agreement:
    paths = [*sorted(data.glob("food-photos/photos/*")), *sorted(data.glob("bench-photos/*/*"))]
    contents = [Content(photos=[path.read_bytes()]) for path in paths[::every]]
    spec = default_spec().encoders[Modality.IMAGE]
    fast = embed(load_encoder(spec, device, default_file), contents)
    return agreement(Modality.IMAGE, contents, fast, embed(StockImageEncoder(spec), contents))


def check_texts(data: Path, device: Device, every: int) -> Agreement:
    contents = []
    for name in ("meal-texts/complaints.csv", "food-alerts/test.csv"):
        with (data / name).open(encoding="utf-8") as file:
            contents += [Content(row["text"]) for row in csv.DictReader(file)][::every]
    spec = default_spec().encoders[Modality.TEXT]
    fast = embed(load_encoder(spec, device, default_file), contents)
    reference = embed(float32_encoder(spec, device), contents)
    return agreement(Modality.TEXT, contents, fast, reference)


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), default=DATA)
@click.option("--device", default="auto")
@click.option("--every", default=1, help="Take every Nth input only.")
def main(data: Path, device: str, every: int) -> None:
    checks = {"photos": check_photos, "texts": check_texts}
    found = {name: check(data, pick_device(device), every) for name, check in checks.items()}
    for name, each in found.items():
        print(
            f"{name}: cosine {each.mean_cosine:.4f} (worst {each.worst_cosine:.4f}), same severity"
            f" {each.same_severity:.1%}: {'passes' if each.passes else 'FAILS'}"
        )
    sys.exit(not all(each.passes for each in found.values()))


if __name__ == "__main__":
    main()
