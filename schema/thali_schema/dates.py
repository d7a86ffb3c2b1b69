"""Dates and times as people write them, turned into ISO 8601 text."""

import re
from datetime import datetime, timedelta, timezone
from typing import Literal, NamedTuple, TypeAlias

DateOrder: TypeAlias = Literal["day-first", "month-first"]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?\s*(?P<half>[ap]\.?m\.?)?"
)
_ZONE = r"(?P<zone>z|utc|gmt|ist)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(rf"{_WEEKDAY}{form}(?:(?:t|,?\s+){_CLOCK}\s*{_ZONE})?", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<then>\d\d?)(?P=mark){_YEAR}",
        rf"{_DAY}[-/ ]{_NAME}[-/, ]+{_YEAR}",
        rf"{_NAME} {_DAY},? {_YEAR}",
    )
]
_TIME_OF_DAY = re.compile(_CLOCK, re.IGNORECASE)
_SERIAL_ZERO = datetime(1899, 12, 30)


class DateReadings(NamedTuple):
    """One text read both ways; None where that way gives no date."""

    day_first: str | None
    month_first: str | None

    def choose(self, order: DateOrder | None) -> str | None:
        if order is None:
            return self.day_first if self.day_first == self.month_first else None
        return self.day_first if order == "day-first" else self.month_first


def read_date(text: str) -> DateReadings | None:
    """None if the text does not have the form of a date."""
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    if "first" in parts:
        first, then = int(parts["first"]), int(parts["then"])
        return DateReadings(_written(parts, then, first), _written(parts, first, then))
    if "name" in parts:
        name = parts["name"].lower()
        month = next((n for n, full in enumerate(_MONTHS, 1) if full.startswith(name)), 0)
        if not month:
            return None
    else:
        month = int(parts["month"])
    written = _written(parts, month, int(parts["day"]))
    return DateReadings(written, written)


def read_time_of_day(text: str) -> str | None:
    match = _TIME_OF_DAY.fullmatch(text)
    return match and "{:02}:{:02}:{:02}".format(*_clock(match.groupdict()))


def date_of_number(number: float) -> str | None:
    """A spreadsheet's day count (1954 to 2064), or a date written as 20260314."""
    if 20_000 <= number <= 60_000:
        return _iso(_SERIAL_ZERO + timedelta(seconds=round(number * 86_400)))
    digits = str(number)
    readings = read_date(f"{digits[:4]}-{digits[4:6]}-{digits[6:]}") if len(digits) == 8 else None
    return readings.day_first if readings else None


def _written(parts: dict[str, str], month: int, day: int) -> str | None:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return _iso(datetime(year, month, day, *_clock(parts), tzinfo=_zone(parts)))
    except ValueError:
        return None


def _clock(parts: dict[str, str]) -> tuple[int, int, int]:
    hour = int(parts["hour"] or 0)
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"][0] in "pP" else 0)
    return hour, int(parts["minute"] or 0), int(parts["second"] or 0)


def _zone(parts: dict[str, str]) -> timezone | None:
    # Not dateutil: it reads Google Forms' "GMT+5:30" as five and a half hours behind.
    if parts["sign"]:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        return timezone(offset if parts["sign"] == "+" else -offset)
    if parts["zone"]:
        return timezone(timedelta(minutes=330 if parts["zone"].lower() == "ist" else 0))
    return None


def _iso(moment: datetime) -> str:
    # A workbook cannot tell a date from its midnight.
    return moment.isoformat().removesuffix("T00:00:00")
