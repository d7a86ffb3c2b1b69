from datetime import UTC, date, datetime

import pytest

from thali.domain.days import meal_day
from thali.domain.facts import read_count

CLEAR = {
    0: ("0 of 45", "0/45", "none of 45", "0 out of 45 children", "45 me se 0", "Nil.", "कोई नहीं"),
    3: ("3 of 45", "३/४५", "45 बच्चों में से 3", "out of 45, 3", "about 3", "2-3", "2 to 3", 3),
    45: ("all 45", "45 of 45", "45 children"),
    1200: ("1,200",),
}


@pytest.mark.parametrize(("value", "count"), [(v, n) for n in CLEAR for v in CLEAR[n]])
def test_a_count_is_read_as_it_was_meant(value, count):
    assert read_count("children_ill", value) == (count, False)


@pytest.mark.parametrize(
    ("value", "least"),
    [
        ("most of 45", 1),
        *((value, 1) for value in ("10 boys and 12 girls", "0 deaths, 40 in hospital", "20%")),
        *((value, 1) for value in ("45 ate, none ill", "nobody among 45", "class 5", "31/12")),
        ("0 but many have stomach pain", 0),
        ("the whole of class five", None),
        (-1, None),
    ],
)
def test_an_unclear_count_is_flagged_and_its_number_is_not_guessed(value, least):
    assert read_count("children_ill", value) == (least, True)


@pytest.mark.parametrize(
    ("value", "days"),
    [
        *[("no meal for 3 days", 3), ("1 week", 6), ("2 हफ्ते", 12), ("2 of 6", 2), ("48 hours", 2)],
        *[("2 days this week", 2), ("is hafte 2 din", 2), ("1 day this month", 1)],
    ],
)
def test_days_without_a_meal_are_read_with_their_unit(value, days):
    assert read_count("days_without_meal", value) == (days, False)


@pytest.mark.parametrize(("value", "least"), [("since 31/12", 1), ("since the 28th", 2)])
def test_a_date_is_not_taken_for_a_count_of_days(value, least):
    assert read_count("days_without_meal", value) == (least, True)


ARRIVAL = datetime(2026, 12, 15, 20, tzinfo=UTC)  # the 16th in India


@pytest.mark.parametrize(
    "given",
    [
        *("2026-12-14", "14/12/2026", "14-12-26", "14.12.2026 13:05", "१४/१२/२०२६", "14 Dec 2026"),
        *("December 14, 2026", "2026-12-13T19:00:00Z", 20261214, "20261214", 46370),
    ],
)
def test_a_date_is_read_as_people_write_it(given):
    assert meal_day({"meal_date": given}, ARRIVAL) == (date(2026, 12, 14), False)


def test_the_day_comes_first_unless_the_other_way_round_it_is_news():
    assert meal_day({"meal_date": "03/06/2026"}, ARRIVAL) == (date(2026, 6, 3), False)
    assert meal_day({"meal_date": "12/11/2026"}, ARRIVAL) == (date(2026, 12, 16), True)


@pytest.mark.parametrize(
    "given",
    [
        "yesterday",
        "12/14/2026",
        "31/02/2026",
        "2026-12-17",
        "0001-01-01",
        "9999-12-31",
        True,
        1e300,
    ],
)
def test_a_date_that_cannot_be_right_is_flagged_and_counts_on_arrival(given):
    assert meal_day({"meal_date": given}, ARRIVAL) == (date(2026, 12, 16), True)
