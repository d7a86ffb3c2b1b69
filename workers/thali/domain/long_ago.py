"""Tells a clause about the distant past, such as "last year meals stopped", from one about now."""

import re
from collections.abc import Sequence
from datetime import date

from thali.domain.calendar_words import WORDS

_STOPS = frozenset(",.;!?।॥۔،؟|")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_OPENING = 4  # words, as in "Two years ago, …"
_REACH = 15  # words on each side


def clause_of(words: Sequence[str], at: int) -> range:
    """The places of the words in the same clause as `words[at]`."""

    def parts(n: int) -> bool:
        return words[n] in _STOPS or bool(WORDS["between_clauses"].get(words[n]))

    first, end = max(0, at - _REACH), min(len(words), at + _REACH)
    before = next((n for n in range(min(at, end) - 1, first - 1, -1) if parts(n)), first - 1)
    return range(before + 1, next(filter(parts, range(at, end)), end))


def is_long_ago(words: Sequence[str], at: int, today: date | None) -> bool:
    """Whether the clause of `words[at]` is. If it has any sign of the present, it is not."""
    clause = clause_of(words, at)
    if clause.start and words[clause.start - 1] == ",":
        opening = clause_of(words, clause.start - 1)
        if len(opening) <= _LONGEST_OPENING and _opens_with_a_time(words, opening, today):
            clause = range(opening.start, clause.stop)

    def has(name: str) -> bool:
        return any(WORDS[name].after(words, n) for n in clause)

    if not any(_length_of_time(words, n, today) for n in clause) or has("present"):
        return False
    return has("past") or not (has("since_after") or has("since"))


def _opens_with_a_time(words: Sequence[str], opening: range, today: date | None) -> bool:
    """Not "cook left last year, …", where the time belongs to another event."""
    return any(n + _length_of_time(words, n, today) == opening.stop for n in opening[:2])


def _length_of_time(words: Sequence[str], at: int, today: date | None) -> int:
    """The number of words in the time long ago that begins here, or 0."""
    if found := WORDS["long_ago"].after(words, at):
        length = found.length
    elif today and _YEAR.fullmatch(words[at]) and int(words[at]) < today.year:
        after = WORDS["year_after"].after(words, at + 1)
        length = 2 if after else int(bool(WORDS["year_before"].before(words, at)))
    else:
        return 0
    before, behind = ("not_then_before", "since_before"), ("not_then_after", "since_after")
    is_other = any(WORDS[name].before(words, at) for name in before) or any(
        WORDS[name].after(words, at + length) for name in behind
    )
    return 0 if is_other else length
