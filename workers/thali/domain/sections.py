"""A complaint's words as one text, in sections.

Messages run together, since one thought may be typed as several. What comes after an officer's
action starts a section, which no window of the text encoder spans, so it can be judged alone.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TypeAlias

Span: TypeAlias = tuple[int, int]
BREAK = "\x1e"  # ASCII's record separator; tokenisers and regular expressions take it for a space


def joined(pieces: Iterable[tuple[int, str]]) -> str:
    """From each piece's section and words, in order. It can be appended to the first text."""
    return "".join(
        "\n" + BREAK * bool(section) + "\n".join(text.replace(BREAK, " ") for _, text in own)
        for section, own in groupby(pieces, itemgetter(0))
    )


def whole_text(text: str | None, further: str | None) -> str | None:
    if not further:
        return text
    return text + further if text else further.lstrip(f"\n{BREAK}")


def spans_of(pieces: Sequence[str], whole: str) -> list[Span]:
    """Where the first text, if any, and the pieces that were joined to it lie in `whole`."""
    spans, end = [], len(whole)
    for piece in reversed(pieces):
        if (start := whole.rfind(piece.replace(BREAK, " "), 0, end)) >= 0:
            spans.append((start, start + len(piece)))
            end = start
    if first := whole[:end].rstrip():
        spans.append((0, len(first)))
    return spans[::-1]


def section_at(text: str, offset: int) -> Span:
    end = text.find(BREAK, offset)
    return text.rfind(BREAK, 0, offset) + 1, len(text) if end < 0 else end
