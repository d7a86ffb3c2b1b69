"""An officer finds what is unplaced, reads why, and places it in one step, with no scripts."""

import html
import re

import pytest

from tests.support.forms import hidden_in
from tests.support.visitor import Visitor, words_in

POISONING = "Twenty children are vomiting after lunch"
on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def send(rig, name="c", text=POISONING, **fields):
    rig.send(name, text=text, metadata=fields)
    rig.work()


def buttons(page):
    found = re.findall(r'(?s)name="candidate" value="([^"]*)">(.*?)</button>', page.text)
    return {words_in(label): html.unescape(value) for value, label in found}


def press(officer, page, **fields):
    """Send the form of this very page, with what its boxes hold."""
    boxes = re.findall(r'<input (?:form="handle" )?name="(\w+)" value="([^"]*)"', page.text)
    held = {name: html.unescape(value) for name, value in boxes}
    return officer.post("/complaints/c", data=hidden_in(page) | held | fields)


def test_an_unplaced_poisoning_heads_the_states_queue_and_is_marked_and_counted(rig, visitor):
    send(rig, state="Bihar", district="Xyzabad")
    send(rig, "placed", "cold food", state="Bihar", district="Gaya")
    officer = visitor(state="Bihar")
    assert officer.queue()["critical"] == ["c"]
    assert "Unplaced: no district sees it" in officer.get("/").text
    for page in ("/", "/overview"):
        assert 'href="/?unplaced=true">1 complaint is unplaced<' in officer.get(page).text
    assert officer.queue("unplaced=true") == {"critical": ["c"]}
    assert "is unplaced" not in visitor(state="Gujarat").get("/").text


@on_sqlite
@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"state": "Bihar"}, "The sender named no district"),
        ({"district": "<b>Xyzabad"}, "No district is known by the name “<b>Xyzabad”."),
        ({"district": "Bilaspur"}, "fits more than one district"),
        ({"district": "Gaya", "school_id": "10170100101"}, "do not agree"),
    ],
)
def test_the_page_says_why_to_a_reader_too(rig, visitor, fields, why):
    send(rig, **fields)
    page = visitor("read").get("/complaints/c")
    assert why in words_in(page.text, "place")
    assert "No district sees it until it is placed." in page.text
    assert "Place it here" not in page.text


def test_a_button_places_it_and_saves_her_note(rig, visitor):
    send(rig, district="Bilaspur")
    owner = visitor()
    page = owner.get("/complaints/c")
    after = press(owner, page, candidate=buttons(page)["Bilaspur, Chhattisgarh"], note="Rang them")
    assert words_in(after.text, "done") == "It was placed in Bilaspur, Chhattisgarh."
    assert re.match(
        "Notes and actions Rang them .* Placed in Bilaspur", words_in(after.text, "trail")
    )
    assert visitor(state="Chhattisgarh", district="Bilaspur").queue() == {"critical": ["c"]}
    assert owner.queue("unplaced=true") == {}


def test_moving_it_away_leads_to_her_list_even_after_a_double_tap(rig, visitor):
    send(rig, district="Gaya")
    rig.act("c", "acknowledge")
    officer = visitor(district="Gaya")
    page = officer.get("/complaints/c")
    for _ in range(2):
        after = press(officer, page, action="place", district="सारण", note="Theirs", back="/?q=a")
        assert (after.status_code, after.url.raw_path) == (200, b"/?q=a")
        assert "It was moved to Saran, Bihar, and has left your queue." in after.text
    trail = words_in(visitor(district="Saran").get("/complaints/c").text, "trail")
    assert "Came back as new, for the officers of its new place" in trail
    assert trail.count("Theirs") == trail.count("Placed in Saran, Bihar") == 1


