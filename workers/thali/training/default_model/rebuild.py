"""Rebuilds the default model: `python -m thali.training.default_model`, in the repository."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import click
from safetensors.numpy import load, save

from thali.domain.evidence import Content
from thali.encoders.metadata import METADATA_ENCODER
from thali.encoders.runtime.devices import Device, pick_device
from thali.fusion.decision import DecisionRule
from thali.fusion.default.scorer import CONCEPTS_FILE, TEXT_HEAD_FILE
from thali.registry import bundled
from thali.training.data.embedding import Embedder
from thali.training.data.examples import Example
from thali.training.default_model.concepts import IMAGE_ENCODER, build_concepts
from thali.training.default_model.corpus import Sample, read_corpus
from thali.training.default_model.text_adapter import AdapterConfig, train_adapter
from thali.training.default_model.text_head import text_head
from thali.training.default_model.word_network import WordConfig, train_words
from thali.training.evaluation.evaluate import Evaluation, evaluate_examples
from thali.training.evaluation.tables import evaluation_lines
from thali_schema.models import EncoderSpec, ModelSpec, digested, file_digest
from thali_schema.words import LEVELS, Modality

NAME = "default-2"
TEXT_CHECKPOINT = EncoderSpec(
    modality=Modality.TEXT,
    kind="transformer",
    source="ibm-granite/granite-embedding-107m-multilingual",
    revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    options={"pooling": "cls", "window": 128, "lowercase": True},
)


def _model(text: EncoderSpec, head: bytes, concepts: bytes) -> tuple[ModelSpec, dict[str, bytes]]:
    """The spec, and the contents of its own files by SHA-256."""
    digests, files = digested({TEXT_HEAD_FILE: head, CONCEPTS_FILE: concepts})
    encoders = {spec.modality: spec for spec in (IMAGE_ENCODER, text, METADATA_ENCODER)}
    options = {"decision": DecisionRule(most_critical_risk=0.05).model_dump(mode="json")}
    spec = ModelSpec(name=NAME, kind="default", encoders=encoders, options=options, files=digests)
    return spec, files


def _kept(work: Path, recipe: object, train: Callable[[], dict[str, bytes]]) -> dict[str, bytes]:
    """Files kept in `work`, so that a change to a later step needs no new training."""
    path = work / f"{file_digest(repr(recipe).encode())[:16]}.zip"
    if not path.exists():
        files = train()
        work.mkdir(parents=True, exist_ok=True)
        with ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def train_networks(
    train: Sequence[Sample], config: AdapterConfig, words: WordConfig, device: str, work: Path
) -> tuple[dict[str, bytes], bytes]:
    """The long part of a rebuild. Gives the encoder's files, and the word tagger's tensors."""
    recipe = TEXT_CHECKPOINT, train, config
    encoder = _kept(work, recipe, lambda: train_adapter(*recipe, device))
    tagger = _kept(work, (words, train), lambda: {"words": save(train_words(train, words, device))})
    return encoder, tagger["words"]


def assemble(
    samples: Sequence[Sample], own: dict[str, bytes], words: bytes, concepts: bytes, device: Device
) -> tuple[dict[str, bytes], Evaluation]:
    """The model's files by name, and its quality on the held-out rows."""
    train, held_out = [s for s in samples if not s.held_out], [s for s in samples if s.held_out]
    digests, files = digested(own)
    encoder = TEXT_CHECKPOINT.model_copy(update={"files": digests})
    embedder = Embedder({Modality.TEXT: encoder}, files.__getitem__, device)
    head = text_head(load(words), embedder, train, held_out)
    spec, files = _model(encoder, head, concepts)

    graded = [sample for sample in held_out if sample.about_meals]
    evidence = embedder.embed(Content(s.text, {"language": s.language}) for s in graded)
    tests = [Example("", e, LEVELS[s.rank]) for e, s in zip(evidence, graded, strict=True)]
    weights = {f"text_{name}": content for name, content in own.items()}
    weights |= {TEXT_HEAD_FILE: head, CONCEPTS_FILE: concepts}
    weights["model.json"] = f"{spec.model_dump_json(indent=2)}\n".encode()
    return weights, evaluate_examples(tests, spec, files.__getitem__)


@click.command()
@click.option("--corpus", type=click.Path(path_type=Path), default="workers/corpus")
@click.option("--out", type=click.Path(path_type=Path), default=bundled.FOLDER)
@click.option(
    "--work",
    type=click.Path(path_type=Path),
    help="Keeps the trained networks; the same corpus and recipe reuse them. Default: nowhere.",
)
@click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
@click.option("--epochs", type=click.IntRange(1), default=AdapterConfig().epochs, show_default=True)
@click.option("--keep-concepts", is_flag=True, help="Reuse the shipped photo concepts.")
def main(
    corpus: Path, out: Path, work: Path | None, device: str, epochs: int, keep_concepts: bool
) -> None:
    """Train on most of the corpus, then calibrate and report on the rest."""
    chosen, samples = pick_device(device), read_corpus(corpus)
    concepts = (bundled.FOLDER / CONCEPTS_FILE).read_bytes() if keep_concepts else build_concepts()
    train = [sample for sample in samples if not sample.held_out]
    configs = AdapterConfig(epochs=epochs), WordConfig()
    with TemporaryDirectory() as scratch:
        networks = train_networks(train, *configs, chosen.name, work or Path(scratch))
    files, evaluation = assemble(samples, *networks, concepts, chosen)
    click.echo("\n".join(evaluation_lines(evaluation)))
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
