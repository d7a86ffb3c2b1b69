"""From labelled, embedded complaints to a model and the report on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from safetensors.torch import save
from sklearn.metrics import average_precision_score
from torch import Tensor

from thali.domain.errors import BadInput
from thali.domain.evidence import FileSource
from thali.domain.modalities import KINDS
from thali.domain.place_fields import is_place
from thali.fusion.decision import DecisionRule
from thali.fusion.loading import load_scorer
from thali.fusion.strategies.base import strategy_class
from thali.fusion.trained.fields import field_encoder
from thali.fusion.trained.inputs import usable
from thali.fusion.trained.network import WEIGHTS_FILE, FusionNetwork
from thali.fusion.trained.options import TrainedOptions
from thali.fusion.trained.prior import Prior
from thali.fusion.trained.rule import TrainedRule
from thali.training.data import splits
from thali.training.data.embedding import EncoderSpecs, overlay
from thali.training.data.examples import Example, label_ranks
from thali.training.data.leakage import fields_to_leave_out
from thali.training.evaluation.evaluate import predict
from thali.training.evaluation.held_out import HELD_OUT_FILE, pack_answers
from thali.training.evaluation.metrics import NO_LEVEL, Predictions, bootstrap, macro_f1, measure
from thali.training.fusion import metadata_fields
from thali.training.fusion.calibrating import fit_rule
from thali.training.fusion.cross_validation import SHUFFLED, CrossValidation, simplest_of_the_best
from thali.training.fusion.features import Features, learnable_widths, prepare_features
from thali.training.fusion.report import REPORT_FILE, Score, TrainingReport
from thali.training.fusion.verdict import plain_verdict
from thali_schema.models import ModelSpec, digested
from thali_schema.words import LEVELS, Modality, Severity

RowFilter: TypeAlias = Tensor | slice
_ALL = slice(None)
_SAMPLE = 300  # this many examples are enough for the report's means
_MOSTLY_CORRECTIONS = 0.3  # fewer than this share of the labels agree with the default model
_FEWEST_FOR_PRECISION = 5  # with fewer labels, scores reveal which fold held the level out


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    strategy: str = "auto"
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    by_date: bool = False
    date_field: str | None = None
    seed: int = 0
    from_scratch: bool = False


@dataclass(frozen=True, slots=True)
class Trained:
    spec: ModelSpec
    files: FileSource
    report: TrainingReport


def train_model(
    name: str,
    examples: Sequence[Example],
    encoders: EncoderSpecs,
    files: FileSource,
    config: TrainingConfig,
    default: ModelSpec | None = None,
) -> Trained:
    """The model gets the modalities of `encoders`, which embedded `examples`, in their order.

    `default` is a default model with the same encoders, to build on. `files` has the files of both.
    """
    examples = list(map(metadata_fields.under_own_names, examples))
    rows = [example.evidence.content.metadata for example in examples]
    left_out = fields_to_leave_out(rows, label_ranks(examples), config.ignore, config.keep)
    encoders = dict(encoders)
    if metadata := encoders.get(Modality.METADATA):
        # The scorer drops places itself, so they are no cause to embed stored complaints again.
        ignored = [name for name in left_out if not is_place(name)]
        encoders[Modality.METADATA] = metadata = metadata_fields.ignoring(metadata, ignored)
        fields = field_encoder(metadata)
        examples = [metadata_fields.with_fields(example, fields) for example in examples]
    widths = learnable_widths(examples, encoders)
    examples = [e for e in examples if any(widths[m] and usable(e.evidence, m) for m in widths)]
    ranks, prior = label_ranks(examples), Prior(default, files, from_scratch=config.from_scratch)
    if not prior.model and len(np.unique(ranks)) < 2:
        raise BadInput("every label is the same, and there is no default model to start from")
    corrects = config.strategy != "auto" and strategy_class(config.strategy).corrects_prior
    if corrects and not prior.model:
        needs = "the default model, and its encoders, to start from"
        raise BadInput(f"'{config.strategy}' needs {needs}")
    if config.by_date:
        split = splits.by_date(examples, config.date_field)
    else:
        split = splits.by_groups(examples, ranks, config.seed)

    names = sorted({name for row in rows for name in row} - left_out.keys())
    features = prepare_features(examples, widths, names, split, prior, config.seed)
    validation = CrossValidation(features, split, prior, config.seed)
    tried = validation.candidates(config.strategy)
    chosen = simplest_of_the_best([c for c in tried if config.strategy in ("auto", c.name)])
    prior.followed = validation.follows(chosen)

    def rule_for(chances: Tensor, truth: Tensor) -> TrainedRule:
        kept = TrainedRule.model_validate(prior.rule.model_dump())
        return kept if prior.followed else fit_rule(chances.numpy(), truth.numpy())

    def scored(chances: Tensor, rule: DecisionRule | None = None, at: RowFilter = _ALL) -> Score:
        rows = chances[at], features.ranks[at]
        return _score(_predictions(*rows, rule or rule_for(*rows)))

    rule = rule_for(validation.probabilities(chosen), features.ranks)
    held_out = _predictions(validation.probabilities(chosen), features.ranks, rule)
    inputs, learnt = features.inputs, features.coverage.learnt
    sample = examples[:: len(examples) // _SAMPLE + 1]
    effects, shuffled = {}, None
    if Modality.METADATA in learnt:
        effects = metadata_fields.field_effects(sample, features.heads[Modality.METADATA], fields)
        shuffled = scored(validation.probabilities(chosen, SHUFFLED), rule)
    coverage = features.coverage
    if prior.followed:  # then it overrules none of the prior's doubts
        coverage = coverage.model_copy(update={"gaps": dict.fromkeys(coverage.gaps or (), False)})
    options = TrainedOptions(
        strategy=chosen.name,
        parts=list(chosen.parts),
        coverage=coverage,
        decision=rule,
        fields=list(dict.fromkeys([*effects, *names])) if effects else [],
        start=default,
        follows_start=prior.followed,
        from_scratch=config.from_scratch,
    )
    network = FusionNetwork(features.heads.values(), validation.refit(chosen), chosen.calibration)
    own = {
        WEIGHTS_FILE: save(network.state_dict()),
        HELD_OUT_FILE: pack_answers(examples, held_out.ranks),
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
        return spec, overlay(contents, files)

    read = [modality for modality in learnt if inputs[modality].present.any()]
    alone = {f"{m} alone": scored(inputs[m].opinion.exp(), at=inputs[m].present) for m in read}
    if prior.model:
        alone[prior.model.name] = scored(inputs.prior, prior.rule)
    without = {
        m: scored(validation.probabilities(chosen, validation.view_without(m)), rule, having)
        for m in learnt
        if (having := inputs.only(inputs.keys() - {m}).present.any(1)).any()
    }
    verdicts = load_scorer(*packed()).score([example.evidence for example in sample])
    rival = (default.name, predict(load_scorer(default, files), examples)) if default else None
    report = TrainingReport(
        verdict=plain_verdict(held_out, rival),
        model=name,
        encoders={modality: spec.source for modality, spec in encoders.items()},
        labels={level: int((ranks == level.rank).sum()) for level in LEVELS},
        split=split.method,
        seed=config.seed,
        strategy=chosen.name,
        parts=options.parts,
        decision=rule,
        left_out=left_out,
        notes=_notes(features, prior, held_out, unusable=len(rows) - len(examples)),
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


def _predictions(chances: Tensor, truth: Tensor, rule: DecisionRule) -> Predictions:
    found = chances.numpy()
    ranks = rule.rank(found)
    given = np.where(found.any(1), ranks, NO_LEVEL)
    return Predictions(truth.numpy(), given, found, rule.in_doubt(found, ranks))


def _score(found: Predictions) -> Score:
    labelled = {level: found.truth == level.rank for level in LEVELS}
    critical = found.ranks[labelled[Severity.CRITICAL]] == Severity.CRITICAL.rank
    stated = found.probabilities[np.arange(len(found)), found.truth]
    stated = np.where(found.ranks == NO_LEVEL, 1 / len(LEVELS), stated)
    return Score(
        count=len(found),
        macro_f1=bootstrap(lambda weights: macro_f1(found, weights), len(found)),
        log_loss=-np.log(np.maximum(stated, 1e-6)).mean(),
        critical_recall=critical.mean() if len(critical) else None,
        average_precision={
            level: average_precision_score(rows, found.probabilities[:, level.rank])
            if rows.sum() >= _FEWEST_FOR_PRECISION
            else None
            for level, rows in labelled.items()
        },
    )


def _notes(features: Features, prior: Prior, held_out: Predictions, unusable: int) -> list[str]:
    """What a reader must know before trusting the figures."""
    default, notes = prior.model.name if prior.model else None, []
    if unusable:
        notes.append(f"{unusable:,} labelled complaints had nothing that the model can learn from.")
    if prior.followed:
        notes.append(f"The model builds on {default}, and keeps its thresholds and its doubts.")
        agree = DecisionRule().rank(features.inputs.prior.numpy()) == held_out.truth
        if agree.mean() < _MOSTLY_CORRECTIONS:
            notes.append(
                f"Most labels correct {default}, so the figures show the hard cases only. "
                "Label some complaints at random to learn how either model does on the rest."
            )
    for level in LEVELS:
        count = int((held_out.truth == level.rank).sum())
        if default and level in features.coverage.scarce:
            notes.append(
                f"With {count} labels of '{level}', the model never gives that level "
                f"a lower chance of being reached than {default} does."
            )
        elif not count and not prior.followed:
            notes.append(f"No label is '{level}', so the model will hardly ever give that level.")
    for modality, width in features.coverage.width_of.items():
        if not width and modality is not Modality.METADATA:
            parts = KINDS[modality].plural
            fate = f"{default} judges them" if default else "they send a complaint to review"
            notes.append(f"Too few labelled complaints have {parts} to learn: {fate}.")
    return notes