@on_sqlite
def test_a_school_in_doubt_is_settled_by_its_village(rig, visitor, listed):
    send(rig, district="Saran", school_name="PS Rampur")
    officer = visitor(district="Saran")
    page = officer.get("/complaints/c")
    assert "The school is in doubt" in page.text and len(buttons(page)) == 2
    choice = buttons(page)["PS RAMPUR RAMPUR KHURD · Amnour · Saran · 10170200102"]
    after = press(officer, page, candidate=choice)
    assert rig.complaint("c").place.school_id == "10170200102"
    assert "School PS RAMPUR PS Rampur" in words_in(after.text, "place") and not buttons(after)


@on_sqlite
def test_a_typed_name_brings_the_matching_schools_as_buttons(rig, visitor, listed):
    send(rig, state="Bihar")
    officer = visitor(state="Bihar")
    page = press(officer, officer.get("/complaints/c"), action="place", school_name="Gandaman")
    [choice] = buttons(page).values()
    assert page.status_code == 422 and rig.complaint("c").unplaced
    press(officer, page, candidate=choice)
    assert rig.complaint("c").place.block == "Mashrakh"


@on_sqlite
@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"block": "Atri"}, "Choose a district or a school"),
        ({"district": "Xyzabad"}, "No such place is known"),
        ({"state": "", "district": "Bilaspur"}, "More than one district has this name"),
        ({"district": "Gaya", "school_id": "10170100101"}, "No such school is known in this place"),
    ],
)
def test_a_choice_that_is_refused_comes_back_with_her_note(rig, visitor, typed, cause):
    send(rig, state="Bihar")
    officer = visitor()
    page = press(officer, officer.get("/complaints/c"), action="place", note="Rang them", **typed)
    assert cause in page.text and ">Rang them</textarea>" in page.text
    assert all(f'name="{name}" value="{value}"' in page.text for name, value in typed.items())
    assert (page.status_code, rig.complaint("c").unplaced) == (422, "no_place")
    officer.get("/language/hi")
    assert cause not in press(officer, page, action="place").text


@on_sqlite
def test_a_case_is_not_closed_with_a_change_of_place_unsaved_unless_she_insists(rig, visitor):
    send(rig, text="cold food", district="Gaya")
    officer = visitor()
    page = press(officer, officer.get("/complaints/c"), action="close", district="Saran")
    assert "You changed the place" in page.text and 'name="district" value="Saran"' in page.text
    assert rig.case("c").progress == "new"
    press(officer, page, action="close")
    assert (rig.case("c").progress, rig.complaint("c").place.district) == ("closed", "Gaya")


@on_sqlite
def test_placing_needs_a_fresh_page_a_token_a_role_and_the_area(rig, visitor):
    send(rig, district="Gaya")
    officer, move = visitor(), {"action": "place", "district": "Saran"}
    page = officer.get("/complaints/c")
    assert press(officer, page, csrf="old", **move).status_code == 403
    for other, status in ((visitor("read"), 403), (visitor(district="Agra"), 404)):
        csrf = hidden_in(other.get("/"))["csrf"]
        assert press(other, page, csrf=csrf, **move).status_code == status
    send(rig, children_ill=30)
    stale = press(officer, page, **move)
    assert stale.status_code == 409 and 'name="district" value="Saran"' in stale.text
    assert rig.complaint("c").place.district == "Gaya"


@on_sqlite
def test_a_typed_place_outlives_her_session(rig, visitor):
    send(rig, state="Bihar")
    officer = visitor()
    page = officer.get("/complaints/c")
    refused = press(officer, page, csrf="old", action="place", district="Saran")
    again = officer.post("/complaints/c", data=hidden_in(refused) | {"action": "look"})
    assert 'name="district" value="Saran"' in again.text and rig.complaint("c").unplaced


@on_sqlite
def test_known_fields_are_named_however_they_were_sent_and_no_value_is_hidden(rig):
    fields = {"meal/children_ill": 7, "Children ill": 3, "State": "BR", "ज़िला": "सारण", "Cook": "A"}
    send(rig, **fields)
    page = Visitor(rig).sign_in().get("/complaints/c").text
    assert "Children ill 7 Children ill 3 Cook A Received" in words_in(page, "report")
    assert "District Saran सारण State Bihar BR" in words_in(page, "place")
