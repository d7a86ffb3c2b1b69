"""Scores labelled complaints as the pipeline would, and measures the results."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Embedding, Evidence, FileSource, Scorer
from thali.domain.urgent import is_urgent
from thali.encoders.runtime.devices import Device
from thali.fusion.languages import main_script
from thali.fusion.loading import load_scorer
from thali.pipeline import publish
from thali.store.jobs import Part
from thali.training.data.embedding import Embedder
from thali.training.evaluation.metrics import NO_LEVEL, Predictions, Quality, measure
from thali_schema.complaints import Submission
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality, PartState, Severity

_MOST_LANGUAGES = 30


@dataclass(frozen=True, slots=True)
class Labelled:
    submission: Submission
    label: Severity


@dataclass(frozen=True, slots=True)
class Case:
    """A labelled complaint, once embedded."""

    evidence: Evidence
    label: Severity
    lost_a_photo: bool = False


class Evaluation(BaseModel):
    model: str
    overall: Quality
    language_from: Literal["language", "script"]
    by_language: dict[str, Quality]
    by_modalities: dict[str, Quality]


def evaluate_model(
    labelled: Iterable[Labelled], spec: ModelSpec, files: FileSource, device: Device
) -> Evaluation:
    cases = list(embed_cases(labelled, Embedder(spec.encoders, files, device)))
    if not cases:
        raise BadInput(f"no row has a severity of {' or '.join(LEVELS)}")
    return evaluate_cases(cases, spec, files)


def evaluate_cases(cases: Sequence[Case], spec: ModelSpec, files: FileSource) -> Evaluation:
    predictions = predict(load_scorer(spec, files), cases)
    contents = [case.evidence.content for case in cases]
    languages = [_stated_language(content) for content in contents]
    stated = any(languages)
    if not stated:
        languages = [main_script(content.text or "") for content in contents]
    present = ["+".join(_usable(case.evidence)) for case in cases]
    return Evaluation(
        model=spec.name,
        overall=measure(predictions),
        language_from="language" if stated else "script",
        by_language=_by_group(predictions, languages),
        by_modalities=_by_group(predictions, present),
    )


def embed_cases(labelled: Iterable[Labelled], embedder: Embedder) -> Iterator[Case]:
    ahead: deque[Labelled] = deque()

    def contents() -> Iterator[Content]:
        for each in labelled:
            ahead.append(each)
            yield Content(each.submission.text, each.submission.metadata, each.submission.photos)

    for evidence in embedder.embed(contents()):
        each = ahead.popleft()
        image = evidence.embeddings.get(Modality.IMAGE)
        unreadable = any(photo.error for photo in image.photos) if image else False
        yield Case(evidence, each.label, unreadable or bool(each.submission.photo_errors))


def predict(scorer: Scorer, cases: Sequence[Case]) -> Predictions:
    """With the pipeline's own calls for review: urgent words and lost photos."""
    verdicts = scorer.score([Evidence(_usable(c.evidence), c.evidence.content) for c in cases])
    lost = {Modality.IMAGE: Part(PartState.FAILED, "unreadable")}
    review = []
    for case, verdict in zip(cases, verdicts, strict=True):
        urgent = is_urgent(case.evidence.content.text or "")
        review.append(publish.review(verdict, lost if case.lost_a_photo else {}, urgent)[0])
    nothing = [0.0] * len(LEVELS)
    return Predictions(
        truth=np.array([case.label.rank for case in cases], np.intp),
        ranks=np.array([v.severity.rank if v.severity else NO_LEVEL for v in verdicts], np.intp),
        probabilities=np.array(
            [nothing if v.probabilities is None else v.probabilities for v in verdicts], np.float32
        ),
        review=np.array(review, bool),
    )


def _usable(evidence: Evidence) -> dict[Modality, Embedding]:
    return {modality: part for modality, part in evidence.embeddings.items() if len(part.vectors)}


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
