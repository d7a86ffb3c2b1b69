"""Look-ups of places and schools, for the console's forms and for other services."""

import pytest

from tests.support.visitor import Visitor


def codes(reply):
    return {each["school_id"] for each in reply.raise_for_status().json()["schools"]}


def names(reply, tier):
    return [each[tier] for each in reply.raise_for_status().json()["places"]]


@pytest.mark.parametrize("role", ["ingest", "read"])
def test_any_role_lists_states_then_districts_then_blocks(visitor, listed, role):
    sender = visitor(role)
    assert {"Bihar", "Gujarat"} <= set(names(sender.api("/places"), "state"))
    districts = names(sender.api("/places", state="बिहार"), "district")
    assert "Saran" in districts and "Agra" not in districts
    assert names(sender.api("/places", district="सारण"), "block") == ["Amnour", "Mashrakh"]
    assert names(sender.api("/places", state="Atlantis"), "district") == []
    assert "Chhattisgarh" in sender.api("/places", district="Bilaspur").json()["detail"]


def test_a_name_that_only_a_key_knows_is_offered_too(rig, listed):
    officer = Visitor(rig).sign_in("review", "Bihar", "Saran", "Taraiya")
    blocks = names(officer.get("/pickers/block?district=Saran"), "block")
    assert blocks == ["Amnour", "Mashrakh", "Taraiya"]


def test_schools_are_found_by_name_village_or_code_in_any_script(visitor, listed):
    sender = visitor("ingest")
    for typed in ("gandam", "गंडामन", "Dharmasati", "10170100103"):
        assert codes(sender.api("/schools", q=typed)) == {"10170100103"}
    assert codes(sender.api("/schools", q="Rampur", district="सारण", block="अमनौर")) == {
        "10170200102"
    }
    [school] = sender.api("/schools", district="Gaya").json()["schools"]
    assert (school["school_name"], school["village"], school["block"]) == (
        "PS RAMPUR",
        "BELA",
        "Atri",
    )


def test_a_narrowed_key_finds_only_its_own_schools(rig, listed):
    clerk = Visitor(rig).sign_in("ingest", "Bihar", "Saran", "Masrakh")
    assert codes(clerk.api("/schools", q="Rampur")) == {"10170100101"}
    for elsewhere in ({"district": "Gaya"}, {"block": "Amnour"}, {"q": "10350100104"}):
        assert codes(clerk.api("/schools", **elsewhere)) == set()
    assert codes(clerk.get("/pickers/school?q=Rampur&district=Gaya")) == {"10170100101"}


def test_a_slip_in_the_district_hides_no_school_from_the_form(visitor, listed):
    reply = visitor().get("/pickers/school?q=Gandaman&state=Bihar&district=Xyzabad&block=Atri")
    assert codes(reply) == {"10170100103"}


def test_a_stranger_gets_no_list(visitor):
    stranger = visitor(None)
    assert stranger.get("/v1/schools").status_code == stranger.get("/v1/places").status_code == 401
    assert stranger.get("/pickers/school?q=a").url.path == "/sign-in"
