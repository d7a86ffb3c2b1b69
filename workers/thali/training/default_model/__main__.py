"""Rebuilds the default model: `python -m thali.training.default_model`, in thali's folder."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from thali.domain.evidence import Content, Floats
from thali.encoders.metadata import METADATA_ENCODER
from thali.encoders.runtime.devices import Device, pick_device
from thali.encoders.text.network import ADAPTER_FILE
from thali.fusion.decision import DecisionRule
from thali.fusion.default.scorer import CONCEPTS_FILE, TEXT_HEAD_FILE
from thali.registry import bundled
from thali.training.data.embedding import Embedder
from thali.training.data.examples import Example
from thali.training.default_model.concepts import IMAGE_ENCODER, build_concepts
from thali.training.default_model.corpus import Sample, read_corpus
from thali.training.default_model.text_adapter import Recipe, TunedText, tune_text
from thali.training.default_model.text_emptiness import fit_emptiness
from thali.training.default_model.text_head import Calibration, calibrate, text_head
from thali.training.default_model.text_ngrams import fit_ngrams
from thali.training.evaluation.evaluate import Evaluation, evaluate_examples
from thali.training.evaluation.tables import evaluation_lines
from thali_schema.models import EncoderSpec, ModelSpec, file_digest
from thali_schema.words import LEVELS, Modality

NAME = "default-1"
TEXT_CHECKPOINT = EncoderSpec(
    modality=Modality.TEXT,
    kind="transformer",
    source="ibm-granite/granite-embedding-107m-multilingual",
    revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    options={"pooling": "sentences", "window": 128, "lowercase": True},
)
_ADAPTER = "text_adapter.safetensors"


def _text_encoder(tuned: TunedText) -> EncoderSpec:
    return TEXT_CHECKPOINT.model_copy(update={"files": {ADAPTER_FILE: file_digest(tuned.adapter)}})


def _model(tuned: TunedText, head: bytes, concepts: bytes) -> ModelSpec:
    return ModelSpec(
        name=NAME,
        kind="default",
        encoders={
            Modality.IMAGE: IMAGE_ENCODER,
            Modality.TEXT: _text_encoder(tuned),
            Modality.METADATA: METADATA_ENCODER,
        },
        options={"decision": DecisionRule().model_dump(mode="json")},
        files={TEXT_HEAD_FILE: file_digest(head), CONCEPTS_FILE: file_digest(concepts)},
    )


def kept_path(work: Path, samples: Sequence[Sample], recipe: Recipe) -> Path:
    return work / f"{file_digest(repr((TEXT_CHECKPOINT, recipe, samples)).encode())[:16]}.npz"


def _tuned(samples: Sequence[Sample], recipe: Recipe, device: Device, work: Path) -> TunedText:
    """Kept in `work`, so that a change to the head or the concepts needs no new training."""
    kept = kept_path(work, samples, recipe)
    if not kept.exists():
        work.mkdir(parents=True, exist_ok=True)
        tune_text(TEXT_CHECKPOINT, samples, recipe, device.name).save(kept)
    return TunedText.load(kept)


def _trial(
    tuned: TunedText,
    samples: Sequence[Sample],
    emptiness: dict[str, Floats],
    concepts: bytes,
    embedder: Embedder,
) -> tuple[Calibration, Evaluation]:
    """Calibrate and measure, on the held-out rows, a model that has not seen them."""
    taught = [sample for sample in samples if not sample.held_out]
    held_out = [sample for sample in samples if sample.held_out]
    contents = (Content(sample.text, {"language": sample.language}) for sample in held_out)
    evidence = list(embedder.embed(contents))
    ngrams = fit_ngrams(taught)
    embeddings = [each.embeddings[Modality.TEXT] for each in evidence]
    calibration = calibrate(tuned, ngrams, taught, held_out, embeddings)
    head = text_head(tuned, ngrams, emptiness, taught, calibration)
    files = {file_digest(content): content for content in (head, concepts)}
    cases = [Example("", e, LEVELS[s.rank]) for e, s in zip(evidence, held_out, strict=True)]
    return calibration, evaluate_examples(cases, _model(tuned, head, concepts), files.__getitem__)


@click.command()
@click.option("--corpus", type=click.Path(path_type=Path), default="workers/corpus")
@click.option("--out", type=click.Path(path_type=Path), default=bundled.FOLDER)
@click.option(
    "--work",
    type=click.Path(path_type=Path),
    help="Keeps the trained adapter; the same corpus and recipe reuse it. Default: nowhere.",
)
@click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
@click.option("--epochs", type=click.IntRange(1), default=Recipe().epochs, show_default=True)
@click.option("--keep-concepts", is_flag=True, help="Reuse the shipped photo concepts.")
def main(
    corpus: Path, out: Path, work: Path | None, device: str, epochs: int, keep_concepts: bool
) -> None:
    """Train on most of the corpus, then calibrate and report on the rest.

    The n-gram weights, which are cheap to fit, are then fitted again on all of it.
    """
    chosen, recipe, samples = pick_device(device), Recipe(epochs=epochs), read_corpus(corpus)
    concepts = (bundled.FOLDER / CONCEPTS_FILE).read_bytes() if keep_concepts else build_concepts()
    with TemporaryDirectory() as scratch:
        taught = [sample for sample in samples if not sample.held_out]
        tuned = _tuned(taught, recipe, chosen, work or Path(scratch))
    embedder = Embedder({Modality.TEXT: _text_encoder(tuned)}, lambda _: tuned.adapter, chosen)
    empty = [sample for sample in read_corpus(corpus / "empty") if not sample.held_out]
    emptiness = fit_emptiness([*taught, *empty], embedder)
    calibration, evaluation = _trial(tuned, samples, emptiness, concepts, embedder)
    click.echo("\n".join(evaluation_lines(evaluation)))
    head = text_head(tuned, fit_ngrams(samples), emptiness, samples, calibration)
    described = _model(tuned, head, concepts).model_dump_json(indent=2) + "\n"
    out.mkdir(parents=True, exist_ok=True)
    files = {_ADAPTER: tuned.adapter, TEXT_HEAD_FILE: head, CONCEPTS_FILE: concepts}
    for name, content in {**files, "model.json": described.encode()}.items():
        (out / name).write_bytes(content)


if __name__ == "__main__":
    main()
