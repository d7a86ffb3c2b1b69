"""A block's key sees and handles only its block's share, and a district's key covers its blocks."""

import re

import pytest

from tests.support.rig import MONDAY
from tests.support.visitor import Visitor
from thali.domain.places.school import School
from thali.pipeline import placing
from thali.store.scope import EVERYWHERE, Scope
from thali.triage import daily_counts, months, officer_queue, views, waiting
from thali.triage.officer_queue import CLOSED, OPEN, Reading, Selection
from thali_schema.complaints import ComplaintFilter

SARAN = Scope("Bihar", "Saran")
MASHRAKH, AMNOUR = (Scope("Bihar", "Saran", name) for name in ("Mashrakh", "Amnour"))
SCHOOL = School("10170100101", "PS Dharmasati", "Gandaman", "Mashrakh", "Saran", "Bihar")


@pytest.fixture
def send(rig):
    def send(name, scope=SARAN, level="critical", **fields):
        place = dict(zip(("state", "district", "block"), scope.names, strict=True))
        fields = {"meal_date": str(MONDAY), "kitchen_id": "K-1", **place, **fields}
        rig.send(name, metadata={key: value for key, value in fields.items() if value})
        if level:
            rig.label(name, level)

    return send


@pytest.fixture
def officers(rig):
    return [Visitor(rig).sign_in("review", *each.names) for each in (MASHRAKH, AMNOUR, SARAN)]


def incidents(officer, **query):
    return officer.api("/incidents", **query).raise_for_status().json()["incidents"]


def act(officer, action, incident=None, **more):
    incident = incident or incidents(officer)[0]
    body = {"action": action, "seen": incident["version"], **more}
    return officer.api(f"/incidents/{incident['id']}/actions", body)


def trail(officer):
    found = officer.api(f"/incidents/{incidents(officer)[0]['id']}/actions").json()["actions"]
    return [entry["note"] or entry["action"] for entry in found]


def progress(officers):
    return [[each["progress"] for each in incidents(officer)] for officer in officers]


def figures(rig, scope, month=MONDAY):
    with rig.store.read() as connection:
        return months.figures(connection, scope, month, waiting.uncounted(connection, scope))


def queue(rig, scope=EVERYWHERE, search=None, **filters):
    shelves = [*OPEN, CLOSED]
    selection = Selection(scope, shelves, ComplaintFilter(**filters), search=search)
    with rig.store.read() as connection:
        read = (officer_queue.read(connection, selection, Reading(each, 9)) for each in shelves)
        found = views.by_key(connection, [key for keys in read for key in keys], scope)
    return sorted(each.id for each in found.values())


def test_each_block_handles_its_share_of_an_outbreak(rig, send, officers):
    mashrakh, amnour, saran = officers
    send("m", MASHRAKH, school_id="111", school_name="PS Gandaman")
    send("a", AMNOUR, school_id="222", school_name="MS Dumri")
    send("no block", school_id="333")
    [hers], [whole] = incidents(mashrakh), incidents(saran)
    assert (hers["complaint_ids"], hers["complaints_elsewhere"]) == (["m"], 2)
    assert (hers["blocks"], whole["blocks"]) == (["Mashrakh"], ["Mashrakh", "Amnour"])
    assert not re.search(r"Amnour|Dumri|'222'|'333'", str(hers))
    stranger = Visitor(rig).sign_in("review", "Bihar", "Saran", "Taraiya")
    assert incidents(stranger) == incidents(mashrakh, block="Amnour") == []
    assert act(stranger, "note", hers, note="x").status_code == 404

    act(saran, "note", note="from the district")
    act(amnour, "close", note="Ravi is home")
    assert progress(officers) == [["new"], ["closed"], ["new"]]
    assert [rig.case(name).progress for name in ("m", "a", "no block")] == ["new", "closed", "new"]
    assert trail(mashrakh) == ["from the district"]
    assert trail(amnour) == trail(saran) == ["from the district", "Ravi is home"]

    act(saran, "close", note="sealed")
    assert progress(officers) == [["closed"]] * 3
    send("more", AMNOUR)
    assert progress(officers) == [["new"]] * 3
    assert trail(saran)[-2:] == ["sealed", "return"]


def test_incidents_are_filtered_by_any_spelling_and_shown_in_the_right_one(rig, send, officers):
    rig.load_schools(SCHOOL)
    for name in "ab":
        send(name, EVERYWHERE, state="BR", district="छपरा", block="masrakh")
    [found] = incidents(officers[2], district="Chhapra", block="मशरख")
    assert (found["state"], found["districts"], found["blocks"]) == (
        "Bihar",
        ["Saran"],
        ["Mashrakh"],
    )
    assert incidents(officers[2], block="Amnour") == []


