"""From labelled, embedded complaints to a model and the report on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save
from torch import Tensor

from thali.domain.errors import BadInput
from thali.domain.evidence import FileSource
from thali.fusion.decision import DecisionRule
from thali.fusion.loading import load_scorer
from thali.fusion.strategies.base import strategy_class
from thali.fusion.trained.inputs import usable
from thali.fusion.trained.network import WEIGHTS_FILE, FusionNetwork
from thali.fusion.trained.options import TrainedOptions
from thali.fusion.trained.prior import Prior
from thali.training.data import splits
from thali.training.data.examples import Example, label_ranks
from thali.training.data.leakage import fields_to_leave_out
from thali.training.evaluation.comparison import HELD_OUT_FILE
from thali.training.evaluation.metrics import measure
from thali.training.fusion import metadata_fields
from thali.training.fusion.calibrating import fit_rule
from thali.training.fusion.cross_validation import SHUFFLED, CrossValidation, simplest_of_the_best
from thali.training.fusion.features import learnable_widths, prepare_features
from thali.training.fusion.report import (
    REPORT_FILE,
    Score,
    TrainingReport,
    notes_on,
    predictions,
    score,
)
from thali_schema.models import EncoderSpec, ModelSpec, digested
from thali_schema.words import LEVELS, Modality

_SAMPLE = 300  # examples are enough for the report's means


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    strategy: str = "auto"
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    by_date: bool = False
    date_field: str | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Trained:
    spec: ModelSpec
    files: FileSource
    report: TrainingReport


def train_model(
    name: str,
    examples: Sequence[Example],
    encoders: Mapping[Modality, EncoderSpec],
    files: FileSource,
    config: TrainingConfig,
    default: ModelSpec | None = None,
) -> Trained:
    """The model gets the modalities of `encoders`, which embedded `examples`, in their order.

    `default` is a default model with the same encoders, to build on. `files` has the files of both.
    """
    rows = [example.evidence.content.metadata for example in examples]
    left_out = fields_to_leave_out(rows, label_ranks(examples), config.ignore, config.keep)
    encoders = dict(encoders)
    if Modality.METADATA in encoders:
        encoders[Modality.METADATA] = metadata_fields.ignoring(
            encoders[Modality.METADATA], left_out
        )
        fields = metadata_fields.field_encoder(encoders[Modality.METADATA])
        examples = [metadata_fields.with_fields(example, fields) for example in examples]
    widths = learnable_widths(examples, encoders)
    examples = [e for e in examples if any(widths[m] and usable(e.evidence, m) for m in widths)]
    ranks, prior = label_ranks(examples), Prior(default, files)
    _check_trainable(ranks, config.strategy, prior)
    if config.by_date:
        split = splits.by_date(examples, config.date_field)
    else:
        split = splits.by_groups(examples, ranks, config.seed)

    features = prepare_features(examples, widths, split, prior, config.seed)
    validation = CrossValidation(features, split, prior, config.seed)
    tried = validation.candidates(config.strategy)
    chosen = simplest_of_the_best([c for c in tried if config.strategy in ("auto", c.name)])
    prior.followed = validation.follows_prior or strategy_class(chosen.name).corrects_prior

    def rule_for(chances: Tensor) -> DecisionRule:
        return prior.rule if prior.followed else fit_rule(chances.numpy())

    def scored(
        chances: Tensor, rule: DecisionRule | None = None, at: Tensor | None = None
    ) -> Score:
        kept = slice(None) if at is None else at.numpy()
        return score(
            predictions(chances[kept].numpy(), ranks[kept], rule or rule_for(chances[kept]))
        )

    rule = rule_for(validation.probabilities(chosen))
    held_out = predictions(validation.probabilities(chosen).numpy(), ranks, rule)
    inputs, learnt = features.inputs, features.coverage.learnt
    sample = examples[:: len(examples) // _SAMPLE + 1]
    effects, shuffled = {}, None
    if Modality.METADATA in learnt:
        effects = metadata_fields.field_effects(sample, features.heads[Modality.METADATA], fields)
        shuffled = scored(validation.probabilities(chosen, SHUFFLED), rule)
    options = TrainedOptions(
        strategy=chosen.name,
        parts=list(chosen.parts),
        coverage=features.coverage,
        decision=rule,
        fields=list(effects),
        start=prior.model,
        follows_start=prior.followed,
    )
    network = FusionNetwork(features.heads.values(), validation.refit(chosen), chosen.calibration)
    marks = torch.tensor([example.mark for example in examples])
    own = {
        WEIGHTS_FILE: save(network.state_dict()),
        HELD_OUT_FILE: save({"marks": marks, "ranks": torch.from_numpy(held_out.ranks).byte()}),
    }

    def packed() -> tuple[ModelSpec, FileSource]:
        digests, contents = digested(own)
        spec = ModelSpec(
            name=name,
            kind="trained",
            encoders=encoders,
            options=options.model_dump(mode="json"),
            files=digests | prior.files,
        )
        return spec, lambda digest: contents.get(digest) or files(digest)

    alone = {f"{m} alone": scored(inputs[m].opinion.exp(), at=inputs[m].present) for m in learnt}
    if prior.model:
        alone[prior.model.name] = scored(inputs.prior, prior.rule)
    without = {
        m: scored(validation.probabilities(chosen, validation.view_without(m)), rule, having)
        for m in learnt
        if (having := inputs.only(inputs.keys() - {m}).present.any(1)).any()
    }
    verdicts = load_scorer(*packed()).score([example.evidence for example in sample])
    report = TrainingReport(
        model=name,
        encoders={modality: spec.source for modality, spec in encoders.items()},
        labels={level: int((ranks == level.rank).sum()) for level in LEVELS},
        split=split.method,
        seed=config.seed,
        strategy=chosen.name,
        parts=options.parts,
        decision=rule,
        left_out=left_out,
        notes=notes_on(features, prior, held_out, unusable=len(rows) - len(examples)),
        quality=measure(held_out),
        strategies={each.name: scored(validation.probabilities(each)) for each in tried},
        alone=alone,
        without=without,
        metadata_shuffled=shuffled,
        influence={m: float(np.mean([v.influence.get(m, 0) for v in verdicts])) for m in inputs},
        field_effects=effects,
    )
    own[REPORT_FILE] = report.model_dump_json().encode()
    return Trained(*packed(), report)


def _check_trainable(ranks: NDArray[np.intp], strategy: str, prior: Prior) -> None:
    if prior.model:
        return
    if len(np.unique(ranks)) < 2:
        raise BadInput("every label is the same, and there is no default model to start from")
    if strategy != "auto" and strategy_class(strategy).corrects_prior:
        raise BadInput(f"'{strategy}' needs the default model, and its encoders, to start from")
