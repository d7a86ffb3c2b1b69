"""Outbreaks by resolved places, by the school list, and by schools' names."""

from dataclasses import replace

import pytest
from sqlalchemy import event

from tests.support.visitor import Visitor
from thali.domain.places.school import School
from thali.pipeline import placing

STORY = "Many children of our school vomited after eating the khichdi today"
GAYA, SARAN = ({"state": "Bihar", "district": name} for name in ("Gaya", "Saran"))
ONE = School("10170100101", "PS Gandaman", "Gandaman", "Mashrakh", "Saran", "Bihar", "K-12")
TWO = School("10170100202", "MS Dumri", "Dumri", "Mashrakh", "Saran", "Bihar", "K-12")
THREE = School("10170200303", "PS Sonauli", "Sonauli", "Amnour", "Saran", "Bihar", "k12")


def members(incidents):
    return sorted(sorted(incident["complaint_ids"]) for incident in incidents)


def names(incident):
    return [(school["name"], school["reported"]) for school in incident["schools"]]


def test_odisha_and_orissa_make_one_outbreak(report, listed):
    report("a", "critical", state="Orissa", district="Jajapur", school_id="1", kitchen_id="K-9")
    report("b", "critical", state="Odisha", district="Jajpur", school_id="2", kitchen_id="K-9")
    [found] = listed(state="OD")
    assert (found["state"], len(found["districts"]), found["reports"]) == ("Odisha", 1, 2)


def test_fields_count_under_any_of_their_names(report, listed):
    for ill in (2, 40):
        report(f"{ill}", "critical", text=STORY, **{"UDISE code": ONE.id, "Children ill": ill})
    report("hungry", "medium", **{"UDISE code": TWO.id, "meal/days_without_meal": 4})
    for name, place, north in (("a", GAYA, 25.2), ("b", SARAN, 25.3)):
        report(name, "critical", Kitchen="1", Lat=north, Long=85.0, **place)
    assert members(listed()) == [["2", "40"], ["a", "b"], ["hungry"]]


@pytest.mark.parametrize("list_comes_later", [False, True])
def test_the_school_list_ties_two_schools_and_names_the_kitchens_others(
    rig, report, listed, list_comes_later
):
    far = School("24180100101", "Dahod PS", district="Dahod", state="Gujarat", kitchen_id="K-12")
    if not list_comes_later:
        rig.load_schools(ONE, TWO, THREE, far)
    report("learnt", "low", school_id="4", school_name="PS Nawada", kitchen_id="K-12", **SARAN)
    report("a", "critical", school_id=ONE.id)
    report("b", "critical", school_id=TWO.id, kitchen_id="pata nahi")
    if list_comes_later:
        assert listed() == []
        rig.load_schools(ONE, TWO, THREE, far)
        placing.place_again(rig.store)
    [found] = listed()
    assert (found["kitchen_id"], found["school_ids"]) == ("K-12", [ONE.id, TWO.id, THREE.id, "4"])
    reporting = [("PS Gandaman", True), ("MS Dumri", True)]
    assert names(found) == [*reporting, ("PS Sonauli", False), ("PS Nawada", False)]
    in_block = Visitor(rig).sign_in("read", "Bihar", "Saran", "Mashrakh")
    assert names(listed(in_block)[0]) == reporting


def test_kitchen_1_lists_no_school_of_another_district(rig, report, listed):
    in_gaya = School("10350100101", "PS Atri", **GAYA)
    rig.load_schools(*(replace(each, kitchen_id="1") for each in (ONE, TWO, in_gaya)))
    report("a", "critical", school_id=ONE.id)
    report("nowhere", "critical", kitchen_id="1")
    assert [each["school_ids"] for each in listed()] == [[ONE.id, TWO.id]]


def test_a_list_of_incidents_takes_no_more_queries_as_it_grows(rig, report, listed):
    def queries(*kitchens):
        for kitchen in kitchens:
            for name in "ab":
                report(kitchen + name, "critical", school_id=kitchen + name, kitchen_id=kitchen)
        listed()
        statements.clear()
        listed()
        return sum("incident" in each or "school" in each for each in statements)

    statements = []
    with rig.store.read() as connection:
        event.listen(connection.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    assert queries("A") == queries("B", "C", "D") > 0


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("named_on", "joins"), [(-10, "new"), (1, "new"), (-400, "listed")])
def test_a_recent_complaints_kitchen_outranks_the_lists(
    rig, report, listed, order, named_on, joins
):
    rig.load_schools(ONE, TWO)
    steps = [
        lambda: report("moved", "low", named_on, school_id=ONE.id, kitchen_id="K-99"),
        lambda: report("silent", "low", -1, school_id=ONE.id),
        lambda: report("ill", "critical", school_id=ONE.id),
    ]
    for step in steps[::order]:
        step()
    report("listed", "critical", school_id=TWO.id)
    report("new", "critical", school_id="5", kitchen_id="K-99", **SARAN)
    assert members(listed()) == [["ill", joins]]


