"""A complaint's words as one text, in sections.

Messages run together, since one thought may be typed as several. What comes after an officer's
action starts a section, which no window of the text encoder spans, so it can be judged alone.
"""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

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


def section_at(text: str, offset: int) -> tuple[int, int]:
    end = text.find(BREAK, offset)
    return text.rfind(BREAK, 0, offset) + 1, len(text) if end < 0 else end
