"""Messages and voice notes on a complaint's page, on cards and in the export."""

import csv
import html
import io
import re
from datetime import UTC, datetime, timedelta

from tests.support.voice import spoken
from thali.store.scope import EVERYWHERE
from thali.triage import views

ILL, GOOD = "20 bache ulti kar rahe hai", "The lunch was tasty today, and the children liked it"


def written(*texts, hours_ago=0):
    start = datetime.now(UTC) - timedelta(hours=hours_ago)
    return [{"text": text, "at": start + timedelta(microseconds=n)} for n, text in enumerate(texts)]


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def turns(page, kind=""):
    return [plain(each) for each in re.findall(rf'(?s)<li id="said-\d+"{kind}.*?</li>', page)]


def cards(reply):
    found = re.findall(r'(?s)<a class="card" href="/complaints/(\w+)">(.*?)</a>', reply.text)
    return {name: plain(card) for name, card in found}


def exported(officer):
    rows = csv.DictReader(io.StringIO(officer.get("/export.csv").content.decode("utf-8-sig")))
    return {row["id"]: row["text"] for row in rows}


def test_the_page_has_all_that_was_said_in_order_of_time_as_text(rig, visitor):
    rig.send("c", text="the text", audio=[spoken(f"{ILL} <i>")])
    rig.send("c", messages=written("<b>later</b>") + written("namaste sir", hours_ago=2))
    rig.work()
    page = visitor().get("/complaints/c").text
    shown = [re.fullmatch(r"(.*) \d+ \w+ \d{4}, \d\d:\d\d", each)[1] for each in turns(page)]
    note = f"Voice note 0:01 Machine transcript. It may have mistakes. {ILL} <i>"
    assert shown == ["namaste sir", "the text", note, "<b>later</b>"]
    assert "Critical · Machine transcript" in plain(page)


def test_each_note_says_what_became_of_it_in_either_language(rig, visitor):
    notes = [spoken(""), spoken("खाना", doubtful=True), b"no sound"]
    rig.send("c", audio=[*notes, spoken("", error="the voice note takes too long to read")])
    rig.work()
    rig.send("c", audio=[spoken(ILL)])
    officer = visitor()
    page = officer.get("/complaints/c").text
    states = ("no speech", "doubtful", "cannot be played", "not be transcribed", "transcribed yet")
    assert all(state in turn for state, turn in zip(states, turns(page), strict=True))
    assert re.findall(r'preload="none" src="/complaints/c/audio/(\d)', page) == list("0134")
    hindi = " ".join(turns(officer.get("/language/hi?to=/complaints/c").text))
    assert not re.search("[a-z]", hindi.replace("Ogg Opus", "").replace("WebM", ""))


def test_what_came_after_her_action_is_marked_even_if_it_was_written_before(rig, visitor):
    officer = visitor()
    rig.send("c", messages=written("the dal was watery"))
    rig.work()
    assert turns(officer.get("/complaints/c").text, ' class="new"') == []
    rig.act("c", "close")
    rig.send("c", messages=written(ILL, hours_ago=3))
    rig.work()
    page = officer.get("/complaints/c").text
    [new] = turns(page, ' class="new"')
    assert new.startswith(ILL) and "1 new message since" in page
    rig.act("c", "acknowledge")
    assert turns(officer.get("/complaints/c").text, ' class="new"') == []


def test_a_thousand_messages_are_folded_around_the_gravest(rig, visitor):
    texts = [f"ok {n}" for n in range(999)]
    rig.send("c", messages=written(*texts[:500], ILL, *texts[500:]))
    rig.work()
    page = visitor().get("/complaints/c").text
    unfolded = turns(re.sub(r'(?s)<details id="from-.*?</details>', "", page))
    assert len(turns(page)) == 1000 and len(page) < 150_000
    assert len(unfolded) < 20 and any(ILL in turn for turn in unfolded)
    with rig.store.read() as connection:
        [card] = views.in_brief(connection, [1], EVERYWHERE).values()
    assert (card.excerpt, card.messages, card.message_count) == (ILL, [], 1000)


def test_a_card_has_the_gravest_words_before_and_after_scoring(rig, visitor):
    officer = visitor()
    rig.send("talk", text="namaste sir", messages=written(ILL, GOOD))
    rig.send("note", audio=[spoken(ILL)])
    before = cards(officer.get("/"))
    assert ILL in before["talk"] and "Voice note with no transcript" in before["note"]
    rig.work()
    after = cards(officer.get("/"))
    assert after["talk"].count(ILL) == 1 and "namaste" not in after["talk"]
    assert f"Machine transcript {ILL}" in after["note"] and "1 voice note" in after["note"]
    assert ILL in cards(officer.get("/complaints/talk/similar"))["note"]


def test_a_long_greeting_does_not_hide_the_one_word_that_follows_it(rig, visitor):
    rig.send("c", messages=written("namaskar headmaster sahab ji", "ulti", "dhanyavad"))
    rig.work()
    assert "ulti" in cards(visitor().get("/"))["c"]


def test_the_export_has_all_the_words_that_a_cell_can_hold(rig, visitor):
    rig.send("c", messages=written("=1+1", "namaste"), audio=[spoken(ILL), spoken("")])
    rig.work()
    rig.send("long", messages=written("a" * 20_000, "😟" * 10_000))
    cells = exported(visitor())
    notes = f"[Machine transcript] {ILL} | [Voice note with no transcript]"
    assert cells["c"] == f"'=1+1 | namaste | {notes}"
    assert len(cells["long"].encode("utf-16-le")) // 2 < 32_767 and "The rest" in cells["long"]


def test_a_note_is_served_in_ranges_to_those_who_may_read_it(rig, visitor):
    rig.send("c", audio=[spoken(ILL)], metadata={"district": "Gaya"})
    officer, address = visitor("read"), "/complaints/c/audio/0"
    whole = officer.get(address)
    sound, size = whole.content, len(whole.content)
    assert whole.headers["content-type"] == "audio/mpeg"
    for wanted, part in (("0-1", sound[:2]), ("9-", sound[9:]), ("-5", sound[-5:])):
        reply = officer.get(address, headers={"Range": f"bytes={wanted}"})
        assert (reply.status_code, reply.content) == (206, part)
    assert reply.headers["content-range"] == f"bytes {size - 5}-{size - 1}/{size}"
    assert officer.get(address, headers={"Range": f"bytes={size}-"}).status_code == 416
    assert officer.get("/complaints/c/audio/1").status_code == 404
    others = (visitor(district="Agra"), visitor("ingest"), visitor(None))
    assert [each.get(address, follow_redirects=False).status_code for each in others] == [
        404,
        403,
        303,
    ]
