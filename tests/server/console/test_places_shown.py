"""Pages and the export show places as they were resolved, and blocks work like districts."""

import csv
import io

import pytest

from tests.support.visitor import Visitor, words_in
from thali.domain.places.school import School
from thali.store import school_loading


@pytest.fixture
def outbreak(rig, listed):
    rig.send("a", metadata={"district": "सारण", "UDISE": "10170100101", "meal/children_ill": 7})
    rig.send("b", metadata={"school_id": "10170200102", "Children ill": 3})
    rig.work()


def incident_path(officer):
    [incident] = officer.api("/incidents").json()["incidents"]
    return f"/incidents/{incident['id']}"


def test_a_block_filters_the_queue_the_incidents_and_the_export_in_any_script(visitor, outbreak):
    officer = visitor(district="Saran")
    assert officer.queue("block=मशरख") == {"critical": ["a"]}
    page = words_in(officer.get("/?block=मशरख").text)
    assert "Queue Mashrakh, Saran" in page and "PS RAMPUR Mashrakh Saran" in page
    assert "from kitchen K-12" in officer.get("/incidents?block=मशरख").text
    assert "No incidents." in officer.get("/incidents?block=Taraiya").text
    assert len(officer.get("/export.csv?block=मशरख").text.splitlines()) == 2


def test_a_blocks_key_sees_its_own_part_of_an_outbreak(rig, outbreak):
    officer = Visitor(rig).sign_in("review", "Bihar", "Saran", "Mashrakh")
    assert officer.queue() == {"critical": ["a"]}
    page = words_in(officer.get(incident_path(officer)).text)
    assert "1 more complaint is outside your area." in page
    assert "MS GANDAMAN DHARMASATI" in page and "RAMPUR KHURD" not in page


def test_the_export_has_the_resolved_place_and_no_formula(rig, visitor, outbreak):
    rig.send("c", metadata={"district": "Bilaspur", "school_name": "=1+1"})
    exported = visitor().get("/export.csv").content.decode("utf-8-sig")
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(exported))}
    names = ("district", "block", "school_name", "kitchen_id", "children_ill", "unplaced")
    assert [rows["a"][name] for name in names] == [
        "Saran",
        "Mashrakh",
        "PS RAMPUR",
        "K-12",
        "7",
        "",
    ]
    assert [rows["c"][name] for name in names] == ["", "", "'=1+1", "", "", "ambiguous"]
    assert rows["c"]["place_as_sent"] == "'=1+1, Bilaspur"


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_an_outbreak_names_all_2000_schools_but_not_with_every_refresh(rig, visitor, outbreak):
    place = ("Amnour", "Saran", "Bihar", "K-12")
    more = [School(f"101709{n:05}", f"PS TOLA {n}", "TOLA", *place) for n in range(1999)]
    with rig.store.write() as connection:
        school_loading.save(connection, more)
    officer = visitor(district="Saran")
    path = incident_path(officer)
    others = words_in(officer.get(path).text, "others")
    assert "Other schools on this kitchen (2,000)" in others and others.count("PS TOLA") == 1999
    refreshed = officer.get(path, headers={"Thali-Script": "1"}).text
    assert "RAMPUR KHURD" in refreshed and "PS TOLA" not in refreshed


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_an_incident_at_a_school_with_no_code_has_its_name(rig, visitor):
    school = {"district": "Gaya", "school_name": "PS Bela", "village": "Bela"}
    rig.send("a", metadata=school | {"days_without_meal": 4})
    rig.work()
    officer = visitor()
    page = officer.get(incident_path(officer)).text
    assert "4 days without a meal at school PS Bela" in page and 'href="/?q=PS+Bela&amp;' in page
