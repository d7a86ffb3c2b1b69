"""Rebuilds the default model: `python -m thali.training.default_model`, in thali's folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import click

from thali import bundled
from thali.encoders.devices import Device, pick_device
from thali.encoders.metadata import METADATA_ENCODER
from thali.encoders.text import TextEncoder
from thali.encoders.text_network import ADAPTER_FILE
from thali.evidence import Content, Embedding
from thali.fusion.decision import DecisionRule
from thali.fusion.default import CONCEPTS_FILE, TEXT_HEAD_FILE
from thali.training.concepts import IMAGE_ENCODER, build_concepts
from thali.training.corpus import Sample, read_corpus
from thali.training.text_adapter import Recipe, TunedText, tune_text
from thali.training.text_head import calibrate, text_head
from thali.training.text_ngrams import fit_ngrams
from thali_schema.models import EncoderSpec, ModelSpec
from thali_schema.words import Modality

NAME = "default-1"
TEXT_CHECKPOINT = EncoderSpec(
    modality=Modality.TEXT,
    kind="transformer",
    source="ibm-granite/granite-embedding-107m-multilingual",
    revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    options={"pooling": "sentences", "window": 128, "lowercase": True},
)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _text_encoder(tuned: TunedText) -> EncoderSpec:
    return TEXT_CHECKPOINT.model_copy(update={"files": {ADAPTER_FILE: _digest(tuned.adapter)}})


def _embed(tuned: TunedText, samples: Sequence[Sample], device: Device) -> list[Embedding]:
    encoder = TextEncoder(_text_encoder(tuned), device, lambda _: tuned.adapter)
    return encoder.encode([Content(sample.text) for sample in samples])


def write_model(
    folder: Path, tuned: TunedText, head: bytes, concepts: bytes, rule: DecisionRule
) -> None:
    spec = ModelSpec(
        name=NAME,
        kind="default",
        encoders={
            Modality.IMAGE: IMAGE_ENCODER,
            Modality.TEXT: _text_encoder(tuned),
            Modality.METADATA: METADATA_ENCODER,
        },
        options={"decision": rule.model_dump(mode="json")},
        files={TEXT_HEAD_FILE: _digest(head), CONCEPTS_FILE: _digest(concepts)},
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "text_adapter.safetensors").write_bytes(tuned.adapter)
    (folder / TEXT_HEAD_FILE).write_bytes(head)
    (folder / CONCEPTS_FILE).write_bytes(concepts)
    (folder / "model.json").write_text(spec.model_dump_json(indent=2) + "\n", encoding="utf-8")


@click.command()
@click.option("--corpus", type=click.Path(path_type=Path), default="workers/corpus")
@click.option("--out", type=click.Path(path_type=Path), default=bundled.FOLDER)
@click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
@click.option("--epochs", type=click.IntRange(1), default=Recipe().epochs, show_default=True)
@click.option("--keep-concepts", is_flag=True, help="Reuse the shipped photo concepts.")
def main(corpus: Path, out: Path, device: str, epochs: int, keep_concepts: bool) -> None:
    """Train on most of the corpus and calibrate on the rest, then train on all of it."""
    chosen, recipe = pick_device(device), Recipe(epochs=epochs)
    concepts = (bundled.FOLDER / CONCEPTS_FILE).read_bytes() if keep_concepts else build_concepts()
    samples = read_corpus(corpus)
    taught = [sample for sample in samples if not sample.held_out]
    held_out = [sample for sample in samples if sample.held_out]

    trial = tune_text(TEXT_CHECKPOINT, taught, recipe, chosen.name)
    embeddings = _embed(trial, held_out, chosen)
    calibration = calibrate(trial, fit_ngrams(taught), taught, held_out, embeddings)

    tuned = tune_text(TEXT_CHECKPOINT, samples, recipe, chosen.name)
    head = text_head(tuned, fit_ngrams(samples), samples, calibration)
    write_model(out, tuned, head, concepts, DecisionRule())


if __name__ == "__main__":
    main()
