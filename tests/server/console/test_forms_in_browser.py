"""Nothing typed is lost or doubled: in Chromium on a phone, with and without scripts."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.browser import fits, press
from tests.support.commands import eventually
from tests.support.rig import jpeg
from thali.domain.errors import Unavailable
from thali.store import keys
from thali_schema import limits
from thali_schema.db import tables

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("database_kind", ["sqlite"])]
with_scripts = pytest.mark.parametrize("phone", [True], ids=["scripts"], indirect=True)
without_scripts = pytest.mark.parametrize("phone", [False], ids=["plain"], indirect=True)

WORDS = 'दाल में कीड़े थे\n</textarea> "& more"'


def tap(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, key):
    page.get_by_label("Your key").fill(key)
    tap(page, "Sign in")
    expect(page.locator("body.sending")).to_have_count(0)  # the notice before may read the same


def start_typing(page, key, path="/new"):
    page.goto(path)
    with page.expect_navigation():
        sign_in(page, key)
    page.locator("textarea").fill(WORDS)


def pick(page, *files):
    """As a camera does, it gives every photo the same name."""
    named = [{"name": "image.jpg", "mimeType": "image/jpeg", "buffer": data} for data in files]
    page.get_by_label("Photos", exact=True).set_input_files(named)


def pick_file(page, path):
    chooser = page.get_by_label("Photos", exact=True)
    os.utime(path, (1, 1))
    chooser.set_input_files(path)
    is_copied = "(input, old) => ![...input.files].some((file) => file.lastModified === old)"
    eventually(lambda: chooser.evaluate(is_copied, 1000))


def file_it(page):
    press(page, "File the complaint")


def is_told(page, words):
    expect(page.get_by_role("alert").filter(has_text=words)).to_be_visible()


@pytest.mark.parametrize("ending", ["expired", "signed out", "revoked"])
def test_a_complaint_outlives_its_session(phone, site, rig, ending):
    start_typing(phone, site.key())
    phone.get_by_label("Children ill").fill("3")
    pick(phone, jpeg())
    if ending == "expired":
        site.expire_sessions()
    elif ending == "revoked":
        with rig.store.write() as connection:
            keys.revoke(connection, "asha")
    else:
        other_tab = phone.context.new_page()
        other_tab.goto("/")
        press(other_tab, "Sign out")
    tap(phone, "File the complaint")
    is_told(phone, "revoked" if ending == "revoked" else "Your session has ended")
    is_told(phone, "Nothing was saved yet")
    sign_in(phone, "mistyped")
    is_told(phone, "This key is unknown")
    sign_in(phone, site.key())
    is_told(phone, "You are signed in as asha")
    expect(phone.locator("textarea")).to_have_value(WORDS)
    assert site.texts() == [] and fits(phone)
    if not phone.has_scripts:
        expect(phone.get_by_text("Choose your photos and voice notes again")).to_be_visible()
        pick(phone, jpeg())
    file_it(phone)
    filed = rig.complaint(*site.stored(tables.complaints.c.id))
    assert (filed.text, filed.metadata["children_ill"], len(filed.photos)) == (WORDS, 3, 1)


def test_a_note_outlives_its_session_when_she_signs_in_by_a_link_in_another_tab(phone, site, rig):
    rig.send("c", text="cold food", metadata={"district": "Gaya"})
    start_typing(phone, site.key(), "/complaints/c")
    site.expire_sessions()
    tap(phone, "Add note")
    is_told(phone, "Your session has ended")
    other_tab = phone.context.new_page()
    other_tab.goto(site.link())
    if not phone.has_scripts:
        tap(other_tab, "Sign in")
    other_tab.wait_for_url(f"{site.url}/")
    tap(phone, "I have signed in with a link")
    is_told(phone, "You are signed in as asha")
    assert site.stored(tables.notes.c.text) == []
    press(phone, "Add note")
    assert site.stored(tables.notes.c.text) == [WORDS]


def test_a_draft_is_not_filed_in_the_district_of_another_key(phone, site):
    start_typing(phone, own := site.key())
    site.expire_sessions()
    tap(phone, "File the complaint")
    sign_in(phone, site.key(district="Agra"))
    is_told(phone, "You are signed in as asha (Agra)")
    tap(phone, "File the complaint")
    is_told(phone, "This complaint is for Gaya, Bihar, but your key is for Agra")
    phone.get_by_text("Sign in with another key").click()
    sign_in(phone, own)
    is_told(phone, "You are signed in as asha (Gaya)")
    file_it(phone)
    assert site.stored(tables.complaints.c.district) == ["gaya"]


def test_words_stay_while_the_database_is_down(phone, site, rig, monkeypatch):
    def down(_store):
        raise Unavailable("the database is unavailable: no route to db.internal")

    start_typing(phone, site.key())
    with monkeypatch.context() as patch:
        patch.setattr(type(rig.store), "read", down)
        tap(phone, "File the complaint")
        is_told(phone, "Try again in a minute")
    file_it(phone)
    assert site.texts() == [WORDS]


@with_scripts
def test_a_lost_connection_or_a_lost_reply_loses_and_doubles_nothing(phone, site):
    start_typing(phone, site.key())
    phone.context.set_offline(True)
    tap(phone, "File the complaint")
    is_told(phone, "The server could not be reached")
    phone.context.set_offline(False)
    phone.route("/new", lambda route: (route.fetch(), route.abort()), times=1)
    with phone.expect_event("requestfailed"):
        tap(phone, "File the complaint")
    is_told(phone, "The server could not be reached")
    file_it(phone)
    expect(phone.get_by_text("was already filed")).to_be_visible()
    assert site.texts() == [WORDS]


def test_a_note_on_an_erased_complaint_can_still_be_copied(phone, site, rig):
    rig.send("c", text="cold food", metadata={"district": "Gaya"})
    start_typing(phone, key := site.key("admin"), "/complaints/c")
    phone.request.delete("/v1/complaints/c", headers={"Authorization": f"Bearer {key}"})
    tap(phone, "Add note")
    is_told(phone, "This complaint was erased")
    expect(phone.locator("textarea")).to_have_value(WORDS)


@without_scripts
def test_words_outlive_an_upload_that_is_too_large(phone, site, tmp_path):
    start_typing(phone, site.key())
    phone.get_by_label("Kitchen").fill("K-12")
    (large := tmp_path / "large.jpg").write_bytes(bytes(limits.REQUEST_BYTES + 1))
    phone.get_by_label("Photos", exact=True).set_input_files(large)
    file_it(phone)
    is_told(phone, "more than 64 MB")
    expect(phone.locator("textarea")).to_have_value(WORDS)
    expect(phone.get_by_label("Kitchen")).to_have_value("K-12")


def test_back_files_the_same_complaint_once_and_another_one_apart(phone, site):
    start_typing(phone, site.key())
    file_it(phone)
    for words in (WORDS, "No meal today"):
        phone.go_back()
        phone.locator("textarea").fill(words)
        file_it(phone)
    assert site.texts() == ["No meal today", WORDS]


@with_scripts
def test_a_double_tap_sends_once_with_the_button_that_was_pressed(phone, site, rig):
    rig.send("c", text="cold food", metadata={"district": "Gaya"})
    start_typing(phone, site.key(), "/complaints/c")
    site.may_reply.clear()
    with phone.expect_navigation():
        phone.get_by_role("button", name="High", exact=True).dblclick(delay=100, no_wait_after=True)
        site.may_reply.set()
    assert site.posts == ["/sign-in", "/complaints/c"]
    assert rig.complaint("c").label.severity == "high"


@with_scripts
def test_a_page_that_refuses_an_action_itself_is_shown_with_her_note(phone, site, rig):
    rig.send("c", text="Twenty children are vomiting", metadata={"district": "Gaya"})
    start_typing(phone, site.key(), "/complaints/c")
    phone.route("/complaints/c", lambda r: r.abort() if r.request.method == "GET" else r.fallback())
    rig.work()
    press(phone, "Close")
    expect(phone.locator("main > .refusal")).to_be_visible()
    expect(phone.locator("textarea")).to_have_value(WORDS)


@with_scripts
def test_a_reload_during_the_save_files_once(phone, site):
    start_typing(phone, site.key())
    site.may_reply.clear()
    phone.get_by_role("button", name="File the complaint").click(no_wait_after=True)
    eventually(lambda: len(site.posts) == 2)
    phone.reload()
    site.may_reply.set()
    phone.locator("textarea").fill(WORDS)
    file_it(phone)
    assert site.texts() == [WORDS]


def test_back_does_not_show_a_draft_to_whoever_signs_in_next(phone, site):
    start_typing(phone, site.key())
    press(phone, "Queue", "link")
    phone.go_back()
    expect(phone.locator("textarea")).to_have_value(WORDS)
    press(phone, "Sign out")
    with phone.expect_navigation():
        sign_in(phone, site.key(district="Agra"))
    phone.evaluate("() => history.go(-2)")
    phone.wait_for_url(f"{site.url}/new")
    expect(phone.locator("textarea")).to_have_value("")


@with_scripts
def test_photos_add_up_and_are_removed_one_by_one_and_a_bad_one_is_named(phone, site, rig):
    start_typing(phone, site.key("ingest"))
    for data in (jpeg("red"), b"not a photo", jpeg("green")):
        pick(phone, data)
    expect(phone.locator("#previews img")).to_have_count(3)
    tap(phone, "File the complaint")
    is_told(phone, "Photo 2 (image.jpg): The file is not a JPEG")
    assert fits(phone)
    tap(phone, "Remove photo 2")
    file_it(phone)
    expect(phone.get_by_text("The complaint was filed as")).to_be_visible()
    filed = rig.complaint(*site.stored(tables.complaints.c.id))
    assert [photo.error for photo in filed.photos] == [None, None]


@with_scripts
def test_photos_past_a_limit_are_not_added_and_she_is_told_why(phone, site, tmp_path):
    def pick_large(size):
        (large := tmp_path / "large.jpg").write_bytes(bytes(size))
        pick_file(phone, large)

    start_typing(phone, site.key())
    pick_large(limits.PHOTO_BYTES + 1)
    is_told(phone, "large.jpg was not added. The photo is larger than 25 MB")
    for _ in range(3):
        pick_large(limits.PHOTO_BYTES)
    is_told(phone, "more than 64 MB")
    pick(phone, *[jpeg()] * 9)
    is_told(phone, "at most 10 photos")
    expect(phone.locator("#previews img")).to_have_count(10)


@with_scripts
def test_a_link_survives_a_tap_during_its_automatic_sign_in_and_a_second_visit(phone, site):
    link = site.link()
    phone.add_init_script("setTimeout(() => document.querySelector('.primary')?.click(), 1500)")
    site.may_reply.clear()
    phone.goto(link, wait_until="commit")
    eventually(lambda: len(site.posts) == 2)
    site.may_reply.set()
    expect(phone.get_by_role("heading", level=1)).to_contain_text("Queue")
    phone.goto(link)
    expect(phone.get_by_role("heading", level=1)).to_contain_text("Queue")
