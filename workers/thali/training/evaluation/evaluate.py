"""Scores labelled complaints as the pipeline would, and measures the results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Evidence, FileSource, Scorer
from thali.domain.urgent import is_urgent
from thali.encoders.runtime.devices import Device
from thali.fusion.languages import main_script
from thali.fusion.loading import load_scorer
from thali.pipeline import publish
from thali.store.jobs import Part
from thali.training.data.embedding import Embedder
from thali.training.data.examples import Example, Labelled, embed_rows
from thali.training.evaluation.metrics import NO_LEVEL, Predictions, Quality, measure
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality, PartState, Severity

_MOST_LANGUAGES = 30


class Evaluation(BaseModel):
    model: str
    overall: Quality
    language_from: Literal["language", "script"]
    by_language: dict[str, Quality]
    by_modalities: dict[str, Quality]


def evaluate_model(
    labelled: Iterable[Labelled], spec: ModelSpec, files: FileSource, device: Device
) -> Evaluation:
    examples = list(embed_rows(labelled, Embedder(spec.encoders, files, device)))
    if not examples:
        raise BadInput(f"no row has a severity of {' or '.join(LEVELS)}")
    return evaluate_examples(examples, spec, files)


def evaluate_examples(
    examples: Sequence[Example], spec: ModelSpec, files: FileSource
) -> Evaluation:
    predictions = predict(load_scorer(spec, files), examples)
    contents = [example.evidence.content for example in examples]
    languages = [_stated_language(content) for content in contents]
    stated = any(languages)
    if not stated:
        languages = [main_script(content.text or "") for content in contents]
    present = [_modalities(example.evidence) for example in examples]
    return Evaluation(
        model=spec.name,
        overall=measure(predictions),
        language_from="language" if stated else "script",
        by_language=_by_group(predictions, languages),
        by_modalities=_by_group(predictions, present),
    )


def predict(scorer: Scorer, examples: Sequence[Example]) -> Predictions:
    """Applies the pipeline's review rules too. An example without a label counts as low."""
    verdicts = scorer.score([example.evidence for example in examples])
    lost = {Modality.IMAGE: Part(PartState.FAILED, "unreadable")}
    review = []
    for example, verdict in zip(examples, verdicts, strict=True):
        urgent = is_urgent(example.evidence.content.text or "")
        review.append(publish.review(verdict, lost if example.lost_a_photo else {}, urgent)[0])
    nothing = [0.0] * len(LEVELS)
    return Predictions(
        truth=np.array([(example.label or Severity.LOW).rank for example in examples], np.intp),
        ranks=np.array([v.severity.rank if v.severity else NO_LEVEL for v in verdicts], np.intp),
        probabilities=np.array(
            [nothing if v.probabilities is None else v.probabilities for v in verdicts], np.float32
        ),
        review=np.array(review, bool),
    )


def _modalities(evidence: Evidence) -> str:
    return "+".join(modality for modality, part in evidence.embeddings.items() if len(part.vectors))


def _stated_language(content: Content) -> str | None:
    stated = (value for name, value in content.metadata.items() if name.casefold() == "language")
    return str(next(stated, ""))[:40] or None


def _by_group(predictions: Predictions, names: Sequence[str | None]) -> dict[str, Quality]:
    """Largest first. Past a readable number of groups, the smallest are measured as one."""
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[name or "(none)"].append(row)
    groups = sorted(rows.items(), key=lambda group: (-len(group[1]), group[0]))
    if rest := [row for _, own in groups[_MOST_LANGUAGES:] for row in own]:
        groups[_MOST_LANGUAGES:] = [("(others)", rest)]
    return {name: measure(predictions.subset(own)) for name, own in groups}