@pytest.mark.parametrize("block_has_reported", [False, True])
def test_learning_its_blocks_undoes_nothing_that_a_district_did(
    rig, send, officers, block_has_reported
):
    send("a", school_id=SCHOOL.id)
    send("b", MASHRAKH if block_has_reported else SARAN)
    act(officers[2], "acknowledge")
    rig.load_schools(SCHOOL)
    assert placing.place_again(rig.store) == 1
    assert progress(officers) == [["acknowledged"], [], ["acknowledged"]]
    assert "a" in incidents(officers[0])[0]["complaint_ids"]


def test_a_complaint_that_moves_to_another_block_is_news_only_there(rig, send, officers):
    for name, block in (("m", MASHRAKH), ("moved", MASHRAKH), ("a", AMNOUR)):
        send(name, block)
    seen = act(officers[2], "acknowledge").json()
    rig.place("moved", district="Saran", block="Amnour")
    assert progress(officers) == [["acknowledged"], ["new"], ["new"]]
    assert act(officers[1], "close", seen, note="all well").status_code == 409


def test_a_page_is_stale_even_if_one_complaint_left_as_another_came(rig, send, officers):
    other = School("10170200101", block="Amnour", district="Saran", state="Bihar")
    send("leaves", AMNOUR, school_id=SCHOOL.id)
    send("comes", MASHRAKH, school_id=other.id)
    [seen] = incidents(officers[1])
    rig.load_schools(SCHOOL, other)
    assert placing.place_again(rig.store) == 2
    assert act(officers[1], "close", seen, note="all well").status_code == 409


def test_a_state_ranks_its_districts_and_a_district_its_blocks(rig, send):
    for n, scope in enumerate([MASHRAKH, AMNOUR, AMNOUR, AMNOUR, SARAN, SARAN]):
        send(str(n), scope, "high")
    send("mild", Scope("Bihar", "Saran", "Taraiya"), "low")
    send("far", EVERYWHERE, state="jammu & kashmir", district="JAMMU")

    def ranking(scope):
        found = figures(rig, scope)
        return found.tier, [(*names, sum(n.values())) for names, n in found.places.items()]

    assert ranking(EVERYWHERE) == (
        "district",
        [("Bihar", "Saran", None, 7), ("Jammu and Kashmir", "Jammu", None, 1)],
    )
    blocks = [("Amnour", 3), (None, 2), ("Mashrakh", 1)]
    assert ranking(SARAN) == ("block", [("Bihar", "Saran", *each) for each in blocks])
    assert (ranking(AMNOUR), figures(rig, AMNOUR).totals["high"]) == ((None, []), 3)

    for name in "45":
        rig.place(name, district="Saran", block="Mashrakh")
    rig.place("1", district="Gaya")
    assert [each[2:] for each in ranking(SARAN)[1]] == [("Mashrakh", 3), ("Amnour", 2)]
    with rig.store.read() as connection:
        assert daily_counts.first_and_last(connection, AMNOUR) == [MONDAY] * 2


def test_a_complaint_that_waits_counts_in_its_own_block(rig, send):
    send("waits", AMNOUR, None)
    with rig.store.read() as connection:
        [arrivals] = waiting.uncounted(connection, EVERYWHERE)
    month = arrivals.day.replace(day=1)
    found = [figures(rig, each, month).totals["unscored"] for each in (AMNOUR, MASHRAKH, SARAN)]
    assert found == [1, 0, 1]


def test_the_queue_is_filtered_by_block_and_by_what_is_unplaced(rig, send):
    for name, scope in (("m", MASHRAKH), ("a", AMNOUR), ("lost", EVERYWHERE), ("done", EVERYWHERE)):
        send(name, scope)
    rig.act("done", "close", note="seen")
    assert queue(rig, MASHRAKH) == queue(rig, SARAN, block="mashrakh") == ["m"]
    assert queue(rig, unplaced=True) == ["done", "lost"]
    assert queue(rig, unplaced=False) == ["a", "m"]


def test_search_finds_a_schools_name_village_and_block(rig, send):
    send("coded", school_id=SCHOOL.id)
    send("named", AMNOUR, **{"Name of the school": "मध्य विद्यालय डुमरी", "Village": "Sonauli"})
    assert queue(rig, search="gandaman") == []
    rig.load_schools(SCHOOL)
    placing.place_again(rig.store)
    for words in ("dharmasati", "Gandaman mashr"):
        assert queue(rig, search=words) == queue(rig, MASHRAKH, words) == ["coded"]
        assert queue(rig, AMNOUR, words) == []
    for words in ("डुमरी", "sonauli", "amnour"):
        assert queue(rig, search=words) == ["named"]
