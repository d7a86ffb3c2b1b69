"""Rebuilds the default model: `python -m thali.training.default_model`, in the repository."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from thali.domain.evidence import Content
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
from thali.training.default_model.text_adapter import AdapterConfig, TrainedAdapter, train_adapter
from thali.training.default_model.text_head import calibrate, fit_emptiness, fit_ngrams, head_file
from thali.training.evaluation.evaluate import Evaluation, evaluate_examples
from thali.training.evaluation.tables import evaluation_lines
from thali_schema.models import EncoderSpec, ModelSpec, digested, file_digest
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


def _model(text: EncoderSpec, head: bytes, concepts: bytes) -> tuple[ModelSpec, dict[str, bytes]]:
    """The spec, and the contents of its own files by SHA-256."""
    digests, files = digested({TEXT_HEAD_FILE: head, CONCEPTS_FILE: concepts})
    encoders = {spec.modality: spec for spec in (IMAGE_ENCODER, text, METADATA_ENCODER)}
    options = {"decision": DecisionRule().model_dump(mode="json")}
    spec = ModelSpec(name=NAME, kind="default", encoders=encoders, options=options, files=digests)
    return spec, files


def _cached_adapter(
    samples: Sequence[Sample], config: AdapterConfig, device: Device, work: Path
) -> TrainedAdapter:
    """Kept in `work`, so that a change to the head or the concepts needs no new training."""
    path = work / f"{file_digest(repr((TEXT_CHECKPOINT, config, samples)).encode())[:16]}.npz"
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        trained = train_adapter(TEXT_CHECKPOINT, samples, config, device.name)
        adapter = np.frombuffer(trained.adapter, np.uint8)
        np.savez(path, adapter=adapter, weights=trained.weights, bias=trained.bias)
    with np.load(path) as saved:
        return TrainedAdapter(saved["adapter"].tobytes(), saved["weights"], saved["bias"])


def rebuild(
    corpus: Path, keep_concepts: bool, config: AdapterConfig, device: Device, work: Path
) -> tuple[dict[str, bytes], Evaluation]:
    """The model's files by name, and its quality on the held-out rows before it saw them."""
    samples = read_corpus(corpus)
    concepts = (bundled.FOLDER / CONCEPTS_FILE).read_bytes() if keep_concepts else build_concepts()
    train, held_out = [s for s in samples if not s.held_out], [s for s in samples if s.held_out]
    trained = _cached_adapter(train, config, device, work)
    digests, files = digested({ADAPTER_FILE: trained.adapter})
    encoder = TEXT_CHECKPOINT.model_copy(update={"files": digests})
    embedder = Embedder({Modality.TEXT: encoder}, files.__getitem__, device)
    empty = [sample for sample in read_corpus(corpus / "empty") if not sample.held_out]
    emptiness, ngrams = fit_emptiness([*train, *empty], embedder), fit_ngrams(train)

    evidence = list(embedder.embed(Content(s.text, {"language": s.language}) for s in held_out))
    embeddings = [each.embeddings[Modality.TEXT] for each in evidence]
    calibration = calibrate(trained, ngrams, train, held_out, embeddings)
    spec, files = _model(encoder, head_file(calibration, ngrams, emptiness, train), concepts)
    tests = [Example("", e, LEVELS[s.rank]) for e, s in zip(evidence, held_out, strict=True)]
    evaluation = evaluate_examples(tests, spec, files.__getitem__)

    head = head_file(calibration, fit_ngrams(samples), emptiness, samples)
    spec, _ = _model(encoder, head, concepts)
    weights = {_ADAPTER: trained.adapter, TEXT_HEAD_FILE: head, CONCEPTS_FILE: concepts}
    return weights | {"model.json": f"{spec.model_dump_json(indent=2)}\n".encode()}, evaluation


@click.command()
@click.option("--corpus", type=click.Path(path_type=Path), default="workers/corpus")
@click.option("--out", type=click.Path(path_type=Path), default=bundled.FOLDER)
@click.option(
    "--work",
    type=click.Path(path_type=Path),
    help="Keeps the trained adapter; the same corpus and recipe reuse it. Default: nowhere.",
)
@click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
@click.option("--epochs", type=click.IntRange(1), default=AdapterConfig().epochs, show_default=True)
@click.option("--keep-concepts", is_flag=True, help="Reuse the shipped photo concepts.")
def main(
    corpus: Path, out: Path, work: Path | None, device: str, epochs: int, keep_concepts: bool
) -> None:
    """Train on most of the corpus, then calibrate and report on the rest.

    The n-gram weights, which are cheap to fit, are then fitted again on all of it.
    """
    chosen, config = pick_device(device), AdapterConfig(epochs=epochs)
    with TemporaryDirectory() as scratch:
        files, evaluation = rebuild(corpus, keep_concepts, config, chosen, work or Path(scratch))
    click.echo("\n".join(evaluation_lines(evaluation)))
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
