"""A form's words that come in a field, and not as `text`."""

import pytest

from tests.support.rig import jpeg
from thali.pipeline.merge import MergedComplaint

TAKEN_ILL, COLD = "Two girls were taken to the PHC after lunch", "Rice was cold today again"


@pytest.mark.parametrize(("words", "level"), [(TAKEN_ILL, "critical"), (COLD, "low")])
def test_a_description_is_read_as_the_text_that_a_complaint_lacks(rig, visitor, words, level):
    rig.send("c", metadata={"Description": words})
    rig.work()
    assert rig.result("c").severity == level
    assert (rig.complaint("c").text, rig.complaint("c").messages) == (None, [])
    assert words in visitor().get("/complaints/c").text


def test_a_changed_description_is_read_again_and_a_removed_one_no_longer(rig):
    rig.send("c", metadata={"Detail": COLD, "district": "Gaya"})
    rig.work()
    rig.send("c", metadata={"Detail": TAKEN_ILL}, update="always")
    rig.work()
    assert rig.result("c").severity == "critical"
    rig.edit("c", metadata={"Detail": None})
    rig.work()
    assert (rig.result("c").severity, rig.result("c").violations) == (None, [])


def test_a_text_that_comes_later_leaves_the_description_to_a_person(rig):
    rig.send("c", metadata={"Description": TAKEN_ILL})
    rig.work()
    rig.send("c", text=COLD)
    rig.work()
    assert rig.result("c").needs_review


def test_a_description_that_an_earlier_release_stored_is_read_with_the_next_part(rig, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(MergedComplaint, "further", None)
        rig.send("c", metadata={"Description": TAKEN_ILL})
        rig.work()
    rig.send("c", photos=[jpeg()])
    rig.work()
    assert rig.result("c").severity == "critical"
