"""From labelled, embedded complaints to a model and the report on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import save
from tqdm import tqdm

from thali.domain.errors import BadInput
from thali.domain.evidence import FileSource
from thali.fusion.decision import DecisionRule
from thali.fusion.default.scorer import DefaultScorer
from thali.fusion.loading import load_scorer
from thali.fusion.strategies import STRATEGIES
from thali.fusion.strategies.building import strategy_class
from thali.fusion.strategies.pair import Pair
from thali.fusion.trained.calibration import members
from thali.fusion.trained.network import WEIGHTS_FILE, Network, TrainedOptions
from thali.fusion.trained.pooling import usable
from thali.training.data import splits
from thali.training.data.examples import Example
from thali.training.data.leakage import fields_to_leave_out
from thali.training.evaluation.comparison import HELD_OUT_FILE
from thali.training.evaluation.metrics import measure
from thali.training.fusion import features
from thali.training.fusion.calibrating import fit_rule
from thali.training.fusion.cross_validation import (
    SHUFFLED,
    WHOLE,
    Trial,
    Trials,
    simplest_of_the_best,
)
from thali.training.fusion.notes import notes_on
from thali.training.fusion.report import REPORT_FILE, Findings, Score, predictions, score
from thali_schema.models import EncoderSpec, ModelSpec, digested
from thali_schema.words import LEVELS, Modality


@dataclass(frozen=True, slots=True)
class Recipe:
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
    findings: Findings


def train_model(
    name: str,
    examples: Sequence[Example],
    encoders: Mapping[Modality, EncoderSpec],
    files: FileSource,
    recipe: Recipe,
    start: ModelSpec | None = None,
) -> Trained:
    """`examples` were embedded by `encoders`. `start` is a default model with the same encoders.

    `files` holds the files of both.
    """
    rows = [example.evidence.content.metadata for example in examples]
    ranks = features.label_ranks(examples)
    left_out = fields_to_leave_out(rows, ranks.numpy(), recipe.ignore, recipe.keep)
    encoders = {**encoders, Modality.METADATA: _ignoring(encoders[Modality.METADATA], left_out)}
    fields = features.field_encoder(encoders[Modality.METADATA])
    given = [features.with_fields(example, fields) for example in examples]
    taught = features.taught_widths(given)
    examples = [e for e in given if any(usable(e.evidence, modality) for modality in taught)]
    ranks = features.label_ranks(examples)
    if start is None and len(torch.unique(ranks)) < 2:
        raise BadInput("every label is the same, and there is no default model to start from")
    if start is None and recipe.strategy == "corrections":
        raise BadInput("'corrections' needs the default model, and its encoders, to start from")
    if recipe.by_date:
        split = splits.by_date(examples, recipe.date_field)
    else:
        split = splits.by_groups(examples, ranks.numpy(), recipe.seed)

    default = DefaultScorer(start, files) if start else None
    ready = features.prepare_lessons(examples, taught, split, default, recipe.seed)
    trials = Trials(ready.inputs, ranks, split, ready.coverage, start is not None, recipe.seed)
    tried = _try(trials, recipe.strategy)
    chosen = simplest_of_the_best([t for t in tried if recipe.strategy in ("auto", t.name)])
    follows = trials.follows_default or chosen.name == "corrections"

    def rule_for(chances: torch.Tensor) -> DecisionRule:
        """Few labels, and perhaps mostly corrections, are no ground for moving the thresholds."""
        if start and follows:
            return DecisionRule.model_validate(start.options["decision"])
        return fit_rule(chances.numpy())

    def scored(
        chances: torch.Tensor, rule: DecisionRule | None = None, having: torch.Tensor | None = None
    ) -> Score:
        at = slice(None) if having is None else having
        rule = rule or rule_for(chances[at])
        return score(predictions(chances[at].numpy(), ranks[at].numpy(), rule))

    rule = rule_for(trials.chances(chosen))
    held_out = predictions(trials.chances(chosen).numpy(), ranks.numpy(), rule)
    has_fields = Modality.METADATA in taught
    effects = features.field_effects(examples, ready.heads, fields) if has_fields else {}
    options = TrainedOptions(
        strategy=chosen.name,
        parts=list(chosen.parts),
        coverage=ready.coverage,
        decision=rule,
        fields=list(effects),
        start=start,
        follows_start=follows,
    )
    network = Network(options)
    network.heads, network.calibration = ready.heads, chosen.calibration
    network.strategy = trials.final(chosen)
    marks = torch.tensor([example.mark for example in examples])
    own = {
        WEIGHTS_FILE: save(network.state_dict()),
        HELD_OUT_FILE: save({"marks": marks, "ranks": torch.from_numpy(held_out.ranks).byte()}),
    }

    inputs, places = ready.inputs, {m: n for n, m in enumerate(Modality) if m in taught}
    alone = {
        f"{modality} alone": scored(inputs.opinions[:, m].exp(), having=inputs.present[:, m])
        for modality, m in places.items()
    }
    if start:
        alone[start.name] = scored(
            inputs.start, DecisionRule.model_validate(start.options["decision"])
        )
    without = {
        modality: scored(trials.chances(chosen, WHOLE - 2**m), rule, left)
        for modality, m in places.items()
        if (left := (inputs.present & members(WHOLE - 2**m)).any(1)).any()
    }
    findings = Findings(
        model=name,
        encoders={modality: spec.source for modality, spec in encoders.items()},
        labels=dict(zip(LEVELS, ranks.bincount(minlength=len(LEVELS)).tolist(), strict=True)),
        split=split.method,
        seed=recipe.seed,
        strategy=chosen.name,
        parts=options.parts,
        decision=rule,
        left_out=left_out,
        notes=notes_on(options, held_out, inputs.start.numpy(), len(given) - len(examples)),
        quality=measure(held_out),
        strategies={trial.name: scored(trials.chances(trial)) for trial in tried},
        alone=alone,
        without=without,
        metadata_shuffled=scored(trials.chances(chosen, SHUFFLED), rule) if has_fields else None,
        influence=_influence(*_packed(name, encoders, options, own, files), examples),
        field_effects=effects,
    )
    own[REPORT_FILE] = findings.model_dump_json().encode()
    return Trained(*_packed(name, encoders, options, own, files), findings)


def _ignoring(spec: EncoderSpec, fields: Mapping[str, str]) -> EncoderSpec:
    """Unchanged if nothing is left out, so that the stored vectors still serve."""
    options = {key: value for key, value in spec.options.items() if key != "ignore"}
    ignore = {"ignore": sorted(fields)} if fields else {}
    return spec.model_copy(update={"options": options | ignore})


def _try(trials: Trials, wanted: str) -> list[Trial]:
    """A pair joins the best fusion of features and the best of decisions, so it tries them all."""
    pairs = [name for name in STRATEGIES if issubclass(strategy_class(name), Pair)]
    names = [name for name in STRATEGIES if name not in pairs and name != "corrections"]
    if wanted == "auto" and trials.follows_default:
        # Cross-validation on a few corrections cannot see what they would break elsewhere.
        wanted = "corrections"
    if wanted not in ("auto", *pairs):
        return [trials.single(wanted)]
    tried = list(map(trials.single, tqdm(names, "trying strategies", leave=False, disable=None)))
    features, decisions = (
        min(
            (trial for trial in tried if strategy_class(trial.name).fuses_features is kind),
            key=lambda trial: float(trial.losses.mean()),
        )
        for kind in (True, False)
    )
    tried += [trials.paired(name, features, decisions) for name in pairs]
    return tried


def _packed(
    name: str,
    encoders: Mapping[Modality, EncoderSpec],
    options: TrainedOptions,
    own: Mapping[str, bytes],
    files: FileSource,
) -> tuple[ModelSpec, FileSource]:
    digests, contents = digested(own)
    inherited = options.start.files if options.start else {}
    spec = ModelSpec(
        name=name,
        kind="trained",
        encoders=dict(encoders),
        options=options.model_dump(mode="json"),
        files=digests | {f"start/{file}": digest for file, digest in inherited.items()},
    )
    return spec, lambda digest: contents.get(digest) or files(digest)


def _influence(
    spec: ModelSpec, files: FileSource, examples: Sequence[Example]
) -> dict[Modality, float]:
    verdicts = load_scorer(spec, files).score([e.evidence for e in features.sample(examples)])
    return {m: float(np.mean([v.influence.get(m, 0) for v in verdicts])) for m in Modality}
