"""The title, the notice and the sound that tell of a new critical: in Chromium on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import fits, press

pytestmark = [
    pytest.mark.browser,
    pytest.mark.parametrize("database_kind", ["sqlite"]),
    pytest.mark.parametrize("phone", [True], ids=["scripts"], indirect=True),
]
COUNT_CHIMES = """
  window.chimes = 0;
  const start = OscillatorNode.prototype.start;
  OscillatorNode.prototype.start = function (at) { chimes += 1; start.call(this, at); };
"""
# Chromium allows sound to any page that a test has run a script in.
BLOCK_SOUND_UNTIL_A_CLICK = """
  const resume = AudioContext.prototype.resume;
  const clicked = new Promise((done) => addEventListener("click", done, true));
  AudioContext.prototype.resume = function () { return clicked.then(() => resume.call(this)); };
"""


@pytest.fixture
def send(rig, site, phone):
    """Signs in for Gaya, where one critical waits, and gives a way to file more."""

    def file(name, district="Gaya"):
        rig.send(name, text="Twenty children are vomiting", metadata={"district": district})
        rig.work()

    file("before")
    phone.context.add_init_script(COUNT_CHIMES)
    phone.goto(site.link())
    expect(phone).to_have_title("(1) Queue · thali")
    return file


def chimes(*tabs):
    tabs[0].wait_for_timeout(500)  # tabs may be drawing lots
    return sum(tab.evaluate("chimes") for tab in tabs)


def allow_sound(tab):
    tab.locator("h1").first.click()
    expect(tab.locator("#sound")).to_have_text("Sound is on")


def test_a_new_critical_shows_and_rings_once_while_she_types(phone, rig, send):
    phone.goto("/complaints/before")
    allow_sound(phone)
    note, notice = phone.get_by_label("Note"), phone.locator("[aria-live] #alarm-news")
    note.fill("I rang the school")
    place = note.bounding_box()
    send("stranger", "Saran")
    assert chimes(phone) == 0 and notice.is_hidden()

    send("a/1")
    expect(notice.get_by_role("link")).to_have_text("New critical complaint · Gaya")
    expect(notice.get_by_role("link")).to_have_attribute("href", "/complaints/a%2F1")
    assert phone.title().startswith("(2) New critical complaint · ")
    send("b")
    expect(notice).to_contain_text("and 1 more")
    expect(notice).to_be_in_viewport(ratio=1)
    expect(note).to_be_focused()
    assert (note.input_value(), note.bounding_box()) == ("I rang the school", place)
    assert chimes(phone) == 1 and fits(phone)

    note.fill("")
    rig.act("a/1", "acknowledge")
    press(phone, "Overview", "link")
    press(phone, "New critical complaint · Gaya", "link")
    assert phone.url.endswith("/complaints/b")
    phone.wait_for_function("() => document.title.startsWith('(2) ')")
    assert notice.is_hidden() and chimes(phone) == 0


def test_more_tabs_than_connections_all_hear_with_one_sound_even_if_the_last_closes(phone, send):
    tabs = [phone, *(phone.context.new_page() for _ in range(7))]
    for n, tab in enumerate(tabs):
        if n >= 6:  # the one that asks must leave the sound to another
            tab.add_init_script(BLOCK_SOUND_UNTIL_A_CLICK)
        tab.goto("/")
        expect(tab).to_have_title("(1) Queue · thali")
    for tab in tabs[:3]:
        allow_sound(tab)
    tabs.pop().close()
    tabs[-1].reload()
    expect(tabs[-1]).to_have_title("(1) Queue · thali")
    send("a")
    for tab in tabs:
        expect(tab).to_have_title("(2) New critical complaint · Queue · thali")
    assert chimes(*tabs) == 1

    tabs.pop().close()
    phone.get_by_label("Hide this notice").click()
    expect(tabs[-1]).to_have_title("(2) Queue · thali")
    send("b")
    expect(phone).to_have_title("(3) New critical complaint · Queue · thali", timeout=20_000)


def test_the_switch_says_when_sound_is_blocked_and_is_remembered(phone, send):
    phone.add_init_script(BLOCK_SOUND_UNTIL_A_CLICK)
    phone.reload()
    phone.get_by_role("button", name="Tap to allow sound").click()
    phone.get_by_role("button", name="Sound is on").click()
    phone.goto("/language/hi")
    expect(phone.locator("#sound")).to_have_text("आवाज़ बंद है")
    phone.locator("h1").first.click()
    phone.wait_for_function("() => document.title.startsWith('(1) ')")
    send("a")
    expect(phone.locator("#alarm-news")).to_contain_text("नई अति गंभीर शिकायत")
    assert chimes(phone) == 0 and fits(phone)


def test_it_says_when_it_cannot_hear_and_catches_up(phone, site, send):
    allow_sound(phone)
    polls = site.app.state.service.long_polls
    polls.closing = True  # as a server that stops
    expect(phone).to_have_title("(?) No contact · Queue · thali")
    expect(phone.get_by_text("Contact with the server is lost")).to_be_in_viewport()
    send("a")
    polls.closing = False
    expect(phone).to_have_title("(2) New critical complaint · Queue · thali")
    assert chimes(phone) == 1 and phone.locator("#alarm-contact").is_hidden()

    phone.goto("/new")
    phone.wait_for_function("() => document.title.startsWith('(2) ')")
    site.expire_sessions()
    send("b")
    expect(phone).to_have_title("(?) Signed out · New complaint · thali")
    expect(phone.locator("#alarm").get_by_role("link", name="Sign in")).to_be_visible()
    phone.goto(f"{site.link()}&to=/new")
    expect(phone).to_have_title("(3) New critical complaint · New complaint · thali")


def test_a_first_page_that_could_not_hear_at_once_misses_nothing(phone, site, send):
    polls = site.app.state.service.long_polls
    polls.closing = True
    tab = phone.context.new_page()
    tab.goto("/new")
    expect(tab).to_have_title("(?) No contact · New complaint · thali")
    send("a")
    polls.closing = False
    expect(tab).to_have_title("(2) New critical complaint · New complaint · thali")


def test_a_critical_just_after_another_rings_later_unless_she_has_seen_it(phone, rig, send):
    allow_sound(phone)
    notice = phone.locator("#alarm-news")

    def arrives_just_after_a_sound(name):
        phone.evaluate("sessionStorage.rangAt = Date.now()")
        send(name)
        expect(notice).to_be_visible()

    phone.clock.install()
    phone.clock.pause_at(phone.evaluate("Date.now() / 1000 + 5"))
    arrives_just_after_a_sound("a")
    rig.act("a", "acknowledge")
    expect(notice).to_be_hidden()
    phone.clock.run_for(7000)
    arrives_just_after_a_sound("b")
    assert chimes(phone) == 0
    phone.clock.run_for(7000)
    assert chimes(phone) == 1
