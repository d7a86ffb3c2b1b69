"""Several messages add up to one complaint."""

from itertools import permutations

import pytest

from tests.support.rig import OFFICER, jpeg
from thali.domain.errors import Conflict, TooLarge
from thali.pipeline import amend
from thali_schema import limits
from thali_schema.db import tables

HELLO, ILL, THANKS = "namaste sir", "20 bache ulti kar rahe hai", "dhanyavad"
WORMS = "There were worms in the rice today"


def say(rig, *texts, name="c", **more):
    return rig.send(name, messages=[{"id": ascii(text), "text": text} for text in texts], **more)


def test_the_gravest_message_decides_in_any_order(rig):
    for n, texts in enumerate(permutations((HELLO, ILL, THANKS))):
        assert [say(rig, text, name=str(n)) for text in texts] == ["created", "updated", "updated"]
        rig.work()
        found = rig.complaint(str(n))
        assert (found.result.severity, found.urgent, found.text) == ("critical", True, None)
        assert tuple(each.text for each in found.messages) == texts
        assert say(rig, *texts, name=str(n)) == "repeat"


def test_a_message_joins_a_text_which_itself_cannot_differ(rig, visitor):
    rig.send("c", text=HELLO)
    rig.work()
    assert isinstance(rig.send("c", text=ILL), Conflict)
    say(rig, ILL, text=HELLO)
    rig.work()
    assert (rig.complaint("c").text, rig.result("c").severity) == (HELLO, "critical")
    assert visitor().queue("q=ulti") == {"critical": ["c"]}


def test_one_thought_in_several_messages_is_read_in_the_order_written(rig):
    words = ["pichle 5 din se", "school me khana", "nahi mila"]
    for n in (2, 0, 1):
        rig.send("c", messages=[{"text": words[n], "at": f"2026-06-01T13:0{n}:00+05:30"}])
        rig.work()
    assert [each.text for each in rig.complaint("c").messages] == words
    assert [(v.category, v.days) for v in rig.result("c").violations] == [("no_meals", 5)]


def test_another_text_under_a_messages_id_is_kept_too(rig):
    for text in (HELLO, ILL):
        rig.send("c", messages=[{"id": "m1", "text": text}])
    rig.work()
    assert rig.result("c").severity == "critical"


@pytest.mark.parametrize("action", ["acknowledge", "close"])
@pytest.mark.parametrize("words", [THANKS, "धन्यवाद सर", "ok", "Thank you for visiting", "🙏"])
def test_a_message_with_no_violation_reopens_no_case(rig, action, words):
    say(rig, ILL)
    rig.work()
    rig.label("c", "critical")
    before = rig.act("c", action, note="visited")
    say(rig, words)
    rig.work()
    assert rig.case("c").model_dump(exclude={"version"}) == before.model_dump(exclude={"version"})
    assert rig.result("c").severity == "critical"


@pytest.mark.parametrize(
    "words",
    ["aaj fir 5 bache bimar ho gaye", WORMS, "dal aaj bhi pani jaisi thi", f"{WORMS}\x1eok"],
)
def test_a_message_with_a_violation_reopens_it_though_it_is_no_graver(rig, words):
    say(rig, ILL)
    rig.work()
    rig.act("c", "close", note="visited")
    say(rig, THANKS)
    rig.work()
    say(rig, words)
    say(rig, "ok")
    rig.work()
    assert (rig.case("c").progress, rig.case("c").reopened) == ("new", True)


def test_a_message_is_in_sight_until_the_model_has_read_it(rig, visitor):
    rig.send("c", photos=[jpeg()])
    rig.work()
    rig.act("c", "close")
    say(rig, "bachon ki halat theek nahi hai")
    assert visitor().queue() == {"urgent": ["c"]}


def test_thanks_do_not_cover_a_photo_that_comes_with_them(rig):
    say(rig, WORMS)
    rig.work()
    rig.act("c", "close")
    say(rig, THANKS)
    rig.send("c", photos=[jpeg()])
    rig.work()
    assert rig.case("c").reopened


def test_thanks_leave_an_outbreak_as_it_was_and_news_does_not(rig, visitor):
    for name, text in (("c", ILL), ("d", "My daughter is in hospital since she ate lunch")):
        say(rig, text, name=name, metadata={"school_id": "10170100101"})
    rig.work()
    officer = visitor()

    def outbreak():
        return officer.api("/incidents").json()["incidents"][0]

    action = {"action": "acknowledge", "seen": outbreak()["version"]}
    officer.api(f"/incidents/{outbreak()['id']}/actions", action).raise_for_status()
    say(rig, THANKS)
    rig.work()
    assert outbreak()["progress"] == "acknowledged"
    say(rig, "ek bacha behosh ho gaya")
    rig.work()
    assert outbreak()["progress"] == "new"


def test_messages_past_the_limit_are_refused_and_the_rest_stays(rig):
    long = ["x" * (limits.TEXT_CHARACTERS - n) for n in range(6)]
    assert rig.send("c", messages=[{"text": each} for each in long[:5]]) == "created"
    assert isinstance(rig.send("c", messages=[{"text": long[5]}]), TooLarge)
    assert len(rig.complaint("c").messages) == 5


def test_erasure_takes_the_messages(rig):
    say(rig, ILL)
    amend.erase(rig.store, OFFICER, "c")
    with rig.store.read() as connection:
        assert not connection.execute(tables.messages.select()).all()
        assert "ulti" not in str(connection.execute(tables.complaints.select()).all())
