"""How far apart two romanised names are, when an unrelated letter costs 12.

rapidfuzz weighs all letters alike. Here "Vaishali" must be near "Baisali", and "Raipur" far from
"Rampur", so it only finds the candidates, by their `outline`.
"""

import re
from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

_UNRELATED = 12
_OTHER_START = 6  # writers seldom get the first sound wrong
_OTHER_END = 4  # Madhuban is not Madhubani
_SWAPPED = 8
_ALIKE = 4
_OUTLINE = str.maketrans("gdr~bvjc", "ktttppss", "aeiouh_'")
_DOUBLED = re.compile(r"(.)\1+")


class Costs(NamedTuple):
    changed: Mapping[str, Mapping[str, int]]
    missing: Mapping[str, int]


def _costs(changed: Mapping[str, int], missing: Mapping[str, int]) -> Costs:
    """Within each group of letters, any may stand for another. Later groups override."""
    table: dict[str, dict[str, int]] = {}
    for groups, cost in changed.items():
        for group in groups.split():
            for one, other in permutations(group, 2):
                table.setdefault(one, {one: 0})[other] = cost
    return Costs(table, {letter: cost for letters, cost in missing.items() for letter in letters})


LATIN = _costs(
    {"aeiou_": 6, "ae au ao uv ov rd mn": 4, "ei ou bv": 3, "~r ~d": 1, "a_ h'": 0},
    {"iueo": 6, "ah": 4, "'": 2, "_": 0},
)
_CHANGED = {
    "aeiou kg td pb cjs ij": 6,
    "ai _i uv ov mn rd sj": 4,
    "ae au ao _e _u": 3,
    "ei ou bv _o": 2,
    "~r ~d": 1,
    "a_ h'": 0,
}
_MISSING = {"nv": 6, "iuoh": 4, "ae": 3, "'": 1, "_": 0}
INDIAN = _costs(_CHANGED, _MISSING)
# Tamil has one letter for k, g and often h, and so on.
TAMIL = _costs({**_CHANGED, "kh ~t": 2, "kg td pb cjs": 1}, {**_MISSING, "'": 0})


def outline(name: str) -> str:
    """The consonants, with those that are often confused made one."""
    return _DOUBLED.sub(r"\1", name.translate(_OUTLINE))


def distance(written: str, known: str, costs: Costs, limit: float) -> float:
    """The cheapest edits from one to the other, or infinity once they are sure to pass `limit`."""
    gaps = [costs.missing.get(letter, _UNRELATED) for letter in known]
    row = [0]
    for gap in gaps:
        row.append(row[-1] + gap)
    older, before = row, ""
    for letter in written:
        changes = costs.changed.get(letter) or {letter: 0}
        extra = costs.missing.get(letter, _UNRELATED)
        cost = row[0] + extra
        new, last = [cost], ""
        for at, other in enumerate(known):
            cost += gaps[at]
            if (changed := row[at] + changes.get(other, _UNRELATED)) < cost:
                cost = changed
            if (added := row[at + 1] + extra) < cost:
                cost = added
            if other == before and last == letter:
                cost = min(cost, older[at - 1] + _SWAPPED)
            new.append(cost)
            last = other
        if min(new) > limit and min(row) + _SWAPPED > limit:
            return float("inf")
        older, row, before = row, new, letter
    return row[-1] + _for_the_ends(written, known, costs)


def _for_the_ends(written: str, known: str, costs: Costs) -> int:
    start, other = written[0], known[0]
    starts_alike = start == other or costs.changed.get(start, {}).get(other, _UNRELATED) <= _ALIKE
    ends = {written[-1], known[-1]}
    ends_alike = "i" not in ends or ends <= {"i", "e"}
    return (0 if starts_alike else _OTHER_START) + (0 if ends_alike else _OTHER_END)
