import pytest

from tests.support.scripted import script


@pytest.mark.parametrize(
    ("reports", "flagged"),
    [
        pytest.param([(2, 3)], [3], id="three running, in one report"),
        pytest.param([(2, "about 4")], [4], id="in words"),
        pytest.param([(0, 1), (1, 1), (2, 1)], [3], id="three running, a report a day"),
        pytest.param([(4, 1), (5, 1), (7, 1)], [3], id="a Sunday breaks no run"),
        pytest.param([(29, 2), (30, 1)], [3], id="a run crosses into the next month"),
        pytest.param([(29, 3), (31, 5), (32, 6)], [6], id="one spell in two months"),
        pytest.param([(1, 2), (1, 2), (1, 2), (0, 1)], [], id="the same two days, often told"),
        pytest.param([(1, 2), (2, 2)], [], id="the same two days, told again next morning"),
        pytest.param([(5, 2), (6, 2)], [], id="the same two days, told again on Sunday"),
        pytest.param([(1, 2), (2, 2), (3, 2)], [4], id="two days, and two more"),
        pytest.param([(1, 2), (9, 2), (20, 1)], [5], id="five in a month"),
        pytest.param([(1, 2), (9, 2)], [], id="four in a month"),
        pytest.param([(1, 2), (9, 2), (35, 1)], [], id="five in two months"),
        pytest.param([(2, 3), (40, 4)], [4, 3], id="two spells in two months"),
    ],
)
def test_a_school_is_flagged_once_at_the_threshold_of_the_rules(report, listed, reports, flagged):
    for n, (day, days) in enumerate(reports):
        report(str(n), "high", day, school_id="1", days_without_meal=days)
    found = [(each["kind"], each["days_without_meal"]) for each in listed()]
    assert found == [("no_meals", days) for days in flagged]


def test_a_spell_without_meals_is_not_also_an_outbreak(rig, report, listed):
    script(rig)
    place = {"school_id": "1", "kitchen_id": "K"}
    for n, text in enumerate(("no_meals", "no_meals: khana nahi bana", "no_meals 2: still none")):
        rig.send(str(n), text=text, metadata=place | {"meal_date": f"2026-06-0{2 + n}"})
    rig.work()
    for school in "123":
        report(f"at {school}", day=3, school_id=school, kitchen_id="K", days_without_meal=4)
    assert [each["kind"] for each in listed()] == ["no_meals"] * 3


@pytest.mark.parametrize(("level", "text"), [("critical", None), ("high", "they were vomiting")])
def test_missed_meals_hide_no_illness(report, listed, level, text):
    for school in "123":
        report(school, level, text=text, school_id=school, kitchen_id="K", days_without_meal=2)
    assert [(each["kind"], each["reports"]) for each in listed()] == [("outbreak", 3)]


def test_missed_meals_do_not_explain_away_bad_food(report, listed):
    for n, text in enumerate(("worms in the rice", "dal me keede the", "The milk was sour")):
        report(str(n), text=text, school_id="1")
    report("hungry", school_id="1", days_without_meal=2)
    assert [each["kind"] for each in listed()] == ["outbreak"]


def test_closing_a_spell_without_meals_closes_no_poisoning(rig, report, listed, officer):
    report("hungry", day=3, school_id="1", days_without_meal=4)
    report("ill", "critical", day=20, school_id="1", days_without_meal=1)
    for school in "123":
        report(school, day=12, text="worms", school_id=school, kitchen_id="K", days_without_meal=1)
    [spell] = (each for each in listed() if each["kind"] == "no_meals")
    closing = {"action": "close", "seen": spell["version"], "note": "rice delivered"}
    assert officer.api(f"/incidents/{spell['id']}/actions", closing).json()["progress"] == "closed"
    assert [rig.case(name).progress for name in ("hungry", "ill", "1")] == ["closed", "new", "new"]


def test_a_school_that_stopped_serving_still_counts_for_its_kitchens_outbreak(report, listed):
    for school in "123":
        report(school, text="worms in the rice", school_id=school, kitchen_id="K")
    report("stopped", day=2, school_id="1", days_without_meal=3)
    assert sorted((each["kind"], each["reports"]) for each in listed()) == [
        ("no_meals", 1),
        ("outbreak", 4),
    ]


def test_a_spell_keeps_its_id_through_edits_and_labels(rig, report, listed):
    report("c", day=3, school_id="1", days_without_meal=3)
    [first] = listed()
    rig.edit("c", metadata={"days_without_meal": 4, "district": "Gaya", "meal_date": "2026-06-05"})
    assert [(each["id"], each["days_without_meal"]) for each in listed()] == [(first["id"], 4)]
    rig.label("c", "low")
    assert listed() == []
    rig.label("c", "high")
    assert [(each["id"], each["progress"]) for each in listed()] == [(first["id"], "new")]


def test_missed_meals_told_in_words_raise_an_incident(rig, listed):
    rig.send("a", text="chaar din se bachon ko khana nahi mila", metadata={"school_id": "1"})
    rig.work()
    assert [(each["kind"], each["days_without_meal"]) for each in listed()] == [("no_meals", 4)]
