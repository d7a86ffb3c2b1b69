"""Splits complaints into folds, so that none is tested by a model that saw a duplicate of it."""

import re
import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import StratifiedGroupKFold

from thali.domain.errors import BadInput
from thali.training.data.examples import Example
from thali_schema.fields import known_fields
from thali_schema.words import Modality

FOLDS = 5
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LARGEST_GROUP = 0.5  # of all complaints; past it, too little is left to train on


@dataclass(frozen=True, slots=True)
class Split:
    folds: NDArray[np.intp]  # the fold of each complaint
    method: str

    def __iter__(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """For each fold, the rows to learn from and the rows to test on."""
        for fold in np.unique(self.folds):
            yield np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)


def by_groups(examples: Sequence[Example], ranks: NDArray[np.intp], seed: int) -> Split:
    """Keeps each school in one fold where it can, and spreads the levels over the folds."""
    groups, together = _grouped(examples, by_school=True)
    # The groups are shuffled here, as the `shuffle` of older scikit-learn loses the stratification.
    numbers, folds = np.zeros((2, len(examples)), np.intp)
    for number, group in enumerate(np.random.default_rng(seed).permutation(len(groups))):
        numbers[groups[group]] = number
    # scikit-learn refuses to stratify if every level is rare, and warns if any is.
    strata = ranks if np.bincount(ranks).max() >= FOLDS else np.zeros_like(ranks)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splitter = StratifiedGroupKFold(min(FOLDS, len(groups)))
        for fold, (_, test) in enumerate(splitter.split(ranks, strata, numbers)):
            folds[test] = fold
    return Split(folds, f"{len(set(folds))} folds, keeping {together} together")


def by_date(examples: Sequence[Example], field: str | None) -> Split:
    """Each fold is a stretch of time. Duplicates go with the earliest of them."""
    dates, source = _dates(examples, field)
    groups, together = _grouped(examples, by_school=False)
    folds = np.zeros(len(examples), np.intp)
    placed = 0
    for group in sorted(groups, key=lambda rows: min(dates[row] for row in rows)):
        folds[group] = placed * FOLDS // len(examples)
        placed += len(group)
    return Split(folds, f"{len(set(folds))} stretches of {source}, keeping {together} together")


def _links(example: Example, by_school: bool) -> Iterator[Hashable]:
    """Complaints that share any of these belong to one group."""
    yield "id", example.id
    if text := example.evidence.content.text:
        yield "text", " ".join(text.casefold().split())
    if photos := example.evidence.embeddings.get(Modality.IMAGE):
        yield from (vector.tobytes() for vector in photos.vectors)
    if by_school and (school := known_fields(example.evidence.content.metadata).get("school_id")):
        yield "school", school


def _grouped(examples: Sequence[Example], by_school: bool) -> tuple[list[list[int]], str]:
    """The rows of each group, and what groups them. Groups more loosely if one is too large."""
    linked = DisjointSet(range(len(examples)))
    first: dict[Hashable, int] = {}
    for row, example in enumerate(examples):
        for link in _links(example, by_school):
            linked.merge(row, first.setdefault(link, row))
    groups = [sorted(group) for group in linked.subsets()]
    if max(map(len, groups)) <= _LARGEST_GROUP * len(examples):
        return groups, "duplicates and schools" if by_school else "duplicates"
    if by_school:
        return _grouped(examples, by_school=False)
    alone = [[row] for row in range(len(examples))]
    return alone, "nothing (most complaints are duplicates, so the figures flatter)"


def _dates(examples: Sequence[Example], field: str | None) -> tuple[list[str], str]:
    rows = [example.evidence.content.metadata for example in examples]
    names = [field] if field else ["meal_date", *rows[0]]
    for name in names:
        if all(_DATE.match(str(row.get(name))) for row in rows):
            return [str(row[name]) for row in rows], f"'{name}'"
    if not field and all(example.received_at for example in examples):
        return [str(example.received_at) for example in examples], "the time of receipt"
    wanted = f"a date in '{field}'" if field else "a date in the same field"
    raise BadInput(f"to split by date, every labelled complaint needs {wanted}")
