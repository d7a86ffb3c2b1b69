"""What becomes of violations: revisions, cases, the filter, and who may see their quotes."""

import json
import logging
from itertools import chain

import pytest
from sqlalchemy import select, update

from tests.support.rig import OFFICER, jpeg
from tests.support.scripted import naming_nothing, rescore, script, verdict_of
from thali.pipeline import amend
from thali_schema.db import tables


@pytest.fixture
def tell(rig):
    script(rig)

    def file(complaint_id, text, **fields):
        rig.send(complaint_id, text=text, metadata=fields)
        rig.work()

    return file


@pytest.fixture
def having(visitor):
    officer = visitor()

    def ids(category, who=officer, **query):
        page = who.api("/complaints", category=category, **query).raise_for_status().json()
        return [each["id"] for each in page["complaints"]]

    return ids


def test_the_list_takes_a_category_beside_other_filters_and_pages(rig, tell, having, visitor):
    tell("a", "spoiled\nspoiled: again\nhygiene", district="Gaya")
    tell("b", "theft", district="Gaya")
    tell("c", "spoiled", district="Saran")
    rig.act("c", "close")
    assert [having(name) for name in ("spoiled", "hygiene", "injury")] == [["c", "a"], ["a"], []]
    assert having("spoiled", progress="new") == having("spoiled", visitor(district="Gaya")) == ["a"]
    first = visitor().api("/complaints", category="spoiled", limit=1).json()
    assert having("spoiled", after=first["cursor"]) == ["a"]


def test_an_unknown_category_is_refused_with_the_known_ones(visitor):
    reply = visitor().api("/complaints", category="worms")
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "category")
    assert "'contamination'" in reply.json()["detail"]


def test_the_queue_takes_a_category_and_follows_each_case(rig, tell, visitor):
    for name, text in (("a", "spoiled: milk"), ("b", "illness\nspoiled"), ("c", "theft: milk")):
        tell(name, text)
    tell("d", "spoiled: eggs")
    queue = visitor().queue
    assert queue("category=spoiled") == {"critical": ["b"], "high": ["a", "d"]}
    assert queue("category=spoiled&q=milk") == {"high": ["a"]}
    assert queue("category=spoiled&band=2&after=1") == {"high": ["d"]}
    assert queue("category=spoiled&overdue=true") == {}
    rig.act("a", "close")
    rig.act("d", "acknowledge")
    rig.label("b", "medium")
    shown = {"medium": ["b"], "high-acknowledged": ["d"], "closed": ["a"]}
    assert queue("category=spoiled&show=all") == shown
    rig.act("a", "reopen")
    rig.act("d", "reopen")
    rig.act("a", "acknowledge")
    rig.act("a", "reopen")
    assert queue("category=spoiled&level=high") == {"high": ["d", "a"]}


def test_an_edit_takes_the_old_text_out_of_the_result_and_the_filter(rig, tell, having):
    tell("a", "theft: by Ramesh", district="Gaya")
    rig.edit("a", text="hygiene")
    rig.work()
    assert (having("theft"), having("hygiene")) == ([], ["a"])
    rig.edit("a", text=None)
    rig.work()
    assert rig.complaint("a").result_is_current and rig.result("a").violations == []
    assert having("hygiene") == []


def test_a_quote_is_kept_nowhere_after_erasure(rig, tell, having, visitor, caplog):
    def stored():
        with rig.store.read() as connection:
            rows = [connection.execute(select(t)).all() for t in tables.metadata.sorted_tables]
        return " ".join(map(str, chain.from_iterable(chain(*rows))))

    caplog.set_level(logging.DEBUG, "thali")
    tell("a", "no_meals 4: Ramesh locked it", school_id="1")
    rig.label("a", "high")
    assert "Ramesh" in stored()
    admin = visitor("admin")
    metrics = admin.get("/metrics", headers={"Authorization": f"Bearer {admin.key}"})
    assert "Ramesh" not in caplog.text + metrics.raise_for_status().text
    amend.erase(rig.store, OFFICER, "a")
    assert "Ramesh" not in stored() and "no_meals" not in stored()
    assert [each.violations for each in rig.feed()] == [[]]
    assert having("no_meals") == []


def test_a_poller_that_lost_a_complaint_gets_no_quote(rig, tell, having, visitor):
    tell("a", "theft: by Ramesh", district="Gaya")
    rig.edit("a", metadata={"district": "Saran"})
    rig.work()
    gaya, saran = visitor(district="Gaya"), visitor(district="Saran")
    [moved] = gaya.api("/results").json()["results"]
    assert (moved["moved"], moved["violations"], having("theft", gaya)) == (True, [], [])
    assert "Ramesh" in saran.api("/results").text


@pytest.mark.parametrize("has_codes", [True, False])
def test_a_result_of_an_earlier_release_is_served_with_no_violations(rig, tell, visitor, has_codes):
    tell('","violations":', "high")
    with rig.store.write() as connection:
        old = json.loads(connection.scalar(select(tables.results.c.document)))
        for key in ("violations", *["reason_codes"] * (not has_codes)):
            del old[key]
        document = json.dumps(old, separators=(",", ":"))
        connection.execute(update(tables.results).values(document=document))
    [served] = visitor().api("/results").json()["results"]
    assert served["violations"] == [] and "reason_codes" not in served


@pytest.mark.usefixtures("scripted_days")
def test_a_new_model_publishes_other_categories_or_days_but_not_other_quotes(rig, tell):
    tell("a", "high")
    answers = (("no_meals", 2), ("no_meals 3", 3), ("no_meals 3: reworded", 3), ("theft", 4))
    for n, (answer, revision) in enumerate(answers):
        rescore(rig, f"model-{n}", lambda text, answer=answer: verdict_of(answer))
        assert rig.result("a").revision == revision


@pytest.mark.parametrize("text", ["spoiled", "illness\npoison_or_animal"])
def test_naming_the_violations_of_a_closed_case_changes_nothing_else(rig, tell, having, text):
    script(rig, naming_nothing)
    tell("a", text)
    closed = rig.act("a", "close", note="visited")
    rescore(rig, "second")
    assert having(text.split()[0]) == ["a"]
    assert rig.case("a") == closed


def test_new_evidence_of_another_critical_violation_reopens_a_critical_case(rig, tell, having):
    tell("a", "injury")
    rig.act("a", "close", note="bandaged")
    rig.edit("a", text="injury\npoison_or_animal")
    rig.work()
    assert (rig.case("a").progress, rig.case("a").reopened) == ("new", True)
    assert having("poison_or_animal", progress="new") == ["a"]


def test_a_provisional_result_takes_no_category_back(rig, tell, having):
    tell("a", "spoiled")
    rig.edit("a", text="spoiled: milk", photos=[jpeg()])
    rig.let_time_pass()
    rig.work("fusion")
    assert (rig.result("a").violations, having("spoiled")) == ([], ["a"])
