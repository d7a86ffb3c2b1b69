"""Reads the day on which something began, as in "since 21 December" or "somvar se"."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple, TypeAlias

from thali.domain.calendar_words import DAYS_BACK, MONTHS, WEEKDAYS, WORDS
from thali.domain.long_ago import clause_of

_Finder: TypeAlias = Callable[[date], date | None]
"""Gives the latest day that some words can mean, up to the given one."""

_SUNDAY = 6
_DAY_NUMBER, _YEAR = re.compile(r"[0-3]?\d"), re.compile(r"20\d\d")
_DAY_FIRST = re.compile(r"([0-3]?\d)\.([01]?\d)(?:\.(?:20)?(\d\d))?")
_YEAR_FIRST = re.compile(r"20(\d\d)\.([01]?\d)\.([0-3]?\d)")
_SOON = timedelta(days=45)  # a date up to this far ahead is not last year's
_MOST_FILLERS = 3
_ABBREVIATION = re.compile(r"[a-z]{3}")


class _Day(NamedTuple):
    find: _Finder
    end: int  # in words
    # "5th" may be a class and "jan" a life, and so are days only after "since". A bare number is
    # one only as in "21 to 24 December".
    is_doubtful: bool = False
    is_bare: bool = False


class Start(NamedTuple):
    at: int  # in words
    first: _Finder
    last: _Finder | None  # if an end is told, as in "from Monday to Wednesday"

    def school_days(self, today: date) -> int | None:
        """With both ends and without Sundays. None if there is no such day up to `today`."""
        last = self.last(today) if self.last else today
        if not last or not (first := self.first(last)):
            return None
        days = (first + timedelta(days=n) for n in range((last - first).days + 1))
        return sum(day.weekday() != _SUNDAY for day in days) or None


def starts_in(words: Sequence[str]) -> Iterator[Start]:
    """Each has the place of its first word. A word such as सोमवारपासून counts as two here."""
    pieces = [(n, piece) for n, word in enumerate(words) for piece in _unfused(word)]
    words = [piece for _, piece in pieces]
    at = 0
    while at < len(words):
        start, end = _start(words, at)
        if start and not any(WORDS["to_come"].after(words, n) for n in clause_of(words, at)):
            yield start._replace(at=pieces[at][0])
        at = end


def _unfused(word: str) -> list[str]:
    for cut in range(2, len(word) - 1):
        head, tail = word[:cut], word[cut:]
        if WORDS["since_after"].get(tail) and (_day([head], 0) or WORDS["of_month"].get(head)):
            return [head, tail]
    return [word]


def _start(words: Sequence[str], at: int) -> tuple[Start | None, int]:
    """The start that is told from `words[at]` on, and where to look for the next."""
    opener = WORDS["since_before"].after(words, at)
    if not (first := _day_after_fillers(words, at + opener.length) if opener else _day(words, at)):
        return None, at + 1
    end = _past_fillers(words, first.end)
    closer = WORDS["since_after"].after(words, end)
    end += closer.length if closer else 0
    until = WORDS["until"].after(words, end)
    last = _day_after_fillers(words, end + (until.length if until else 0))
    if last and not last.is_doubtful and (opener or closer) and (until or closer):
        return Start(at, first.find, last.find), last.end
    is_told = WORDS["since"].after(words, at) if first.is_doubtful else opener or closer
    return (Start(at, first.find, None) if is_told and not first.is_bare else None), first.end


def _past_fillers(words: Sequence[str], at: int) -> int:
    ahead = range(at, min(len(words), at + _MOST_FILLERS))
    telling = (n for n in ahead if WORDS["since_after"].after(words, n) or not _is_filler(words[n]))
    return next(telling, ahead.stop)


def _is_filler(word: str) -> bool:
    return bool(WORDS["filler"].get(word))


def _day_after_fillers(words: Sequence[str], at: int) -> _Day | None:
    days = (_day(words, n) for n in range(at, _past_fillers(words, at) + 1))
    return next(filter(None, days), None)


def _day(words: Sequence[str], at: int) -> _Day | None:
    if at >= len(words):
        return None
    if weekday := WEEKDAYS.after(words, at):
        return _Day(partial(_on_weekday, weekday.value), at + weekday.length)
    if back := DAYS_BACK.after(words, at):
        return _Day(partial(_days_back, back.value), at + back.length)
    if week := WORDS["last_week"].after(words, at):
        return _Day(lambda today: _days_back(today.weekday() + 2, today), at + week.length)
    if month := WORDS["last_month"].after(words, at):
        return _Day(lambda today: _days_back(today.day, today), at + month.length)
    if found := _by_name(words, at):
        return found
    found = _in_figures(words, at) or _day_alone(words, at)
    is_count = found and WORDS["counted"].after(words, found.end) and words[at].count(".") < 2
    return None if is_count else found


def _in_figures(words: Sequence[str], at: int) -> _Day | None:
    """Such as 21/12/2026, 21.12 and 21/12. A whole date is one word, with dots."""
    is_split = words[at + 1 : at + 2] == ["/"]
    written, end = (".".join(words[at : at + 3 : 2]), at + 3) if is_split else (words[at], at + 1)
    if found := _YEAR_FIRST.fullmatch(written):
        year, month, day = found.groups()
    elif found := _DAY_FIRST.fullmatch(written):
        day, month, year = found.groups()
    else:
        return None
    return _Day(partial(_on_date, int(day), int(month), 2000 + int(year) if year else None), end)


def _day_number(words: Sequence[str], at: int) -> tuple[int | None, int]:
    """Such as 21 or 21st, and where it ends."""
    if at >= len(words) or not _DAY_NUMBER.fullmatch(words[at]):
        return None, at
    return int(words[at]), at + 1 + bool(WORDS["ordinal_ending"].after(words, at + 1))


def _day_alone(words: Sequence[str], at: int) -> _Day | None:
    day, end = _day_number(words, at)
    if not day:
        return None
    if sure := WORDS["of_month"].after(words, end):
        return _Day(partial(_on_day_of_month, day), end + sure.length)
    return _Day(partial(_on_day_of_month, day), end, is_doubtful=True, is_bare=end == at + 1)


def _by_name(words: Sequence[str], at: int) -> _Day | None:
    """Such as "21st of December 2026", "Dec 21" and "December"."""
    day, end = _day_number(words, at)
    end += bool(day) and words[end : end + 1] in (["of"], ["-"])
    if not (month := MONTHS.after(words, end)):
        return None
    end += month.length
    if not day and not WORDS["counted"].after(words, end + 1):
        day, end = _day_number(words, end)
    year, year_at = None, end + (words[end : end + 1] in ([","], ["-"]))
    if year_at < len(words) and _YEAR.fullmatch(words[year_at]):
        year, end = int(words[year_at]), year_at + 1
    is_doubtful = end == at + 1 and bool(_ABBREVIATION.fullmatch(words[at]))
    return _Day(partial(_on_date, day, month.value, year), end, is_doubtful)


def _days_back(days: int, today: date) -> date:
    return today - timedelta(days=days)


def _on_weekday(weekday: int, today: date) -> date:
    """On a Monday, "Monday" is a week ago: today would be called today."""
    return _days_back((today.weekday() - weekday) % 7 or 7, today)


def _on_day_of_month(day: int, today: date) -> date | None:
    earlier = (_days_back(n, today) for n in range(31))
    return next((each for each in earlier if each.day == day), None)


def _on_date(day: int | None, month: int, year: int | None, today: date) -> date | None:
    """A month alone is its last day so far, since no other is sure."""
    for each in [year] if year else [today.year + 1, today.year, today.year - 1]:
        with suppress(ValueError):
            found = date(each, month, day or 1)
            if found <= today:
                month_end = (found + timedelta(days=31)).replace(day=1) - timedelta(days=1)
                return found if day else min(month_end, today)
            if found <= today + _SOON:
                return None
    return None
