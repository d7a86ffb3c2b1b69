"""An officer's action covers only what she saw."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from tests.support.forms import hidden_fields, hidden_in
from tests.support.rig import OFFICER
from thali.domain.errors import Conflict
from thali.pipeline import amend
from thali.store import complaints
from thali.store.dialects import now
from thali.store.keys import Caller
from thali.store.scope import EVERYWHERE
from thali_schema.db import tables
from thali_schema.words import Role

COLLEAGUE = Caller("colleague", Role.REVIEW, EVERYWHERE)
ILL, WORSE = "Two children vomited after lunch", "40 are in hospital and one has died"
PRAISE, WORMS = "The lunch was very tasty today", "There were worms in the rice"
HANDLINGS = {
    "closed": lambda rig: rig.act("c", "close", note="visited", outcome="resolved"),
    "acknowledged": lambda rig: rig.act("c", "acknowledge"),
    "labelled low": lambda rig: rig.label("c", "low"),
}
each_handling = pytest.mark.parametrize("handle", HANDLINGS.values(), ids=HANDLINGS)


def scored(rig, name="c", text=None, **metadata):
    rig.send(name, text=text, metadata=metadata)
    rig.work()
    return rig.case(name)


def state(rig, name="c"):
    case = rig.case(name)
    return case.progress, case.level, case.reopened


def listed(officer, **query):
    return [each["id"] for each in officer.api("/complaints", **query).json()["complaints"]]


def trail(officer, name="c"):
    entries = officer.api(f"/complaints/{name}/actions").json()["actions"]
    return [(each["actor"], each["action"], each["detail"], each["note"]) for each in entries]


@each_handling
@pytest.mark.parametrize("news", [{"text": WORSE}, {"metadata": {"children_ill": 45}}])
def test_worse_news_brings_a_handled_critical_back_everywhere(rig, visitor, handle, news):
    scored(rig, text=ILL, children_ill=2)
    handle(rig)
    rig.edit("c", **news)
    assert state(rig) == ("new", "critical", True)  # even before any worker has read it
    rig.work()
    case, officer = rig.case("c"), visitor()
    assert state(rig) == ("new", "critical", True)
    assert (case.owner, case.closed_at, case.outcome) == (None, None, None)
    assert officer.queue() == officer.queue("level=critical") == {"critical": ["c"]}
    assert 'badge low"' not in officer.get("/").text and "Reopened" in officer.get("/").text
    assert listed(officer, min_severity="critical", progress="new") == ["c"]
    assert rig.feed()[-1].level == "critical"
    assert "<b>1</b> Critical" in officer.get("/overview").text
    assert trail(officer)[-1] == ("thali", "return", "evidence", None)


@each_handling
def test_harmless_news_leaves_a_case_as_it_was_once_the_model_has_read_it(rig, visitor, handle):
    scored(rig, text=PRAISE)
    handle(rig)
    before = rig.case("c")
    rig.send("c", metadata={"school_id": "7"})
    assert state(rig) == ("new", "low", True)
    rig.work()
    assert rig.case("c").version > before.version
    assert rig.case("c").model_copy(update={"version": before.version}) == before
    assert "return" not in [entry[1] for entry in trail(visitor())]


def test_news_that_is_low_but_doubtful_comes_back_near_the_top(rig, visitor):
    scored(rig, text=PRAISE)
    rig.act("c", "close")
    rig.send("c", photos=[b"not a photo"])
    rig.work()
    assert state(rig) == ("new", "low", True)
    assert visitor().queue() == {"urgent": ["c"]}


@pytest.mark.parametrize(
    ("label", "field"),
    [
        ("low", {"update": "one child has died"}),
        ("low", {"ambulance": 1}),
        ("critical", {"beds": 40}),
    ],
)
def test_news_in_a_field_that_the_model_cannot_judge_comes_back(rig, label, field):
    scored(rig, text=PRAISE)
    rig.label("c", label)
    rig.act("c", "close", note="visited")
    scored(rig, **field)
    assert state(rig) == ("new", label, True)


def test_grave_news_that_an_edit_takes_away_again_stays_back(rig):
    scored(rig, text=PRAISE)
    rig.act("c", "close")
    for text in (WORSE, PRAISE):
        rig.edit("c", text=text)
    rig.work()
    assert state(rig) == ("new", "low", True)


@each_handling
def test_a_repeat_reopens_nothing(rig, handle):
    scored(rig, text=ILL, children_ill=2)
    handle(rig)
    before = rig.case("c")
    scored(rig, text=ILL, children_ill=2)
    rig.edit("c", text=ILL)
    assert rig.case("c") == before


@each_handling
def test_a_new_model_reopens_only_what_it_makes_critical(rig, handle):
    scored(rig, text=PRAISE)
    handle(rig)
    progress = rig.case("c").progress
    rig.rescore("graver", {PRAISE: "high"})
    rig.work()
    assert (rig.result("c").severity, *state(rig)[::2]) == ("high", progress, False)
    rig.rescore("gravest", {PRAISE: "critical"})
    rig.work()
    assert state(rig) == ("new", "critical", True)


def test_a_rollback_does_not_reopen_a_critical_that_she_has_seen(rig):
    scored(rig, text=ILL)
    rig.label("c", "low")
    for name, verdicts in (("milder", {ILL: "medium"}), ("as before", {})):
        rig.rescore(name, verdicts)
        rig.work()
    assert (rig.result("c").severity, state(rig)) == ("critical", ("new", "low", False))


def test_a_level_set_during_scoring_stands_but_covers_no_later_news(rig):
    rig.send("c", text=WORMS)
    rig.label("c", "low")
    rig.work()
    assert state(rig) == ("new", "low", False)
    scored(rig, children_ill=45)
    assert state(rig) == ("new", "critical", True)


@pytest.mark.parametrize(("text", "progress"), [(ILL, "new"), (WORMS, "new"), (PRAISE, "closed")])
def test_a_case_closed_before_its_score_comes_back_if_that_is_grave(rig, text, progress):
    rig.send("c", text=text)
    rig.act("c", "close")
    rig.work()
    assert rig.case("c").progress == progress


def test_a_provisional_score_does_not_lower_a_case(rig):
    scored(rig, text=PRAISE, children_ill=2)
    rig.edit("c", metadata={"children_ill": 45})
    rig.let_time_pass()
    rig.work("fusion")
    assert (rig.result("c").severity, rig.case("c").level) == ("low", "critical")
    rig.edit("c", metadata={"children_ill": 0})
    rig.work()
    assert rig.case("c").level == "low"


def test_only_a_label_from_a_fresh_page_outranks_later_news_again(rig):
    scored(rig, text=PRAISE)
    rig.label("c", "low")
    scored(rig, children_ill=3)
    rig.label("c", "low")  # a program that sends its labels again
    rig.act("c", "acknowledge")
    assert state(rig) == ("acknowledged", "critical", False)
    assert rig.label("c", "low", seen=rig.case("c").version).level == "low"
    assert (state(rig), rig.feed()[-1].level) == (("acknowledged", "low", False), "low")


def test_a_graver_label_is_news_to_all_but_the_owner(rig):
    scored(rig, text=PRAISE)
    rig.act("c", "acknowledge")
    rig.label("c", "medium")
    assert state(rig) == ("acknowledged", "medium", False)
    rig.label("c", "high", COLLEAGUE)
    assert state(rig) == ("new", "high", True)
    rig.act("c", "close")
    rig.label("c", "critical")
    assert state(rig) == ("new", "critical", True)


@pytest.mark.parametrize("button", ["close", "acknowledge", "low"])
def test_a_stale_page_overrides_no_colleague_and_keeps_the_note(rig, visitor, button):
    seen = scored(rig, text=PRAISE).version
    rig.label("c", "critical", COLLEAGUE)
    refused = visitor().submit("/complaints/c", button, seen=seen, note="my long note")
    assert (refused.status_code, "my long note</textarea>" in refused.text) == (409, True)
    assert state(rig) == ("new", "critical", False)
    assert len(trail(visitor())) == 1


def test_a_colleagues_note_or_taking_over_makes_a_page_stale(rig, visitor):
    scored(rig, text=WORMS)
    officer = visitor()
    page = hidden_fields(officer, "/complaints/c")
    rig.act("c", "note", COLLEAGUE, note="The head rang: 20 are in hospital")
    refused = officer.post("/complaints/c", data=page | {"action": "close"})
    assert refused.status_code == 409
    assert refused.text.index("20 are in hospital") < refused.text.index('id="handle"')
    page = hidden_in(officer.submit("/complaints/c", "acknowledge"))
    rig.act("c", "acknowledge", COLLEAGUE)
    assert officer.post("/complaints/c", data=page | {"action": "reopen"}).status_code == 409
    assert rig.case("c").owner == "colleague"


def test_a_note_from_a_stale_page_is_saved_and_she_is_told_to_look_again(rig, visitor):
    seen = scored(rig, text=PRAISE).version
    scored(rig, children_ill=45)
    page = visitor().submit("/complaints/c", "note", seen=seen, note="rang the school").text
    assert "rang the school" in page and "It has changed since you saw it" in page
    assert 'id="done"' not in page  # which would scroll past the news


def test_a_card_says_why_it_is_grave_where_its_first_words_do_not(rig, visitor):
    scored(rig, "count", PRAISE, children_ill=45)
    scored(rig, "long", f"{PRAISE}. " * 20 + "Three girls vomited after eating.")
    scored(rig, "plain", ILL)
    assert re.findall('class="why">(.*?)<', visitor().get("/").text) == [
        "The details report 45 children ill",
        "The text says: “Three girls vomited after eating.”",
    ]


def test_the_api_takes_a_case_from_new_to_closed_and_back(rig, visitor):
    seen, officer = scored(rig, text=ILL).version, visitor()

    def act(action, **more):
        return officer.api("/complaints/c/actions", {"action": action, **more})

    assert act("acknowledge", seen=seen - 1).status_code == 409
    assert (
        officer.api("/complaints/c/label", {"severity": "low", "seen": 0}, "PUT").status_code == 409
    )
    for wrong in (act("close"), act("note"), act("reopen", outcome="resolved"), act("burn")):
        assert wrong.status_code == 422
    taken = act("acknowledge", seen=seen).json()["case"]
    assert (taken["progress"], taken["owner"]) == ("acknowledged", "review")
    without_note = act("close", seen=taken["version"], note=" \u200b")
    assert (without_note.status_code, without_note.json()["errors"][0]["field"]) == (422, "note")
    closed = act("close", seen=taken["version"], note="all home", outcome="resolved").json()["case"]
    assert (closed["owner"], closed["outcome"], closed["due_at"]) == ("review", "resolved", None)
    assert abs(datetime.fromisoformat(closed["closed_at"]) - datetime.now(UTC)) < timedelta(
        minutes=1
    )
    assert (listed(officer, progress="closed"), listed(officer, progress="new")) == (["c"], [])
    act("note", note="the lab rang", seen=0)
    assert act("reopen").json()["case"]["owner"] is None
    assert trail(officer) == [
        ("review", "acknowledge", None, None),
        ("review", "close", "resolved", "all home"),
        ("review", "note", None, "the lab rang"),
        ("review", "reopen", None, None),
    ]
    assert visitor("read").api("/complaints/c/actions", {"action": "reopen"}).status_code == 403
    stranger = visitor(district="Agra")
    assert stranger.api("/complaints/c/actions", {"action": "reopen"}).status_code == 404
    assert stranger.api("/complaints/c/actions").status_code == 404


def test_a_retry_or_a_double_tap_acts_once_but_never_on_later_news(rig, visitor):
    seen = scored(rig, text=ILL).version
    for _ in range(2):
        rig.act("c", "note", note="rang the school")
    for _ in range(2):
        rig.act("c", "close", seen=seen, note="all home")
    assert [entry[1] for entry in trail(visitor())] == ["note", "close"]
    with pytest.raises(Conflict):
        rig.act("c", "close", COLLEAGUE, seen=seen, note="nothing in it")
    rig.edit("c", text=WORSE)
    with pytest.raises(Conflict):
        rig.act("c", "close", seen=seen, note="all home")
    rig.act("c", "close", note="all home")
    assert trail(visitor())[-1] == ("officer", "close", None, "all home")


def test_the_level_filters_go_by_labels(rig, visitor):
    for name, text, label in (("raised", PRAISE, "high"), ("lowered", ILL, "low")):
        scored(rig, name, text)
        rig.label(name, label)
    assert listed(visitor(), min_severity="high") == ["raised"]
    assert listed(visitor(), severity="low") == ["lowered"]


def test_setting_a_level_loses_no_note(rig, visitor):
    scored(rig, text=WORMS)
    rig.label("c", "high", note="seen on a visit")
    officer = visitor()
    officer.submit("/complaints/c", "medium")
    assert rig.complaint("c").label.note == "seen on a visit"
    page = officer.submit("/complaints/c", "low", note="the cook explained").text
    assert "seen on a visit" in page and "the cook explained" in page


def test_a_case_is_due_by_its_level_and_shows_when_it_is_overdue(rig, visitor):
    def hours_left(name):
        return round((rig.case(name).due_at - datetime.now(UTC)) / timedelta(hours=1))

    for name, text in (("ill", ILL), ("taken", ILL), ("worms", WORMS), ("praise", PRAISE)):
        scored(rig, name, text)
    rig.act("taken", "acknowledge")
    assert list(map(hours_left, ("ill", "taken", "worms", "praise"))) == [1, 48, 24, 168]
    officer = visitor()
    assert listed(officer, overdue=True) == [] and "Overdue" not in officer.get("/").text

    with rig.store.write() as connection:
        connection.execute(update(tables.complaints).values(waiting_since=now(-30 * 3600)))
    assert listed(officer, overdue=True) == ["worms", "ill"]
    assert listed(officer, overdue=False) == ["praise", "taken"]
    assert officer.queue("overdue=true") == {"critical": ["ill"], "high": ["worms"]}
    page = officer.get("/").text
    assert (page.count(">Overdue<"), "2 overdue" in page) == (2, True)
    scored(rig, "praise", children_ill=4)
    assert hours_left("praise") == 1


def test_training_learns_from_what_was_no_complaint_and_from_no_outdated_label(rig):
    def taught():
        with rig.store.read() as connection:
            return {row.id: row.taught_level for row in complaints.labelled(connection)}

    for name in ("spam", "outdated", "placed", "erased"):
        scored(rig, name, WORMS)
    for name in ("spam", "erased"):
        rig.act(name, "close", outcome="not_a_complaint")
    amend.erase(rig.store, OFFICER, "erased")
    rig.label("outdated", "medium")
    rig.label("placed", "high")
    scored(rig, "outdated", children_ill=9)
    scored(rig, "placed", district="Saran")
    assert taught() == {"spam": "low", "placed": "high"}
    rig.act("spam", "reopen")
    assert taught() == {"placed": "high"}


@pytest.mark.parametrize("scored_first", [True, False])
def test_a_blind_label_hides_no_poisoning_whichever_comes_first(rig, scored_first):
    rig.send("c", metadata={"children_ill": 12})
    if scored_first:
        rig.work()
    rig.label("c", "low", blind=True)
    rig.work()
    assert (state(rig), rig.result("c").label) == (("new", "critical", True), "low")
    rig.label("c", "low", seen=rig.case("c").version)
    assert rig.case("c").level == "low"
