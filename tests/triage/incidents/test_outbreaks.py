import io
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.support.commands import ROOT
from tests.support.rig import OFFICER
from thali.pipeline import amend

STORY = "Many children of our school vomited after eating the khichdi today"
GAYA, SARAN = ({"state": "Bihar", "district": name} for name in ("Gaya", "Saran"))
VILLAGES = ("Gandaman", "Dumri", "Bahuara", "Sonauli", "Kawalpura", "Nawada")
PHOTO = (ROOT / "docs" / "examples" / "photos" / "meal.jpg").read_bytes()


def members(incidents):
    return sorted(sorted(incident["complaint_ids"]) for incident in incidents)


def test_an_outbreak_names_the_other_schools_of_its_kitchen(rig, report, listed):
    report("praise", "low", -90, school_id="4", kitchen_id="k-1", **GAYA)
    report("earlier", "low", -90, school_id="3", kitchen_id="K-1", **GAYA)
    report("long ago", "high", -9, school_id="1", kitchen_id="K-1", **GAYA)
    report("namesake", "high", school_id="9", kitchen_id="K-1", state="Assam")
    report("a", school_id="1", kitchen_id="K-1", **GAYA)
    report("b", "critical", 1, school_id="2", kitchen_id="K-1", **GAYA)
    assert listed() == []

    report("c", day=3, school_id="3", **GAYA)  # its kitchen is known from "earlier"
    [incident] = listed()
    assert incident == {
        "id": incident["id"],
        "version": incident["version"],
        "progress": "new",
        "reopened": False,
        "owner": None,
        "closed_at": None,
        "outcome": None,
        "kind": "outbreak",
        "severity": "critical",
        "kitchen_id": "K-1",
        "school_ids": ["1", "2", "3", "4"],
        "reporting_school_ids": ["1", "2", "3"],
        "schools": incident["schools"],
        "complaint_ids": ["a", "b", "c"],
        "reports": 3,
        "complaints_elsewhere": 0,
        "open_complaints": 3,
        "days_without_meal": None,
        "state": "Bihar",
        "districts": ["Gaya"],
        "blocks": [],
        "first_day": "2026-06-01",
        "last_day": "2026-06-04",
    }
    assert listed(district="Agra") == []
    rig.label("a", "medium")
    assert listed() == []
    rig.label("a", "high")
    assert [each["id"] for each in listed()] == [incident["id"]]


def test_three_schools_that_use_the_same_words_are_three_reports(rig, listed):
    for school in "123":
        fields = {"school_id": school, "kitchen_id": "K"}
        rig.send(school, text="Children fell ill after the meal", metadata=fields)
    rig.work()
    assert [(each["severity"], each["reports"]) for each in listed()] == [("critical", 3)]


@pytest.mark.parametrize(
    ("second", "is_copy"),
    [
        (f"{STORY} pls", True),
        (f"Fwd: {STORY.upper()}!! 🙏 please help sir", True),
        (f"[14/12/26, 10:31] Ramesh: {STORY}", True),
        (f"[04/01/27, 1:15 pm] Ramesh Kumar: {STORY} कृपया मदद करें", True),
        (f"Forwarded many times: {STORY}. Pls take action", True),
        (f"FW from Ramesh {STORY}", True),
        (STORY.replace("vomited", "vomitted"), True),
        (STORY.replace("Many", "Many, 40,"), False),
        (f"{STORY} again", False),
        (f"{STORY}. One has died", False),
        (STORY.replace("Many", "30"), False),
        (STORY.replace("khichdi", "eggs"), False),
        ("My daughter vomited after eating the khichdi today", False),
    ],
)
def test_a_forwarded_text_counts_once_and_another_witness_twice(report, listed, second, is_copy):
    report("first", "critical", text=STORY, school_id="1")
    report("second", "critical", text=second, school_id="1")
    assert len(listed()) == (0 if is_copy else 1)


@pytest.mark.parametrize("name", ["school_id", "school_name", "district", "block"])
@pytest.mark.parametrize("comes_later", [False, True])
def test_a_report_with_no_school_unites_no_schools(rig, report, listed, name, comes_later):
    report("nameless", "critical", text=STORY, kitchen_id="K")
    for school in VILLAGES[:3]:
        report(
            school, "critical", text=STORY, kitchen_id="K", **{} if comes_later else {name: school}
        )
    for school in reversed(VILLAGES[:3]):
        rig.send(school, metadata={name: school})
    assert [each["reports"] for each in listed()] == [3]


def test_correcting_a_report_does_not_make_another_of_its_copy(rig, report, listed):
    for name in "ab":
        report(name, "critical", text="12 children vomited after lunch", kitchen_id="K")
    rig.edit("a", text="14 children vomited after lunch")
    assert listed() == []


