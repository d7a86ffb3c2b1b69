from dataclasses import replace
from datetime import date, timedelta

import pytest

from tests.support.rig import MONDAY, OFFICER, jpeg
from tests.support.scripted import naming_nothing, rescore, script, verdict_of, violation
from thali.pipeline import amend
from thali_schema.words import Modality

YESTERDAY = date.today() - timedelta(days=1)


@pytest.fixture
def tell(rig, scripted_days):
    """Files a text for the scripted model, and has it scored."""
    script(rig)

    def file(complaint_id, text, day=MONDAY, school_id="1", **fields):
        place = {"school_id": school_id, "kitchen_id": "K", "meal_date": str(day)}
        rig.send(complaint_id, text=text, metadata=place | fields)
        rig.work()

    return file


@pytest.fixture
def missed(listed):
    return lambda: [each["days_without_meal"] for each in listed() if each["kind"] == "no_meals"]


@pytest.fixture
def outbreaks(listed):
    return lambda: [each["reports"] for each in listed() if each["kind"] == "outbreak"]


def test_days_in_words_follow_edits_labels_and_erasure(rig, tell, missed):
    tell("a", "no_meals 3")
    assert missed() == [3]
    for text, days in (("no_meals 2", []), ("no_meals 9999999", [365]), ("no_meals 6", [6])):
        rig.edit("a", text=text)
        rig.work()
        assert missed() == days
    for level, days in (("medium", []), ("high", [6])):
        rig.label("a", level)
        assert missed() == days
    amend.erase(rig.store, OFFICER, "a")
    assert missed() == []


def test_without_a_count_a_report_stands_for_its_own_day(tell, missed):
    for n in (0, 2):
        tell(str(n), "no_meals", MONDAY + timedelta(n))
    assert missed() == []
    tell("1", "no_meals", MONDAY + timedelta(1))
    assert missed() == [3]


def test_of_a_field_and_the_text_the_longer_counts(tell, missed):
    tell("a", "no_meals 4", days_without_meal=1)
    tell("b", "no_meals 2", school_id="2", days_without_meal=5)
    assert sorted(missed()) == [4, 5]


def test_a_corrected_field_counts_before_the_model_has_read_it(rig, tell, missed):
    of_the_field = violation("no_meals", modality=Modality.METADATA, days=4)
    script(rig, lambda text: replace(verdict_of("high"), violations=[of_the_field]))
    tell("a", "see the form", days_without_meal=4)
    rig.edit("a", metadata={"days_without_meal": 3})
    assert missed() == [3]


def test_a_provisional_result_takes_no_days_back(rig, tell, missed):
    tell("a", "no_meals 4")
    rig.edit("a", text="no_meals 5")
    rig.label("a", "high")
    rig.let_time_pass()
    rig.work("fusion")
    assert (rig.result("a").status, rig.result("a").violations) == ("provisional", [])
    assert missed() == [4]


def test_closing_a_spell_leaves_other_grave_violations_open(rig, tell, listed, officer):
    tell("hungry", "no_meals 4\nunpaid_staff")
    tell("robbed", "no_meals 3\ntheft")
    [spell] = listed()
    officer.api(f"/incidents/{spell['id']}/actions", {"action": "close", "seen": spell["version"]})
    assert [rig.case(name).progress for name in ("hungry", "robbed")] == ["closed", "new"]


def test_a_new_model_raises_incidents_for_the_last_week_only(rig, tell, missed):
    script(rig, naming_nothing)
    tell("old", "no_meals 4")
    tell("recent", "no_meals 3", YESTERDAY, "2")
    assert missed() == []
    rescore(rig, "second")
    assert rig.result("old").violations[0].days == 4
    rig.label("old", "high")
    assert missed() == [3]
    rescore(rig, "third", lambda text: verdict_of("theft"))
    assert missed() == []


def test_a_new_model_that_finds_an_old_complaint_graver_raises_its_incident(rig, tell, missed):
    script(rig, lambda text: verdict_of("low"))
    tell("old", "no_meals 4")
    rescore(rig, "second")
    assert missed() == [4]


def test_a_model_that_names_nothing_leaves_old_incidents_as_they_were(rig, tell, listed):
    for school in "123":
        tell(school, "no_meals 4" if school == "1" else "theft", school_id=school)
    [before] = listed()
    rescore(rig, "trained", naming_nothing)
    assert listed() == [before]


@pytest.mark.parametrize("text", ["theft", "discrimination", "danger\nunpaid_staff", "no_meals"])
def test_what_is_not_about_the_food_makes_no_outbreak(tell, outbreaks, text):
    for school in "123":
        tell(school, text, school_id=school)
    assert outbreaks() == []


def test_theft_is_no_part_of_an_outbreak_but_a_stopped_kitchen_is(rig, tell, listed, outbreaks):
    for school, text in enumerate(("spoiled", "theft", "contamination")):
        tell(text, text, school_id=str(school))
    assert outbreaks() == []
    tell("stopped", "no_meals", school_id="4")
    assert listed()[0]["complaint_ids"] == ["spoiled", "contamination", "stopped"]
    rig.edit("theft", text="theft\nspoiled")
    rig.work()
    assert outbreaks() == [4]


@pytest.mark.parametrize(
    ("text", "fields", "label"),
    [
        pytest.param("no_meals\nspoiled", {}, None, id="bad food as well"),
        pytest.param("high: khana nahi", {"days_without_meal": 2}, None, id="nothing is named"),
        pytest.param("theft\ncritical", {}, None, id="graver than what is named"),
        pytest.param("theft\ndoubt", {}, None, id="the model is in doubt"),
        pytest.param("theft: they were vomiting", {}, None, id="an urgent word"),
        pytest.param("theft", {"remark": "two are in hospital"}, None, id="an urgent field"),
        pytest.param("theft", {"children_ill": 4}, None, id="children are ill"),
        pytest.param("unpaid_staff", {}, "high", id="an officer finds it grave"),
        pytest.param("theft", {}, "critical", id="an officer finds it critical"),
    ],
)
def test_no_violation_explains_a_poisoning_away(rig, tell, outbreaks, text, fields, label):
    for school in "123":
        tell(school, text, school_id=school, **fields)
        if label:
            rig.label(school, label)
    assert outbreaks() == [3]


def test_a_fields_violation_does_not_explain_a_grave_text(rig, tell, outbreaks):
    of_the_field = violation("no_meals", modality=Modality.METADATA, days=2)
    influence = {Modality.TEXT: 0.4, Modality.METADATA: 0.6}
    both = replace(verdict_of("high"), violations=[of_the_field], influence=influence)
    script(rig, lambda text: both)
    for school in "123":
        tell(school, "worms in the rice", school_id=school, days_without_meal=2)
    assert outbreaks() == [3]


def test_a_photo_that_was_not_read_may_show_the_food(rig, tell, outbreaks):
    for school in "123":
        tell(school, "theft", school_id=school)
    for school, colour in zip("123", ("red", "green", "blue"), strict=True):
        rig.send(school, photos=[jpeg(colour)[:200]])
    rig.let_time_pass()
    rig.work("fusion")
    assert outbreaks() == [3]


def test_a_flood_of_other_reports_hides_no_outbreak(rig, tell, outbreaks):
    tell("first", "spoiled: the milk")
    for n in range(25):
        place = {"school_id": "1", "kitchen_id": "K", "meal_date": str(MONDAY)}
        rig.send(str(n), text=f"theft: {n} sacks", metadata=place)
    rig.work()
    for school in "23":
        tell(f"at {school}", "spoiled", school_id=school)
    assert outbreaks() == [3]
