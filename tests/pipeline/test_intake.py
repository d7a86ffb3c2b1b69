from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.rig import OFFICER, jpeg
from thali.domain.errors import Conflict, Erased, TooLarge
from thali.pipeline import amend
from thali.pipeline.intake import Arrival, accept
from thali_schema.complaints import Edit, Submission


def test_parts_join_in_any_number_of_arrivals_and_repeats_change_nothing(rig):
    arrivals = [{"metadata": {"state": "Bihar"}}, {"text": "dal"}, {"photos": [jpeg()]}]
    assert [rig.send("c", **parts) for parts in arrivals] == ["created", "updated", "updated"]
    rig.work()
    assert [rig.send("c", **parts) for parts in arrivals] == ["repeat"] * 3
    rig.work()
    assert [result.revision for result in rig.feed()] == [1]


@pytest.mark.parametrize(
    ("second", "field"),
    [
        ({"text": "other words"}, "text"),
        ({"metadata": {"state": "Assam"}}, "metadata.state"),
        ({"text": "dal", "sender": "stranger"}, "id"),
    ],
)
def test_a_colliding_report_neither_overwrites_nor_joins(rig, second, field):
    rig.send("c", text="dal", metadata={"state": "Bihar"})
    before = rig.complaint("c")
    refusal = rig.send("c", photos=[jpeg()], **second)
    assert isinstance(refusal, Conflict)
    assert refusal.field == field
    assert rig.complaint("c") == before


def test_one_batch_may_hold_several_parts_of_one_complaint(rig):
    parts = [{"metadata": {"a": 1}}, {"text": "dal"}, {"text": "rice"}, {"metadata": {"a": 1.0}}]
    arrivals = [Arrival("helpline", Submission(id="c", **each)) for each in parts]
    created, updated, refused, repeat = (t.outcome for t in accept(rig.store, rig.wake, arrivals))
    assert (created, updated, repeat) == ("created", "updated", "repeat")
    assert isinstance(refused, Conflict)
    rig.work()
    assert rig.complaint("c").text == "dal"
    assert rig.result("c").modalities["text"].state == "done"


def test_overlapping_batches_in_opposite_orders_create_each_complaint_once(rig):
    def send(n):
        ids = range(200) if n % 2 else reversed(range(200))
        batch = [Arrival("s", Submission(id=i, metadata={f"field{n}": n})) for i in ids]
        return [each.outcome for each in accept(rig.store, rig.wake, batch)]

    with ThreadPoolExecutor(4) as threads:
        outcomes = [outcome for batch in threads.map(send, range(4)) for outcome in batch]
    assert (outcomes.count("created"), outcomes.count("updated")) == (200, 600)
    assert len(rig.complaint("7").metadata) == 4


def test_limits_hold_across_arrivals(rig):
    rig.send("c", photos=[jpeg(size=(9, 9 + n)) for n in range(10)], metadata={"first": 1})
    assert isinstance(rig.send("c", photos=[jpeg()]), TooLarge)
    assert isinstance(rig.send("c", metadata={f"f{n}": n for n in range(500)}), TooLarge)
    assert rig.send("c", text="the text still gets in") == "updated"


def test_a_photo_that_was_reported_missing_is_made_good_when_it_comes(rig):
    without = {"text": "fine", "photo_errors": ["a.jpg: no such file"]}
    rig.send("c", **without)
    rig.work()
    assert rig.result("c").modalities["image"].state == "failed"
    rig.send("c", text="fine", photos=[jpeg()])
    assert rig.send("c", **without) == "repeat"
    rig.work()
    image = rig.result("c").modalities["image"]
    assert (image.state, image.error) == ("done", None)


def test_after_an_edit_the_old_values_are_kept_and_their_redelivery_is_a_repeat(rig):
    first = {"text": "The food was tasty", "metadata": {"a": 1, "b": 2}, "photos": [jpeg()]}
    rig.send("c", **first)
    rig.work()
    change = Edit(text="Ten children are in hospital", metadata={"a": 5, "b": None}, photos=[])
    amend.edit(rig.store, rig.wake, OFFICER, "c", change)
    assert rig.send("c", **first) == "repeat"
    rig.work()
    edited = rig.complaint("c")
    assert (edited.metadata, edited.photos) == ({"a": 5}, [])
    old = {"text": "The food was tasty", "metadata.a": 1, "metadata.b": 2}
    assert {value.field: value.value for value in edited.edits} == old
    assert (edited.result.revision, edited.result.severity) == (2, "critical")
    assert edited.result.modalities["image"].state == "absent"


def test_an_erased_complaint_does_not_come_back_when_it_is_redelivered(rig):
    rig.send("c", text="dal")
    amend.erase(rig.store, OFFICER, "c")
    assert isinstance(rig.send("c", text="dal"), Erased)
