"""One row or one sender harms no other, and reaches no place but its own."""

import random

import pytest
from sqlalchemy import select, text

from tests.support.rig import OFFICER, jpeg
from thali.domain.errors import Conflict, OutOfScope, TooLarge
from thali.pipeline import amend
from thali.pipeline.intake import Arrival, accept
from thali.store import failures
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.complaints import Submission
from thali_schema.db import tables

ILL = "Twenty children are vomiting"
SARAN, GAYA = Scope("Bihar", "Saran"), Scope("Bihar", "Gaya")
TOO_MANY = {"photos": [b"junk %d" % n for n in range(10)], "photo_errors": ["not found"]}


def send(rig, scope, name="c", **parts):
    arrival = Arrival("office", Submission(id=name, **parts), scope)
    return accept(rig.store, rig.wake, [arrival])[0].outcome


def heard(rig, scope):
    return [(each.status, each.moved, each.severity) for each in rig.feed(scope=scope)]


def test_the_longest_place_names_fit_every_index(rig, visitor):
    dice = random.Random(0)
    names = ("state", "district", "school_id", "kitchen_id")
    place = {
        name: "".join(chr(dice.randint(0x20000, 0x2A000)) for _ in range(256)) for name in names
    }
    for n in (1, 2):
        rig.send(str(n), metadata={"children_ill": n, **place})
    rig.work()
    rig.label("1", "critical")
    officer = visitor(state=place["state"], district=place["district"])
    assert len(officer.api("/complaints", **place).json()["complaints"]) == 2
    assert len(officer.api("/incidents").json()["incidents"]) == 1
    assert visitor(state=place["state"][:-1] + "x").queue() == {}


def test_a_complaint_whose_summary_is_refused_is_scored_listed_and_can_be_closed(rig, visitor):
    trigger = "CREATE TRIGGER refuse BEFORE INSERT ON summaries WHEN NEW.complaint_key = 2"
    trigger += " BEGIN SELECT RAISE(ABORT, 'no'); END"
    check = "ALTER TABLE summaries ADD CHECK (complaint_key <> 2)"
    with rig.store.write() as connection:
        connection.execute(text(trigger if rig.store.is_sqlite else check))
    for name in ("before", "bad", "after"):
        rig.send(name, metadata={"children_ill": 4})
    rig.work()
    assert visitor().queue() == {"critical": ["before", "bad", "after"]}
    with rig.store.read() as connection:
        assert [(f.complaint_id, f.pool) for f in failures.find(connection)] == [("bad", "fusion")]
    assert rig.act("bad", "close", note="visited").progress == "closed"


def test_a_first_request_that_is_refused_leaves_nothing_behind(rig):
    assert isinstance(rig.send("c", text=ILL, **TOO_MANY), TooLarge)
    with rig.store.read() as connection:
        assert connection.execute(select(tables.complaints)).all() == []
    both = [Submission(id="c", text="other words", **TOO_MANY), Submission(id="c", text=ILL)]
    _, second = accept(rig.store, rig.wake, [Arrival("helpline", each) for each in both])
    rig.work()
    assert (second.outcome, rig.complaint("c").text) == ("created", ILL)
    assert rig.result("c").severity == "critical"


def test_fields_may_not_add_up_to_more_than_the_limit(rig):
    outcomes = [rig.send("c", metadata={f"{n}": "x" * 20_000}) for n in range(10)]
    assert outcomes[8] == "updated" and isinstance(outcomes[9], TooLarge)
    with pytest.raises(TooLarge):
        rig.edit("c", metadata={"more": "x" * 20_000})


def test_a_districts_key_sends_for_its_district_only(rig, visitor):
    for place in ({"district": "Gaya"}, {"state": "Assam", "district": "Saran"}):
        assert isinstance(send(rig, SARAN, text=ILL, metadata=place), OutOfScope)
    assert send(rig, SARAN, text=ILL) == "created"
    assert visitor(district="Saran").queue() == {"urgent": ["c"]}  # though it names no place
    assert send(rig, SARAN, metadata={"district": " SARAN"}) == "updated"
    assert visitor(state="Bihar").queue() == {"urgent": ["c"]}

    officer = visitor(district="Saran")
    elsewhere = {"id": "d", "metadata": {"district": "Gaya"}}
    assert officer.api("/complaints", elsewhere).status_code == 403
    batch = officer.api("/batches", {"complaints": [elsewhere, {"text": ILL}]}).json()["outcomes"]
    assert [each["status"] for each in batch] == [403, 202]


@pytest.mark.parametrize("first", [SARAN, Scope("Bihar"), EVERYWHERE])
def test_a_key_of_the_same_name_alters_no_complaint_outside_its_district(rig, first):
    send(rig, first, text=ILL)
    for parts in ({"metadata": {"district": "Gaya"}}, {"photos": [jpeg()]}, {"text": ILL}):
        assert isinstance(send(rig, GAYA, **parts), Conflict)
    assert send(rig, EVERYWHERE, metadata={"children_ill": 3}) == "updated"


def test_a_district_hears_that_its_complaint_was_moved_and_erased_and_nothing_more(rig):
    send(rig, SARAN, text=ILL, metadata={"district": "Saran"})
    rig.work()
    rig.edit("c", metadata={"district": "Gaya"})
    rig.work()
    assert isinstance(send(rig, SARAN, metadata={"children_ill": 0}), Conflict)
    assert send(rig, GAYA, metadata={"children_ill": 20}) == "updated"
    rig.work()
    assert heard(rig, SARAN) == [("erased", True, None)]
    assert "vomiting" not in rig.feed(scope=SARAN)[0].model_dump_json()
    assert heard(rig, GAYA) == heard(rig, Scope("Bihar")) == [("complete", False, "critical")] * 3
    amend.erase(rig.store, OFFICER, "c")
    assert heard(rig, SARAN) == heard(rig, GAYA) == [("erased", False, None)]
    assert heard(rig, Scope("Bihar", "Patna")) == []


def test_each_district_hears_of_a_move_by_a_later_part_or_in_quick_succession(rig):
    send(rig, SARAN, text=ILL)
    rig.work()
    send(rig, EVERYWHERE, metadata={"district": "Gaya"})
    rig.edit("c", metadata={"district": "Patna"})
    rig.work()
    assert heard(rig, SARAN) == heard(rig, GAYA) == [("erased", True, None)]


def test_a_complaint_whose_every_result_is_refused_stops_no_other(rig, visitor):
    trigger = "CREATE TRIGGER refuse BEFORE INSERT ON results WHEN NEW.complaint_key = 1"
    trigger += " BEGIN SELECT RAISE(ABORT, 'no'); END"
    check = "ALTER TABLE results ADD CHECK (complaint_key <> 1)"
    with rig.store.write() as connection:
        connection.execute(text(trigger if rig.store.is_sqlite else check))
    for name in ("bad", "after"):
        rig.send(name, text=ILL)
    rig.work()
    assert visitor().queue() == {"critical": ["after"], "urgent": ["bad"]}
    with rig.store.read() as connection:
        assert [failure.complaint_id for failure in failures.find(connection)] == ["bad"]
