"""Deals complaints into folds, so that none is tested by a model that saw its twin."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from thali.domain.errors import BadInput
from thali.training.data.examples import Example
from thali_schema.words import LEVELS, Modality

FOLDS = 5
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LARGEST_GROUP = 0.5  # of all complaints; past it, too little is left to train on


@dataclass(frozen=True, slots=True)
class Split:
    folds: NDArray[np.intp]  # each complaint's
    method: str

    def __iter__(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """For each fold, the rows to learn from and the rows to test on."""
        for fold in np.unique(self.folds):
            yield np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)


def by_groups(examples: Sequence[Example], ranks: NDArray[np.intp], seed: int) -> Split:
    """Whole groups are dealt, largest first, to the fold with the fewest of their levels."""
    groups, together = _grouped(examples, (_school, "duplicates and schools"))
    np.random.default_rng(seed).shuffle(groups)
    held = np.zeros((FOLDS, len(LEVELS)))
    folds = np.zeros(len(examples), np.intp)
    for group in sorted(groups, key=len, reverse=True):
        levels = np.bincount(ranks[group], minlength=len(LEVELS))
        folds[group] = fold = np.lexsort((held.sum(1), held @ levels))[0]
        held[fold] += levels
    return Split(folds, f"{len(set(folds))} folds, keeping {together} together")


def by_date(examples: Sequence[Example], field: str | None) -> Split:
    """Each fold is a stretch of time. A duplicate goes with its first sighting."""
    dates, source = _dates(examples, field)
    groups, together = _grouped(examples)
    folds = np.zeros(len(examples), np.intp)
    dealt = 0
    for group in sorted(groups, key=lambda rows: min(dates[row] for row in rows)):
        folds[group] = dealt * FOLDS // len(examples)
        dealt += len(group)
    return Split(folds, f"{len(set(folds))} stretches of {source}, keeping {together} together")


def _school(example: Example) -> Iterable[Hashable]:
    yield from _copies(example)
    if school := example.evidence.content.metadata.get("school_id"):
        yield "school", school


def _copies(example: Example) -> Iterable[Hashable]:
    yield "id", example.id
    if text := example.evidence.content.text:
        yield "text", " ".join(text.casefold().split())
    if photos := example.evidence.embeddings.get(Modality.IMAGE):
        yield from (vector.tobytes() for vector in photos.vectors)


def _grouped(
    examples: Sequence[Example], *stricter: tuple[Callable[[Example], Iterable[Hashable]], str]
) -> tuple[list[list[int]], str]:
    """By the strictest ties that leave no group too large, as one school's complaints would."""
    for ties, description in (*stricter, (_copies, "duplicates")):
        linked = DisjointSet(range(len(examples)))
        first: dict[Hashable, int] = {}
        for row, example in enumerate(examples):
            for tie in ties(example):
                linked.merge(row, first.setdefault(tie, row))
        groups = [sorted(group) for group in linked.subsets()]
        if max(map(len, groups)) <= _LARGEST_GROUP * len(examples):
            return groups, description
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