def test_the_same_words_with_another_count_of_the_ill_are_another_report(report, listed):
    for ill in (2, 40):
        report(f"{ill}", "critical", text=STORY, school_id="1", children_ill=ill)
    assert len(listed()) == 1


def test_a_recompressed_photo_is_a_copy_even_from_another_school(small_rig, visitor):
    def send(name, photo):
        small_rig.send(name, photos=[photo], metadata={"school_id": name, "kitchen_id": "K"})
        small_rig.work()
        small_rig.label(name, "critical")
        return officer.api("/incidents").json()["incidents"]

    def saved(image):
        image.save(file := io.BytesIO(), "JPEG", quality=35)
        return file.getvalue()

    officer, picture = visitor(), Image.open(io.BytesIO(PHOTO))
    send("1", PHOTO)
    assert send("2", saved(picture.reduce(2))) == []
    [incident] = send("3", saved(picture.rotate(90)))
    assert (incident["reports"], incident["complaint_ids"]) == (2, ["1", "2", "3"])


def test_two_schools_own_accounts_count_twice_though_they_share_a_photo(small_rig, visitor):
    for school, text in enumerate((STORY, "My daughter is in hospital since she ate lunch"), 1):
        fields = {"school_id": school, "kitchen_id": "K"}
        small_rig.send(str(school), text=text, photos=[PHOTO], metadata=fields)
    small_rig.work()
    assert len(visitor().api("/incidents").json()["incidents"]) == 1


def test_a_copy_stands_in_for_an_original_that_is_erased(rig, report, listed):
    for name, text in (("first", STORY), ("copy", f"{STORY} pls"), ("other", "My son fainted")):
        report(name, "critical", text=text, school_id="1")
    amend.erase(rig.store, OFFICER, "first")
    assert [(each["reports"], each["complaint_ids"]) for each in listed()] == [
        (2, ["copy", "other"])
    ]


def test_a_kitchen_is_one_however_it_is_spelt(report, listed, officer):
    for n, code in enumerate(("K-12", "K12", "k 12", "Kitchen K-०१२", "K-1-2", "K-120")):
        report(str(n), school_id=n, kitchen_id=code, **GAYA)
    assert members(listed()) == [["0", "1", "2", "3"]]
    assert officer.queue("kitchen=k.12") == {"high": ["0", "1", "2", "3"]}


@pytest.mark.parametrize(
    "code", ["N/A", "self", "Not applicable", "don't know", "पता नहीं", "0", "-"]
)
def test_no_kitchen_ties_no_schools_together(report, listed, code):
    for school in "12":
        report(school, "critical", school_id=school, kitchen_id=code, **GAYA)
    assert listed() == []


@pytest.mark.parametrize(
    ("first", "second", "is_tied"),
    [
        ({}, {}, False),
        ({"kitchen_id": "Kitchen No. 1"}, {"kitchen_id": "kitchen 1"}, False),
        ({"kitchen_id": "Central kitchen 1"}, {"kitchen_id": "Central kitchen 1"}, False),
        ({"latitude": 24.8, "longitude": 85.0}, {"latitude": 25.8, "longitude": 84.7}, False),
        ({"latitude": 25.2, "longitude": 85.0}, {"latitude": 25.3, "longitude": 84.9}, True),
        ({"school_id": "10170100101"}, {"school_id": "10170100101"}, True),
        ({"kitchen_id": "K-12"}, {"kitchen_id": "K12"}, True),
    ],
)
def test_kitchen_1_in_two_districts_is_two_unless_something_ties_them(
    report, listed, first, second, is_tied
):
    report("a", "critical", **{"school_id": "1", "kitchen_id": "1", **GAYA} | first)
    report("b", "critical", **{"school_id": "1", "kitchen_id": "1", **SARAN} | second)
    assert len(listed()) == is_tied


def test_a_report_with_no_place_joins_one_outbreak_and_ties_no_two(report, listed):
    report("a", "critical", school_id="1", kitchen_id="1", **GAYA)
    report("b", "critical", school_id="2", kitchen_id="1", **SARAN)
    report("nowhere", "critical", kitchen_id="1")
    assert members(listed()) == [["a", "nowhere"]]


def test_a_place_that_comes_later_undoes_a_wrong_outbreak(rig, report, listed):
    report("a", "critical", school_id="1", kitchen_id="7", **SARAN)
    report("b", "critical", school_id="2", kitchen_id="7")
    assert len(listed()) == 1
    rig.send("b", metadata=GAYA)
    assert listed() == []


def test_an_incident_falls_apart_without_the_report_that_held_it_together(rig, report, listed):
    for name, day in zip("abcdef", (0, 0, 0, 2, 4, 4), strict=True):
        report(name, "critical", day, school_id=name, kitchen_id="K")
    [whole] = listed()
    rig.edit("d", metadata={"kitchen_id": "another"})
    pieces = {each["id"]: each["complaint_ids"] for each in listed()}
    assert (pieces.pop(whole["id"]), *pieces.values()) == (["a", "b", "c"], ["e", "f"])


