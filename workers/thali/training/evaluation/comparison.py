"""Two models on the same complaints, and whether the new one may replace the old."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import tee

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from thali.domain.evidence import FileSource
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.registry import promotion
from thali.store import complaints
from thali.store.store import Store
from thali.training.data.examples import Example, Labelled, Progress, file_examples, stored_examples
from thali.training.evaluation.evaluate import predict
from thali.training.evaluation.held_out import HELD_OUT_FILE, stored_answers
from thali.training.evaluation.metrics import (
    Figure,
    Predictions,
    Weights,
    bootstrap,
    confusion,
    level_of,
    macro_f1,
)
from thali.training.evaluation.plain_check import newly_failed
from thali_schema.models import ModelSpec
from thali_schema.words import Severity

_CRITICAL = Severity.CRITICAL.rank


@dataclass(frozen=True, slots=True)
class Answers:
    model: str
    served: NDArray[np.intp]  # the rank that the model gives each complaint
    predictions: Predictions  # those that it is measured by
    learnt_from: int  # the number of complaints that were in its training data, or copy one


class Paired(BaseModel):
    old: float
    new: float
    difference: Figure

    @property
    def is_clearly_lower(self) -> bool:
        return self.difference.interval[1] < 0


class Change(BaseModel):
    complaint_id: str
    label: Severity | None
    old: Severity | None
    new: Severity | None


class Comparison(BaseModel):
    old: str
    new: str
    complaints: int
    labelled: int
    critical: int
    answered_out_of_fold: dict[str, int]
    figures: dict[str, Paired]
    failed_plain_cases: dict[str, Severity | None]  # by the new model only, with its level
    verdict: promotion.Outcome
    because: str
    changes: list[Change]


def compare_models(
    store: Store,
    old: ModelSpec,
    new: ModelSpec,
    rows: Iterable[Labelled] | None,
    device_name: str | None,
    progress: Progress,
    unlabelled: int = 0,
) -> Comparison:
    """On a file's rows, or else on the stored labels and the newest `unlabelled` complaints."""
    files, device, both = store.model_file, pick_device(device_name), (old.encoders, new.encoders)
    if rows is not None:
        # Both advance together, so that the file is read once and few photos are in memory.
        streams = zip(tee(rows), both, strict=True)
        pairs = list(zip(*(file_examples(*each, files, device) for each in streams), strict=True))
    else:
        with store.read() as connection:
            stored = complaints.labelled(connection)
            stored += complaints.newest_unlabelled(connection, unlabelled)
        first, second = (stored_examples(store, stored, each, files, device) for each in both)
        by_id = {example.id: example for example in progress(first, "reading", len(stored))}
        pairs = [
            (by_id[e.id], e) for e in progress(second, "reading", len(stored)) if e.id in by_id
        ]
    before, after = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    failed = newly_failed(old, new, files, device)
    return compare(after, answers(old, files, before), answers(new, files, after), failed)


def answers(spec: ModelSpec, files: FileSource, examples: Sequence[Example]) -> Answers:
    """On its own training data a model is right only if its out-of-fold answer was right too.

    So memorising gains nothing, and no answer is credited that serving would not give.
    """
    served = predict(load_scorer(spec, files), examples)
    ranks, learnt_from = served.ranks.copy(), 0
    if HELD_OUT_FILE in spec.files:
        for row, rank in enumerate(stored_answers(files(spec.files[HELD_OUT_FILE]), examples)):
            learnt_from += rank is not None
            if rank is not None and ranks[row] == served.truth[row]:
                ranks[row] = rank
    return Answers(spec.name, served.ranks, replace(served, ranks=ranks), learnt_from)


def compare(
    examples: Sequence[Example],
    old: Answers,
    new: Answers,
    failed_plain_cases: Mapping[str, Severity | None],
) -> Comparison:
    labelled = [row for row, example in enumerate(examples) if example.label]
    before, after = (each.predictions.subset(labelled) for each in (old, new))
    critical, figures = int((before.truth == _CRITICAL).sum()), paired_figures(before, after)
    ranks = zip(examples, old.served, new.served, strict=True)
    changes = [
        Change(complaint_id=example.id, label=example.label, old=level_of(was), new=level_of(now))
        for example, was, now in ranks
        if was != now
    ]
    verdict, because = promotion.judge(critical, figures, failed_plain_cases)
    return Comparison(
        old=old.model,
        new=new.model,
        complaints=len(examples),
        labelled=len(labelled),
        critical=critical,
        answered_out_of_fold={a.model: a.learnt_from for a in (old, new) if a.learnt_from},
        figures=figures,
        failed_plain_cases=dict(failed_plain_cases),
        verdict=verdict,
        because=because,
        changes=sorted(changes, key=lambda change: change.old != Severity.CRITICAL),
    )


def paired_figures(old: Predictions, new: Predictions) -> dict[str, Paired]:
    """Those that the labels can show."""
    measures = {"macro-F1": macro_f1, "accuracy": _accuracy} if len(old) else {}
    if (old.truth == _CRITICAL).any():
        measures["critical recall"] = _critical_recall
    return {name: _paired(measure, old, new) for name, measure in measures.items()}


def _paired(
    measure: Callable[[Predictions, Weights], float], old: Predictions, new: Predictions
) -> Paired:
    once = np.ones(len(old), np.intp)
    difference = bootstrap(lambda drawn: measure(new, drawn) - measure(old, drawn), len(old))
    return Paired(old=measure(old, once), new=measure(new, once), difference=difference)


def _accuracy(predictions: Predictions, weights: Weights) -> float:
    return float(confusion(predictions, weights).trace() / weights.sum())


def _critical_recall(predictions: Predictions, weights: Weights) -> float:
    given = confusion(predictions, weights)[_CRITICAL]
    return float(given[_CRITICAL] / given.sum()) if given.any() else np.nan
