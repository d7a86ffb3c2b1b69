"""The geometry of the overview's plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count


@dataclass(frozen=True, slots=True)
class Piece:
    """One level's part of a stacked bar, in per cent of the axis."""

    level: str
    start: float
    length: float


def stack(counts: Mapping[str, int], top: int) -> list[Piece]:
    pieces, below = [], 0
    for level, n in counts.items():
        if n:
            pieces.append(Piece(level, round(100 * below / top, 2), round(100 * n / top, 2)))
        below += n
    return pieces


def axis_top(highest: int) -> int:
    """A round, even number for the top of the axis, so that its middle is a whole number."""
    tops = (step * int(10**power) for power in count() for step in (2, 4, 6, 8, 10))
    return next(top for top in tops if top >= highest)
