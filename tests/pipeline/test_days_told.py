import pytest

from thali.store import complaints
from thali.store.scope import EVERYWHERE


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("No lunch has been served since Monday", 4),
        ("25 मई से स्कूल में खाना नहीं बना है", 10),
        ("The school has stopped serving meals. Since last Monday.", 4),
        ("teen din se khana nahi mila", 3),
        ("Last year meals stopped for 10 days", None),
        ("In 2024 no meals were served for 10 days", None),
    ],
)
def test_missed_meals_are_counted_up_to_the_complaints_own_day(rig, text, days):
    rig.send("a", text=text, metadata={"meal_date": "2026-06-04", "school_id": "10170100101"})
    rig.work()
    assert [each.days for each in rig.result("a").violations if each.category == "no_meals"] == [
        days
    ]
    with rig.store.read() as connection:
        assert complaints.find(connection, "a", EVERYWHERE).missed_days == (days or 1)