def test_one_school_is_one_outbreak_whatever_its_parents_call_the_kitchen(report, listed):
    report("a", "critical", school_id="1", kitchen_id="K-12")
    report("b", "critical", school_id="1", kitchen_id="Annapurna")
    assert members(listed()) == [["a", "b"]]


@pytest.mark.parametrize("order", [1, -1])
def test_an_old_import_moves_no_school_back_to_an_old_kitchen(report, listed, order):
    steps = [
        lambda: report("moved", "low", -10, school_id="1", kitchen_id="new"),
        lambda: report("archive", "low", -400, school_id="1", kitchen_id="old"),
        lambda: report("undated", "low", school_id="1", kitchen_id="old", meal_date="last year"),
        lambda: report("ill", "critical", school_id="1"),
    ]
    for step in steps[::order]:
        step()
    for kitchen, school in (("new", "2"), ("old", "3"), ("old", "4")):
        report(school, "critical", school_id=school, kitchen_id=kitchen)
    found = {each["kitchen_id"]: sorted(each["school_ids"]) for each in listed()}
    assert found == {"new": ["1", "2"], "old": ["3", "4"]}


def test_an_import_without_dates_names_a_kitchen_only_where_nothing_else_does(rig, report, listed):
    report("moved", "low", school_id="1", kitchen_id="new")
    for school, kitchen in (("1", "old"), ("2", "new")):
        rig.send(
            f"row {school}", backfill=True, metadata={"school_id": school, "kitchen_id": kitchen}
        )
        rig.send(school, metadata={"school_id": school, "children_ill": 3})
    rig.work()
    assert members(listed()) == [["1", "2"]]


def test_a_day_first_date_counts_on_its_day_and_a_doubtful_one_is_flagged(rig, listed):
    for name, day in (("a", "14/06/2026"), ("b", "2026-06-15"), ("c", "the 14th")):
        rig.send(name, metadata={"school_id": "1", "children_ill": ord(name), "meal_date": day})
    rig.work()
    assert [(each["first_day"], each["complaint_ids"]) for each in listed()] == [
        ("2026-06-14", ["a", "b"])
    ]
    assert [rig.result(name).needs_review for name in "abc"] == [False, False, True]
    assert "date of the meal is unclear" in rig.result("c").reasons[-1]


def test_a_corrected_day_or_school_takes_a_report_to_its_right_outbreak(rig, report, listed):
    for name, day, school in (("a", 0, "1"), ("b", 0, "1"), ("c", 20, "1"), ("d", 0, "2")):
        report(name, "critical", day, school_id=school)
    rig.edit("b", metadata={"meal_date": "2026-06-20"})
    assert members(listed()) == [["b", "c"]]
    rig.edit("d", metadata={"school_id": "1"})
    assert members(listed()) == [["a", "d"], ["b", "c"]]


@pytest.mark.parametrize("seed", range(3))
def test_incidents_do_not_depend_on_the_order_of_arrival_or_on_batches(rig, listed, seed):
    def fields(n):
        school = dice.randrange(6)
        fact = {"children_ill": n + 1} if n % 3 else {"days_without_meal": dice.randint(1, 3)}
        kitchen = {"kitchen_id": f"K{school % 2}"} if n % 4 else {}
        day = f"2026-0{dice.randint(5, 6)}-{dice.randint(1, 30):02}"
        name = {"school_name": f"PS {VILLAGES[school]}", "block": f"Block {school % 3}"}
        return {
            "meal_date": day,
            **({"school_id": school} if school % 3 else name),
            **fact,
            **kitchen,
        }

    def found(state):
        return sorted(
            (each["kind"], each["reports"], sorted(c.split()[1] for c in each["complaint_ids"]))
            for each in listed(state=state)
        )

    dice = random.Random(seed)
    reports = [(n, fields(n)) for n in range(50)]
    for n, given in reports:
        rig.send(f"together {n}", metadata=given | {"state": "together"})
    for n, given in dice.sample(reports, len(reports)):
        rig.work()
        rig.send(f"apart {n}", metadata=given | {"state": "apart"})
    rig.work()
    assert found("apart") == found("together")
    assert {kind for kind, *_ in found("apart")} == {"outbreak", "no_meals"}


def test_reports_that_are_committed_at_once_see_each_other(rig, listed):
    names = [f"{kitchen}-{school}" for kitchen in range(12) for school in range(2)]
    for name in names:
        rig.send(name, metadata={"school_id": name, "kitchen_id": f"K{name[:-2]}"})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: rig.label(name, "critical"), names))
    assert [each["reports"] for each in listed()] == [2] * 12
