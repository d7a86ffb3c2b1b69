"""The day to which a complaint belongs."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta, timezone
from typing import NamedTuple

from thali_schema.dates import DateReadings, date_of_number, read_date
from thali_schema.fields import date_of_report, known_fields
from thali_schema.values import Scalar

INDIA = timezone(timedelta(hours=5, minutes=30), "IST")
FIRST_DAY = date(1995, 1, 1)  # of the scheme's first year
_RECENT = timedelta(days=7)


class MealDay(NamedTuple):
    day: date
    is_doubtful: bool = False


def meal_day(metadata: Mapping[str, Scalar], received_at: datetime) -> MealDay:
    """The `meal_date`, read day first. Without one, or if it is doubtful, the day of arrival."""
    arrival = received_at.astimezone(INDIA).date()
    if (given := known_fields(metadata).get("meal_date")) is None:
        return MealDay(arrival)
    moment = _sure_moment(given, arrival)
    return MealDay(moment.date()) if moment else MealDay(arrival, is_doubtful=True)


def first_reported(
    stated: datetime | None, metadata: Mapping[str, Scalar], now: datetime, *, is_import: bool
) -> datetime | None:
    """When it was reported, if that was surely before now.

    A live complaint's dates do not count, since a phone's wrong clock would make it an archive.
    """
    given = stated.isoformat() if stated else metadata.get("reported_at")
    if given is None and is_import:
        given = date_of_report(metadata)
    moment = None if given is None else _sure_moment(given, now.astimezone(INDIA).date())
    return moment if moment and moment < now else None


def _sure_moment(given: Scalar, arrival: date) -> datetime | None:
    moment, month_first = (_credible(reading, arrival) for reading in _readings(given))
    # On 12 December, "12/11/2026" may be an American form's yesterday, and news of an outbreak.
    if moment and month_first and moment.date() < arrival - _RECENT <= month_first.date():
        return None
    return moment


def as_iso_date(given: Scalar) -> Scalar:
    """Read day first. What is no date stays as it is."""
    readings = _readings(given)
    return readings.day_first or readings.month_first or given


def _readings(given: Scalar) -> DateReadings:
    if not isinstance(given, str) or (given.isdecimal() and len(given) <= len("20261214")):
        return DateReadings(date_of_number(int(given)), None)
    return read_date(given) or DateReadings(None, None)


def _credible(reading: str | None, arrival: date) -> datetime | None:
    if reading is None or reading < FIRST_DAY.isoformat() or reading[:4] > str(arrival.year):
        return None
    moment = datetime.fromisoformat(reading)
    moment = moment.astimezone(INDIA) if moment.tzinfo else moment.replace(tzinfo=INDIA)
    return moment if moment.date() <= arrival else None


def month_span(month: str) -> tuple[datetime, datetime]:
    """When a month such as "2026-12" begins in India, and when the next one does."""
    start = datetime.fromisoformat(f"{month}-01").replace(tzinfo=INDIA)
    return start, (start + timedelta(days=31)).replace(day=1)


def last_whole_month(now: datetime) -> str:
    return f"{now.astimezone(INDIA).replace(day=1) - timedelta(days=1):%Y-%m}"


def is_long_past(day: date, now: datetime) -> bool:
    return now.astimezone(INDIA).date() - day >= _RECENT


def is_long_before(moment: datetime | None, now: datetime) -> bool:
    return moment is not None and now - moment >= _RECENT
