"""When a complaint counts as first reported."""

from datetime import UTC, datetime, timedelta

import pytest

from thali.domain.days import INDIA, first_reported

NOW = datetime(2026, 12, 12, 9, 0, tzinfo=INDIA)


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"Complaint date": "25/11/2026 14:30", "meal_date": "2026-11-20"}, "2026-11-25T14:30"),
        ({"_submission_time": "2026-11-30T20:00:00Z"}, "2026-12-01T01:30"),
        ({"Date": 46340}, "2026-11-14T00:00"),
        ({"meal_date": "20 Nov 2026"}, "2026-11-20T00:00"),
        ({"Timestamp": "12/11/2026"}, None),  # it may be an American form's yesterday
        ({"Timestamp": "soon", "meal_date": "2026-11-20"}, None),
        ({"Timestamp": "1970-01-01"}, None),
        ({"Timestamp": "2026-12-12 23:00"}, None),
    ],
)
def test_an_imported_row_is_dated_by_its_fields_and_a_live_one_is_not(metadata, expected):
    found = first_reported(None, metadata, NOW, is_import=True)
    assert (found and f"{found:%Y-%m-%dT%H:%M}") == expected
    assert first_reported(None, metadata, NOW, is_import=False) is None


def test_the_earliest_date_counts_and_a_future_one_is_the_time_of_arrival(rig):
    past = datetime.now(UTC).replace(microsecond=0) - timedelta(days=40)
    rig.send("a", text="dal was cold")
    rig.send("a", text="dal was cold", reported_at=past)
    rig.send("a", metadata={"class": 5}, reported_at=past + timedelta(days=1))
    rig.send("a", "stranger", text="dal was cold", reported_at=past - timedelta(days=1))
    rig.send("b", text="dal was cold", reported_at=past + timedelta(days=400))
    rig.send("c", text="dal was cold", metadata={"reported_at": "2026-03-04"})
    assert rig.complaint("a").reported_at == past
    assert rig.complaint("b").reported_at == rig.complaint("b").received_at
    assert rig.complaint("c").reported_at == datetime(2026, 3, 4, tzinfo=INDIA)