def test_a_complaint_that_is_placed_joins_its_outbreak_as_news(rig, report, visitor, listed):
    for name in "ab":
        report(name, "critical", school_id=name, kitchen_id="1", **SARAN)
    report("astray", "critical", kitchen_id="1", **GAYA)
    for name in ("a", "b", "astray"):
        rig.act(name, "close", note="visited")
    rig.place("astray", district="Saran")
    [found] = listed(visitor(**SARAN))
    assert (found["progress"], found["reopened"], found["reports"]) == ("new", True, 3)
    assert listed(visitor(**GAYA)) == []


@pytest.mark.parametrize("placed_first", ["a", "b"])
def test_copies_count_twice_once_they_are_placed_at_two_schools(rig, report, listed, placed_first):
    rig.load_schools(ONE, TWO)
    for name in "ab":
        report(name, "critical", text=STORY, kitchen_id="K-12", **SARAN)
    assert listed() == []
    for name in sorted("ab", key=lambda name: name != placed_first):
        rig.place(name, school_id={"a": ONE.id, "b": TWO.id}[name])
    assert members(listed()) == [["a", "b"]]


@pytest.mark.parametrize(
    "doubtful",
    [
        {"kitchen_id": "7"},
        {"kitchen_id": "7", "state": "Bihar", "district": "Qwxzy"},
        {"kitchen_id": "7", "state": "Qwxzy"},
        {"school_id": ONE.id, "state": "Assam"},
        {"school_id": ONE.id, "state": "Assam", "district": "Dhubri"},
        {"school_id": TWO.id, **GAYA},
        {"school_name": "Gandaman school", "village": "Gandaman"},
    ],
)
def test_an_unplaced_report_joins_its_schools_or_its_kitchens_outbreak(
    rig, report, visitor, listed, doubtful
):
    rig.load_schools(replace(TWO, kitchen_id="7"))
    report("unplaced", "critical", **doubtful)
    named = {"school_name": ONE.name, "village": ONE.village}
    report("placed", "critical", school_id=ONE.id, kitchen_id="7", **named)
    assert rig.complaint("unplaced").unplaced
    assert members(listed()) == [["placed", "unplaced"]]
    assert members(listed(visitor(**SARAN))) == [["placed"]]


def school(name, village=None, block=None, **more):
    given = {"school_name": name, "village": village, "block": block, **more}
    return SARAN | {field: value for field, value in given.items() if value}


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        (school("Primary School", "Dumri"), school("primary school", "Dumri"), True),
        (school("Primary School", "Gandaman"), school("प्राथमिक विद्यालय", "गंडामन"), True),
        (school("P.S. Dumri", block="Amnour"), school("Dumri school", block="अमनौर"), True),
        (school("PS Dumri", block="Amnour"), school("Primary School", "Dumri", "Amnour"), True),
        (school("PS Dumri", "Dumri"), school("PS Dumri", "Dumri", school_id=ONE.id), True),
        (school("Primary School", "Dumri"), school("Primary School", "Sonauli"), False),
        (school("PS", "Dumri", "Amnour"), school("PS", "Sonauli", "Amnour"), False),
        (school("Primary School", block="Amnour"), school("Primary School", block="Amnour"), False),
        (school("PS", "Dumri", "Amnour"), school("PS", "Dumri", "Taraiya"), False),
        (school("PS", "Dumri"), school("PS", "Dumri") | GAYA, False),
        (school("Primary School", "Dumri"), school("High School", "Dumri"), False),
        (school("PS", "Dumri", school_id="1"), school("PS", "Dumri", school_id="2"), False),
    ],
)
def test_reports_with_no_code_meet_by_their_schools_name(report, listed, first, second, is_one):
    report("a", "critical", **first)
    report("b", "critical", **second)
    assert [names(each) for each in listed()] == [[(first["school_name"], True)]] * is_one


def test_a_report_with_no_village_ties_no_two_namesakes(report, listed):
    for name, village in (("a", "Dumri"), ("vague", None), ("b", "Sonauli")):
        report(name, "critical", **school("Saraswati Shishu Mandir", village, "Amnour"))
    assert members(listed()) == [["a", "vague"]]


def test_a_forwarded_copy_counts_once_at_a_school_with_no_code(report, listed):
    for name in "ab":
        report(name, "critical", text=STORY, **school("Primary School", "Dumri"))
    assert listed() == []


def test_a_school_with_no_code_can_go_without_meals(report, listed):
    for name, day in (("a", 1), ("b", 3)):
        report(name, "medium", day, days_without_meal=2, **school("Primary School", "Dumri"))
    [found] = listed()
    assert (found["kind"], found["days_without_meal"], found["school_ids"]) == ("no_meals", 4, [])
    assert found["schools"][0]["village"] == "Dumri"
