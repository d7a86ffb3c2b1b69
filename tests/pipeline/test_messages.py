"""Several messages add up to one complaint."""

from itertools import permutations

import pytest

from tests.support.rig import OFFICER, jpeg
from thali.domain.errors import Conflict, TooLarge
from thali.pipeline import amend
from thali.store.scope import EVERYWHERE
from thali.triage import similar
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


def test_the_same_words_at_another_time_are_no_repeat(rig):
    monday, thursday = (
        [{"text": ILL, "at": f"2026-06-0{n}T13:00:00.123456+05:30"}] for n in (1, 4)
    )
    rig.send("c", messages=monday)
    rig.work()
    rig.act("c", "close", note="visited")
    sent = [rig.send("c", messages=each) for each in (monday, [{"text": ILL}], thursday, thursday)]
    rig.work()
    assert (sent, rig.case("c").reopened) == (["repeat", "repeat", "updated", "repeat"], True)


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


@pytest.mark.parametrize(
    ("words", "answer", "level", "category"),
    [
        ("dal me chipkali thi", "nahi", "critical", "poison_or_animal"),
        ("chawal me kide the", "nahi sir", "high", "contamination"),
        ("the milk smelt of pesticide", "photo nahi hai", "critical", "poison_or_animal"),
    ],
)
def test_an_answer_to_something_else_takes_back_no_message(rig, words, answer, level, category):
    say(rig, HELLO, words, answer)
    rig.send("text", text=words, messages=[{"text": answer}])
    rig.work()
    for result in map(rig.result, ("c", "text")):
        assert (result.severity, result.violations[0].category) == (level, category)
        assert words in result.violations[0].quote


def test_a_message_that_the_next_may_take_back_goes_to_a_person(rig):
    say(rig, "chawal me kide the", "nahi")
    rig.work()
    assert rig.result("c").needs_review
    assert "graver by itself" in rig.result("c").reasons[-1]


def test_the_rows_of_single_messages_are_kept_apart_from_the_complaints_own(rig):
    say(rig, WORMS, "nahi")
    rig.send("same", text=f"{WORMS}\nnahi")
    rig.work()
    assert similar.nearest(rig.store, "c", EVERYWHERE, 1)[0].similarity > 0.999


def reopens(rig, first, *follow_ups, action="close"):
    """Those of the follow-ups that bring back a case which began with `first`."""
    for n in range(len(follow_ups)):
        say(rig, first, name=str(n))
    rig.work()
    for n, words in enumerate(follow_ups):
        rig.label(str(n), "low") if action == "label" else rig.act(str(n), action, note="visited")
        say(rig, words, name=str(n))
    rig.work()
    return tuple(words for n, words in enumerate(follow_ups) if rig.case(str(n)).reopened)


@pytest.mark.parametrize("action", ["close", "label"])
@pytest.mark.parametrize("first", [ILL, WORMS])
def test_words_that_lean_on_the_earlier_ones_reopen_a_case(rig, first, action):
    news = ("abhi bhi wahi haal hai", "आज फिर से", "now 40", "thanks but nobody came", "bachao")
    assert reopens(rig, first, *news, "shukriya sir", "ok bye", action=action) == news


def test_a_critical_case_reopens_for_all_but_thanks_and_good_news(rig):
    news = ("wo chali gayi", "doctor ne jawab de diya")
    assert reopens(rig, ILL, *news, "शुक्रिया", "ab sab theek hai", "no problem") == news


def test_only_a_plea_reopens_a_low_case(rig):
    talk = ("abhi bhi wahi haal hai", "mera naam Sunita hai")
    assert reopens(rig, "khana thanda tha", *talk, "please help") == ("please help",)
