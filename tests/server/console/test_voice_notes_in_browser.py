"""Playing and recording, in Chromium on a phone with a made-up microphone."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import fits, let_it_refresh, press
from tests.support.voice import spoken

pytestmark = [
    pytest.mark.browser,
    pytest.mark.parametrize("database_kind", ["sqlite"]),
    pytest.mark.parametrize("phone", [True], ids=["scripts"], indirect=True),
]


def test_a_note_plays_on_while_its_transcript_arrives(phone, rig, site):
    rig.send("c", audio=[spoken("बीस बच्चे उल्टी कर रहे हैं")], metadata={"district": "Gaya"})
    phone.clock.install()
    phone.goto(site.link())
    phone.wait_for_url(f"{site.url}/")
    phone.goto("/complaints/c")
    phone.get_by_text("It is not transcribed yet").click()  # browsers play only after a tap
    player = phone.locator("audio")
    plays_on = "(a) => new Promise((heard) => (a.ontimeupdate = () => heard(!a.paused)))"
    player.evaluate("(audio) => { audio.loop = true; return audio.play(); }")
    assert player.evaluate(plays_on)

    rig.send("c", audio=[spoken("jaldi aaiye")])
    rig.work()
    let_it_refresh(phone)
    expect(phone.locator("blockquote").first).to_have_text("बीस बच्चे उल्टी कर रहे हैं")
    assert player.first.evaluate("(audio) => !audio.paused") and player.first.evaluate(plays_on)
    assert player.last.evaluate("(audio) => audio.play().then(() => audio.duration)") >= 1
    assert fits(phone)


def test_a_chosen_note_and_one_still_being_recorded_are_both_filed(phone, site):
    phone.goto(site.link())
    phone.wait_for_url(f"{site.url}/")
    phone.goto("/new")
    chosen = {"name": "note.wav", "mimeType": "audio/wav", "buffer": spoken("namaste")}
    phone.get_by_label("Voice notes").set_input_files(chosen)
    phone.get_by_role("button", name="Record a voice note").click()
    expect(phone.locator("#record")).to_contain_text(re.compile(r"0:(0[2-9]|[1-5])"))
    assert fits(phone)
    press(phone, "File the complaint")
    expect(phone.locator("#conversation audio")).to_have_count(2)
