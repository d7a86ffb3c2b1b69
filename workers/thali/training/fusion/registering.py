"""Adds a model to the registry: one that is trained here, or one that was exported elsewhere."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load

from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Evidence, FileSource
from thali.fusion.loading import load_scorer
from thali.fusion.trained.fields import field_encoder
from thali.fusion.trained.options import ORIGINAL_MODALITIES, TrainedOptions
from thali.registry import lookup
from thali.registry.archive import read_archive
from thali.store import models
from thali.store.store import Store
from thali.training.data.embedding import EncoderSpecs, overlay
from thali.training.data.examples import Example
from thali.training.encoders.pairing import tune
from thali.training.evaluation.held_out import HELD_OUT_FILE
from thali.training.fusion.report import REPORT_FILE, TrainingReport
from thali.training.fusion.trainer import TrainingConfig, train_model
from thali_schema.models import ModelSpec
from thali_schema.words import Modality


def train_and_register(
    store: Store,
    name: str,
    examples: Sequence[Example],
    encoders: EncoderSpecs,
    files: FileSource,
    config: TrainingConfig,
    paired: Iterable[Modality],
    say: Callable[[str], None],
) -> TrainingReport:
    """`paired` are the modalities with two new encoders, whose joining is tuned first."""
    new_files: dict[str, bytes] = {}
    for modality in paired:
        tuned = tune(encoders[modality], examples, config.seed)
        say(f"{'joining the ' + modality + ' encoders':<28}accuracy  retrieval")
        for way, score in tuned.scores.items():
            mark = "  chosen" if way == tuned.chosen else ""
            say(f"{way:<28}{score.accuracy:>8.3f}{score.retrieval:>11.3f}{mark}")
        encoders, examples = {**encoders, modality: tuned.spec}, tuned.examples
        new_files |= tuned.files
    say(f"Training on {len(examples):,} labelled complaints")
    default = lookup.default_for(store, encoders)
    trained = train_model(name, examples, encoders, overlay(new_files, files), config, default)
    _register(store, trained.spec, trained.files)
    return trained.report


def import_archive(store: Store, file: Path, name: str | None) -> ModelSpec:
    spec, files = read_archive(file)
    spec = spec.model_copy(update={"name": name or spec.name})
    lookup.check_new_name(store, spec.name)
    try:
        _check(spec, files.__getitem__)
    except (SafetensorError, LookupError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise BadInput(f"model '{spec.name}' cannot be loaded: {cause}") from error
    _register(store, spec, files.__getitem__)
    return spec


def _register(store: Store, spec: ModelSpec, files: FileSource) -> None:
    contents = {digest: files(digest) for digest in spec.digests}  # keeps the transaction short
    with store.write() as connection:
        models.add(connection, spec, contents.__getitem__)


def _check(spec: ModelSpec, files: FileSource) -> None:
    """A model can never be removed, so it is tried first: on metadata, which needs no download."""
    needed: set[Modality] = set(ORIGINAL_MODALITIES)
    if spec.kind == "trained":
        needed.update(TrainedOptions.model_validate(spec.options).coverage.modalities)
    if {m for m, encoder in spec.encoders.items() if encoder.modality is m} != needed:
        raise BadInput(f"model '{spec.name}' does not name one encoder for each modality")
    content = Content(metadata={"children_ill": 1})
    [fields] = field_encoder(spec.encoders[Modality.METADATA]).encode([content])
    load_scorer(spec, files).score([Evidence({Modality.METADATA: fields}, content)])
    if spec.kind == "trained":
        TrainingReport.model_validate_json(files(spec.files[REPORT_FILE]))
        load(files(spec.files[HELD_OUT_FILE]))
