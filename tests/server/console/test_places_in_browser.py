"""The pickers and the step that places a complaint, in Chromium on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import fits, press
from thali_schema.db import tables

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("database_kind", ["sqlite"])]
with_scripts = pytest.mark.parametrize("phone", [True], ids=["scripts"], indirect=True)


def sign_in(page, key, path):
    page.goto(path)
    page.get_by_label("Your key").fill(key)
    press(page, "Sign in")


@with_scripts
def test_a_chosen_school_fills_its_place_in_and_a_changed_name_takes_it_out(phone, site, listed):
    sign_in(phone, site.key(district="Saran"), "/new")
    phone.get_by_label("What happened?").fill("cold food")
    school, code = phone.get_by_label("School", exact=True), phone.get_by_label("School code")
    options = phone.get_by_role("listbox").get_by_role("option")
    school.fill("रामपुर")
    expect(options).to_have_count(2)
    assert fits(phone)
    options.filter(has_text="RAMPUR KHURD · Amnour").click()
    expect(code).to_have_value("10170200102")
    expect(phone.get_by_label("Block")).to_have_value("Amnour")

    school.fill("gandam")
    expect(code).to_have_value("")
    expect(options).to_contain_text(["MS GANDAMAN"])
    school.press("ArrowDown")
    school.press("Enter")
    expect(phone.get_by_label("Village")).to_have_value("DHARMASATI")
    assert site.posts == ["/sign-in"]
    press(phone, "File the complaint")
    expect(phone.locator("#place")).to_contain_text("MS GANDAMAN")
    assert site.stored(tables.complaints.c.block) == ["mashrakh"]


@with_scripts
def test_a_complaint_is_filed_when_the_pickers_cannot_answer(phone, site, listed):
    sign_in(phone, site.key(district="Saran"), "/new")
    phone.route("**/pickers/**", lambda route: route.abort())
    phone.get_by_label("What happened?").fill("cold food")
    with phone.expect_event("requestfailed"):
        phone.get_by_label("School", exact=True).fill("MS Gandaman")
    press(phone, "File the complaint")
    assert site.stored(tables.complaints.c.school_id) == ["10170100103"]


def test_one_tap_places_a_complaint_and_keeps_her_note(phone, site, rig):
    rig.send("c", text="Twenty children are vomiting", metadata={"district": "Bilaspur"})
    rig.work()
    sign_in(phone, site.key(district=None), "/")
    press(phone, "1 complaint is unplaced", "link")
    phone.locator(".card").click()
    phone.get_by_label("Note").fill("Rang the school")
    assert fits(phone)
    press(phone, "Bilaspur, Chhattisgarh")
    expect(phone.locator("#trail")).to_contain_text("Placed in Bilaspur, Chhattisgarh")
    expect(phone.locator("#trail .note")).to_have_text("Rang the school")


def test_enter_in_a_picker_never_presses_a_candidate(phone, site, rig, listed):
    rig.send("c", text="cold food", metadata={"district": "Saran", "school_name": "PS Rampur"})
    rig.work()
    sign_in(phone, site.key(district="Saran"), "/complaints/c")
    phone.get_by_text("The school is in doubt").click()
    phone.get_by_label("District").fill("Gaya")
    with phone.expect_navigation():
        phone.get_by_label("District").press("Enter")
    if not phone.has_scripts:  # the page came back as it was
        press(phone, "Place it here")
    expect(phone.get_by_role("heading", level=1)).to_have_text("Queue Saran")
    assert rig.complaint("c").place.district == "Gaya"
