"""Reads how long something lasted, as in "teen din se", and gives it in school days."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from thali.domain.long_ago import clause_of, is_long_ago
from thali.domain.start_days import starts_in
from thali.domain.word_lists import Match, Token, WordList, tokens_of

_SCHOOL_DAYS = {"hour": 1 / 24, "day": 1, "week": 6, "fortnight": 12, "month": 25, "year": 300}
_DAY, _YEAR = _SCHOOL_DAYS["day"], _SCHOOL_DAYS["year"]
_LONGEST = 4 * _YEAR  # from here on it is a pupil's age, or a year's number
_DIGITS = re.compile(r"[0-9]{1,4}(?:\.[0-9]+)?")
_SHORTEST_ENDING = 4
_AFTERTHOUGHT = re.compile(r"[^.!?।\n]+")
_AFTERTHOUGHT_WORDS, _AFTERTHOUGHT_CHARACTERS = 5, 120
_LISTS = tomllib.loads(Path(__file__).with_name("duration_words.toml").read_text(encoding="utf-8"))


def _by_number(entries: Mapping[str, str]) -> WordList[float]:
    return WordList({float(number): words for number, words in entries.items()})


_UNITS = WordList({_SCHOOL_DAYS[unit]: words for unit, words in _LISTS["units"].items()})
_NUMBERS, _ORDINALS, _VAGUE = (_by_number(_LISTS[n]) for n in ("numbers", "ordinals", "vague"))
_PHRASES = WordList(
    {
        (float(number), _SCHOOL_DAYS[unit]): words
        for unit, entries in _LISTS["phrases"].items()
        for number, words in entries.items()
    }
)
_WORDS = {name: WordList({True: words}) for name, words in _LISTS["words"].items()}


class _Duration(NamedTuple):
    days: float
    start: int  # in words
    end: int


def days_in(text: str, near: int | None = None) -> int | None:
    """The fewest school days that a clause about missed meals can mean. None if it states none.

    Of several durations it takes the one nearest to the character offset `near`, or the first.
    A clause there that tells the time as "since Monday" gives None, as that needs `days_up_to`.
    """
    tokens = _tokens(text)
    words = [token.word for token in tokens]
    found = _counts(words, today=None)
    if near is not None:
        here = clause_of(words, sum(token.end < near for token in tokens))
        if any(each.at in here for each in starts_in(words)):
            found = [each for each in found if each.start in here]

    def rank(duration: _Duration) -> tuple[bool, int]:
        start, end, place = tokens[duration.start].start, tokens[duration.end - 1].end, near or 0
        is_frame = _WORDS["frame"].before(words, duration.start) is not None
        return is_frame, max(start - place, place - end, 0)

    return int(min(found, key=rank).days) if found else None


def days_up_to(text: str, today: date) -> list[int]:
    """Every number of school days that the text tells of, first those from a day until `today`."""
    words = [token.word for token in _tokens(text)]
    recent = (each for each in starts_in(words) if not is_long_ago(words, each.at, today))
    since = [days for each in recent if (days := each.school_days(today)) and days < _LONGEST]
    return since + [int(each.days) for each in _counts(words, today)]


def afterthoughts(text: str, start: int) -> list[str]:
    """The brief sentences just after an offset, such as "It has been a week"."""
    later = _AFTERTHOUGHT.findall(text, start, start + _AFTERTHOUGHT_CHARACTERS)
    return [each for each in later if len(each.split()) <= _AFTERTHOUGHT_WORDS]


def days_per_unit(text: str) -> float:
    """The school days in the unit that follows a figure, as 6 in "2 weeks". Else 1."""
    words = [token.word for token in tokens_of(text)]
    units = (_UNITS.get(b) for a, b in pairwise(words) if a[0].isdecimal())
    return next(filter(None, units), _DAY)


def _tokens(text: str) -> list[Token]:
    return [piece for token in tokens_of(text) for piece in _unfused(token)]


def _counts(words: Sequence[str], today: date | None) -> list[_Duration]:
    gone_by = (each for each in _durations(words) if _is_time_gone_by(words, each))
    return [each for each in gone_by if not is_long_ago(words, each.start, today)]


def _unfused(token: Token) -> list[Token]:
    """Parts a number from its unit, as in "তিনদিন", and a unit from an ending such as "ago"."""
    word = token.word
    for cut in range(1, len(word) - 1):
        head, tail = word[:cut], word[cut:]
        if _NUMBERS.get(head) and _UNITS.get(tail):
            return [token._replace(word=head), *_unfused(token._replace(word=tail))]
        if len(tail) >= _SHORTEST_ENDING and _WORDS["not_after"].get(tail) and _UNITS.get(head):
            return [token._replace(word=head), token._replace(word=tail)]
    return [token]


def _durations(words: Sequence[str]) -> Iterator[_Duration]:
    at = 0
    while at < len(words):
        found = _counted(words, at)
        if not found and (phrase := _PHRASES.after(words, at)):
            number, unit = phrase.value
            found = _Duration(number * unit, at, at + phrase.length)
        if found:
            yield found
        at = found.end if found else at + 1


def _counted(words: Sequence[str], at: int) -> _Duration | None:
    """The duration whose unit is `words[at]`."""
    if not (unit := _UNITS.get(words[at])):
        return None
    for end in (at - 1, at) if _WORDS["filler"].before(words, at) else (at,):
        count = _count(words, end)
        if not count and unit > _DAY:
            count = _vague(words, end)
        elif not count and unit == _DAY and not _WORDS["of_a_date"].after(words, at + 1):
            count = _ordinal(words, end)
        if count:
            return _Duration(count.value * unit, end - count.length, at + 1)
    return None


def _number(words: Sequence[str], end: int) -> Match[float] | None:
    if end and _DIGITS.fullmatch(words[end - 1]):
        return Match(float(words[end - 1]), 1)
    is_verb = _WORDS["give"].before(words, end) and _WORDS["verb"].before(words, end - 1)
    return None if is_verb else _NUMBERS.before(words, end)


def _count(words: Sequence[str], end: int) -> Match[float] | None:
    """The number that ends here; of a range, its lower end."""
    if not (last := _number(words, end)):
        return None
    joiner = _WORDS["range"].before(words, end - last.length)
    first_end = end - last.length - (joiner.length if joiner else 0)
    first = _number(words, first_end)
    if not first or _WORDS["not_before"].before(words, first_end - first.length):
        return last
    length = end - first_end + first.length
    in_figures = [words[at - 1][0].isdecimal() for at in (first_end, end)]
    if not any(in_figures) and first.value in range(20, 100, 10) and last.value < 10:
        return Match(first.value + last.value, length)
    is_pair = in_figures[0] == in_figures[1] and last.value <= 2 * first.value
    if first.value < last.value and (joiner or is_pair):
        return Match(first.value, length)
    return last


def _ordinal(words: Sequence[str], end: int) -> Match[float] | None:
    if _WORDS["ordinal_ending"].before(words, end) and (number := _number(words, end - 1)):
        return Match(number.value, number.length + 1)
    return _ORDINALS.before(words, end)


def _vague(words: Sequence[str], end: int) -> Match[float] | None:
    """Such as "a" or "several". In "twice a week" and "Rs 5 a month" it is a rate."""
    if not (found := _VAGUE.before(words, end)):
        return None
    start = end - found.length
    is_rate = _WORDS["rate"].before(words, start) or _number(words, start)
    return None if is_rate and words[start] == "a" else found


def _is_time_gone_by(words: Sequence[str], duration: _Duration) -> bool:
    if not 1 <= duration.days < _LONGEST or _WORDS["not_before"].before(words, duration.start):
        return False
    if _WORDS["since_then"].after(words, duration.end):
        return True
    return not _WORDS["not_after"].after(words, duration.end)
