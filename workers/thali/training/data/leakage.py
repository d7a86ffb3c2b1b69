"""Finds the fields that a model must not learn from: places, identifiers and leaks."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from thali.domain.errors import BadInput
from thali.domain.facts import FACTS
from thali.domain.place_fields import is_place
from thali_schema.values import CODE_FIELDS, Scalar
from thali_schema.words import LEVELS

_A_PLACE = "a place says nothing about a meal"
_FEWEST_ROWS = 20  # below this, anything looks like a pattern
_FEWEST_OF_A_LEVEL = 10
_GIVES_ALL_AWAY = 0.9  # macro-F1 from one field alone
_GIVES_A_LEVEL_AWAY = 0.97
_MOSTLY_DISTINCT = 0.9
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,8})(?:\.\d+)?")
_NAMES_AN_ID = re.compile(r"(?:^|[\W_])(?:id|no|number|serial|ref|ticket|phone|mobile)\W*$")


def fields_to_leave_out(
    rows: Sequence[Mapping[str, Scalar]],
    ranks: NDArray[np.intp],
    ignore: Collection[str] = (),
    keep: Collection[str] = (),
) -> dict[str, str]:
    """Field → why. Facts such as illness are meant to decide the level, so they stay."""
    names = sorted({name for row in rows for name in row})
    known = {name.casefold() for name in names}
    for name in (*ignore, *keep):
        if name.casefold() not in known:
            fields = ", ".join(names) or "none"
            raise BadInput(f"no labelled complaint has a field '{name}'; there are: {fields}")
    for name in filter(is_place, keep):
        raise BadInput(f"'{name}' cannot be kept: {_A_PLACE}")
    ignored, kept = ({name.casefold() for name in given} for given in (ignore, (*keep, *FACTS)))
    found = {}
    for name in names:
        values = [str(row.get(name, ""))[:200].casefold() for row in rows]
        if is_place(name):
            found[name] = _A_PLACE
        elif name.casefold() in ignored:
            found[name] = "you asked to ignore it"
        elif name.casefold() not in kept and len(rows) >= _FEWEST_ROWS:
            found[name] = _as_identifier(name, values) or _as_leak(values, ranks)
    return {name: why for name, why in found.items() if why}


def _as_identifier(name: str, values: Sequence[str]) -> str:
    given = [value for value in values if value]
    distinct = len(set(given))
    if distinct < max(_FEWEST_ROWS, _MOSTLY_DISTINCT * len(given)) or _mostly(_DATE.match, given):
        return ""
    if name not in CODE_FIELDS and _mostly(_NUMBER.fullmatch, given):
        whole = [int(value) for value in given if value.isdecimal() and len(value) < 20]
        serial = len(whole) == distinct == len(given) and max(whole) - min(whole) < 5 * distinct
        if not (serial or _NAMES_AN_ID.search(name.casefold())):
            return ""  # a measurement
    return f"it is an identifier: {distinct:,} different values in {len(given):,} complaints"


def _mostly(test: Callable[[str], object], values: Sequence[str]) -> bool:
    return sum(bool(test(value)) for value in values) >= _MOSTLY_DISTINCT * len(values)


def _as_leak(values: Sequence[str], ranks: NDArray[np.intp]) -> str:
    """Predicts the label from this field alone. A tree handles categories, ranges and blanks."""
    levels, counts = np.unique(ranks, return_counts=True)
    if len(levels) < 2:
        return ""
    codes = np.unique(values, return_inverse=True)[1]
    numbers = [float(value) if _NUMBER.fullmatch(value) else -1e12 for value in values]
    guesses = cross_val_predict(
        DecisionTreeClassifier(min_samples_leaf=2, random_state=0),
        np.column_stack((codes, numbers)),
        ranks,
        cv=KFold(5, shuffle=True, random_state=0),
    )
    scores = f1_score(ranks, guesses, labels=levels, average=None)
    if scores.mean() >= _GIVES_ALL_AWAY:
        return f"it gives the label away: macro-F1 {scores.mean():.2f} from this field alone"
    for level, count, score in zip(levels, counts, scores, strict=True):
        # Where nearly all have one level, guessing it every time would score as much.
        if score >= _GIVES_A_LEVEL_AWAY and _FEWEST_OF_A_LEVEL <= count <= 0.8 * len(ranks):
            return f"it gives '{LEVELS[level]}' away: F1 {score:.2f} from this field alone"
    return ""
