"""Cuts from a text the words around the one that decided. A quote is always a plain excerpt."""

import re
from bisect import bisect_left

from thali.domain.sections import section_at

_WORD = re.compile(r"[^\s.,;!?।॥۔،؟…|]{1,60}(?:[.,](?=\d)\d+)*(?P<stop>[^\S\n]*[.,;!?।॥۔،؟…|\n]+)?")
_COMMAS = frozenset(",،")
_CONTEXT = 400  # characters on each side, which is more than any quote takes
_FEWEST_WORDS, _MOST_WORDS = 3, 14


def quote_at(text: str, end: int) -> str:
    return text[slice(*quote_span(text, end))].strip().rstrip(",،") or text.strip()[:_CONTEXT]


def quote_span(text: str, end: int) -> tuple[int, int]:
    """The sentence of the word at `end`; if that is long, its clause, or the nearest words."""
    start, stop = section_at(text, end)
    words = list(_WORD.finditer(text, max(start, end - _CONTEXT), min(stop, end + _CONTEXT)))
    if not words:
        return end, end
    at = min(bisect_left(words, end, key=re.Match.end), len(words) - 1)
    stops = [n for n, word in enumerate(words, 1) if word["stop"]]
    full_stops = [n for n in stops if not _COMMAS.issuperset(words[n - 1]["stop"].strip() or ".")]
    first, last = _between(full_stops, at, len(words))
    if last - first > _MOST_WORDS:
        first, last = _between(stops, at, len(words))
    if last - first > _MOST_WORDS:
        first = min(max(first, at - _MOST_WORDS // 2), last - _MOST_WORDS)
        last = first + _MOST_WORDS
    return words[first].start(), words[last - 1].end()


def _between(stops: list[int], at: int, count: int) -> tuple[int, int]:
    """The run of words that holds word `at`. A scrap, such as "Dr." or "yes,", takes in more."""
    first = max((n for n in stops if n <= at), default=0)
    last = min((n for n in stops if n > at and n - first >= _FEWEST_WORDS), default=count)
    return max((n for n in stops if n <= min(at, last - _FEWEST_WORDS)), default=0), last
