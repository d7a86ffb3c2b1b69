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
_SWAPPED = 8
_OUTLINE = str.maketrans("gdrbvjc", "kttppss", "aeiouh")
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


LATIN = _costs({"aeiou": 6, "ae au ao uv ov rd": 4, "ei ou bv": 3}, {"iueo": 6, "a": 3, "h": 2})
_CHANGED = {"aeiou kg td pb cjs ij": 6, "ai uv ov mn rd sj": 4, "ae au ao": 3, "ei ou bv": 2}
_MISSING = {"nv": 6, "iuo": 4, "e": 3, "ah": 1}
INDIAN = _costs(_CHANGED, _MISSING)
# Tamil has one letter for k, g and often h, and so on.
TAMIL = _costs({**_CHANGED, "kg td pb cjs": 0, "kh": 2}, _MISSING)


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
    return row[-1] + _OTHER_START * (not _start_alike(written[0], known[0], costs))


def _start_alike(one: str, other: str, costs: Costs) -> bool:
    return one == other or costs.changed.get(one, {}).get(other, _UNRELATED) <= 4
