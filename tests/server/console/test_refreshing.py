"""Pages that renew themselves, and actions that lead back: in Chromium on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import fits, let_it_refresh, press
from tests.support.rig import jpeg

pytestmark = [
    pytest.mark.browser,
    pytest.mark.parametrize("database_kind", ["sqlite"]),
    pytest.mark.parametrize("phone", [True], ids=["scripts"], indirect=True),
]


@pytest.fixture
def send(rig, site, phone):
    """Signs in, and gives a way to file a scored complaint in her district."""

    def file(name, text=None, **fields):
        rig.send(name, text=text, metadata={"district": "Gaya", **fields})
        rig.work()

    phone.clock.install()
    phone.goto(site.link())
    phone.wait_for_url(f"{site.url}/")
    return file


def top(locator):
    return round(locator.bounding_box()["y"])


def card(page, name):
    return page.locator(f'.card[href="/complaints/{name}"]')


def test_a_refresh_shows_the_news_but_does_not_vouch_that_she_saw_it(phone, rig, send):
    send("c", "The lunch was very tasty")
    phone.goto("/complaints/c")
    phone.get_by_label("Note").fill("nothing in it")
    close = phone.get_by_role("button", name="Close", exact=True)
    before = top(close)
    rig.edit("c", text="Forty children are in hospital. " * 6)
    rig.work()
    let_it_refresh(phone)
    expect(phone.locator("#report .badge")).to_have_text("Critical")
    expect(phone.get_by_text("It has changed since you opened it.")).to_be_in_viewport()
    expect(phone.get_by_label("Note")).to_be_focused()
    assert abs(top(close) - before) <= 1

    press(phone, "Close")
    expect(phone.locator("main > .refusal")).to_contain_text("It has changed since you saw it")
    assert rig.case("c").progress == "new"
    rig.edit("c", text="One has died")
    let_it_refresh(phone)
    press(phone, "Look again")
    expect(phone.get_by_label("Note")).to_have_value("nothing in it")
    press(phone, "Acknowledge")
    expect(phone.locator("#done")).to_have_text("Acknowledged.")
    assert rig.case("c").owner == "asha"


def test_a_refresh_keeps_her_place_in_the_queue_and_shows_news_at_its_top(phone, send):
    for n in range(6):
        send(f"high-{n}", days_without_meal=2)
        send(f"medium-{n}", days_without_meal=1)
    phone.reload()
    reading = card(phone, "medium-1")
    reading.focus()
    before = top(reading)
    send("ill", children_ill=3)
    let_it_refresh(phone)
    expect(card(phone, "ill")).to_be_attached()
    expect(reading).to_be_focused()
    assert abs(top(reading) - before) <= 1

    phone.evaluate("() => scrollTo(0, 0)")
    send("worse", children_ill=30)
    let_it_refresh(phone)
    expect(card(phone, "worse")).to_be_in_viewport()


def test_an_incident_goes_on_refreshing_while_a_list_is_open(phone, send):
    for school in range(15):
        send(f"c{school}", school_id=school, kitchen_id="K", children_ill=2 * (school < 2))
    phone.reload()
    phone.locator("#alerts a").click()
    phone.get_by_text("Other schools on this kitchen (13)").click()
    send("more", school_id="20", kitchen_id="K", children_ill=5)
    phone.clock.fast_forward(1000)
    let_it_refresh(phone)
    expect(phone.get_by_role("heading", level=1)).to_contain_text("3 grave reports")
    expect(phone.locator("#others a").last).to_be_visible()
    expect(phone.locator("#others summary")).to_be_focused()
    assert fits(phone)


def test_each_action_confirms_itself_and_leaves_her_where_she_was(phone, rig, site, send):
    for n in range(12):
        send(f"c{n}", "Some words. " * 60, children_ill=3)
    phone.goto("/?level=critical")
    card(phone, "c8").scroll_into_view_if_needed()
    in_the_list = phone.evaluate("() => scrollY")
    card(phone, "c8").click()
    phone.get_by_label("Note").fill("on my way")
    phone.locator("#buttons").scroll_into_view_if_needed()
    press(phone, "Add note")
    expect(phone.locator("#done")).to_have_text("The note was added.")
    expect(phone.locator("#buttons")).to_be_in_viewport()

    press(phone, "Close")
    expect(phone.locator("main > .refusal")).to_contain_text("closes only with a note")
    phone.get_by_label("Note").fill("all are home")
    phone.get_by_label("Outcome").select_option("Put right")
    press(phone, "Close")
    expect(phone.locator("#done")).to_contain_text("Closed.")
    assert phone.url == f"{site.url}/?level=critical"
    assert phone.evaluate("() => scrollY") == in_the_list > 0
    assert rig.case("c8").outcome == "resolved"
    phone.reload()
    expect(phone.locator("#done")).to_have_count(0)
    phone.go_back()  # to the page that refused her
    expect(phone.locator("#report")).to_contain_text("Closed")


def test_a_complaint_leads_back_to_its_incident_and_that_to_the_queue(phone, rig, site, send):
    for school in "123":
        send(f"c{school}", school_id=school, kitchen_id="K", children_ill=2)
    phone.reload()
    phone.locator("#alerts a").click()
    card(phone, "c1").click()
    phone.get_by_label("Note").fill("all are home")
    press(phone, "Close")
    expect(phone.get_by_role("heading", level=1)).to_contain_text("3 grave reports")
    phone.get_by_label("Note").fill("the kitchen is sealed")
    press(phone, "Close with its complaints")
    assert phone.url == f"{site.url}/"
    expect(phone.get_by_text("No open complaints.")).to_be_visible()
    expect(phone.locator("#alerts a")).to_have_count(0)


def test_an_ended_session_empties_the_page_but_for_her_note(phone, site, send):
    send("c", "Asha found a stone in the rice")
    phone.goto("/complaints/c")
    phone.get_by_label("Note").fill("half a thought")
    site.expire_sessions()
    let_it_refresh(phone)
    expect(phone.get_by_text("This can no longer be shown")).to_be_visible()
    expect(phone.get_by_text("found a stone")).to_have_count(0)
    expect(phone.get_by_label("Note")).to_have_value("half a thought")


def test_a_complaints_page_has_no_programmers_words(phone, new_rig, send):
    send("c", children_ill=3, days_without_meal="?")
    with new_rig() as rig:
        rig.send("c", photos=[jpeg()])
        rig.work()
        assert "photo_hash" in rig.complaint("c").metadata
    phone.goto("/complaints/c")
    words = phone.locator("main").inner_text().lower()
    assert "3 children ill" in words and "_" not in words and "metadata" not in words
