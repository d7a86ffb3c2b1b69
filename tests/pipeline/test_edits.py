"""What a sender sends again with `update`, as the rows of a growing export are."""

import pytest

from tests.support.rig import jpeg
from thali.domain.errors import Conflict

COLD, ILL = "Rice was cold", "Twenty children are vomiting after lunch"


def old_values(rig, name="c"):
    return [(each.field, each.value) for each in rig.complaint(name).edits]


def test_a_changed_status_does_not_hold_back_a_new_count(rig):
    rig.send("c", text=COLD, metadata={"status": "open", "children_ill": 0})
    rig.work()
    later = {"text": COLD, "metadata": {"status": "visited", "children_ill": 9}}
    assert isinstance(rig.send("c", **later), Conflict)
    assert rig.send("c", update="if_same", **later) == "updated"
    rig.work()
    assert rig.result("c").severity == "critical"
    assert sorted(old_values(rig)) == [("metadata.children_ill", 0), ("metadata.status", "open")]
    assert rig.send("c", update="if_same", **later) == "repeat"


def test_another_text_is_an_edit_only_when_the_sender_insists(rig):
    rig.send("c", text=COLD)
    rig.work()
    assert isinstance(rig.send("c", text=ILL, update="if_same"), Conflict)
    assert rig.send("c", text=ILL, update="always") == "updated"
    rig.work()
    assert (rig.complaint("c").text, rig.result("c").severity) == (ILL, "critical")
    assert old_values(rig) == [("text", COLD)]


def test_a_further_answer_in_a_row_is_the_same_record(rig):
    rig.send("c", text=COLD)
    assert rig.send("c", text=f"{ILL}\n{COLD}", update="if_same") == "updated"


def test_a_row_with_no_text_is_known_by_its_photo(rig):
    rig.send("c", photos=[jpeg()], metadata={"children_ill": 0})
    more = {"metadata": {"children_ill": 4}, "update": "if_same"}
    assert isinstance(rig.send("c", photos=[jpeg("green")], **more), Conflict)
    assert rig.send("c", photos=[jpeg()], **more) == "updated"


def test_another_offices_row_with_the_same_number_and_words_is_no_edit(rig):
    def send(**fields):
        return rig.send("7", text="No meal served", metadata=fields, update="if_same")

    send(district="Saran", school_id="10170100101")
    assert isinstance(send(district="Gaya", school_id="10350100101"), Conflict)
    assert send(district="Saran", school_id="10170100102") == "updated"


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "the older last"])
def test_an_older_export_never_takes_back_the_news(rig, order):
    texts = [COLD, f"{COLD}. {ILL}"]
    for text in texts[::order] * 2:
        rig.send("c", text=text, update="always")
    assert rig.complaint("c").text == texts[1]


def test_an_export_does_not_undo_an_officers_correction(rig):
    rig.send("c", text=COLD, metadata={"district": "Gaya"})
    rig.edit("c", metadata={"district": "Saran"})
    assert rig.send("c", text=COLD, metadata={"district": "Gaya"}, update="always") == "repeat"


def test_only_its_own_sender_may_edit(rig):
    rig.send("c", text=ILL)
    assert isinstance(rig.send("c", sender="school", text=COLD, update="always"), Conflict)


@pytest.mark.parametrize("is_scored", [True, False])
def test_a_poisoning_that_its_sender_edits_away_stays_in_sight(rig, visitor, is_scored):
    rig.send("c", text=ILL)
    if is_scored:
        rig.work()
    rig.send("c", text="The lunch was tasty", update="always")
    rig.work()
    assert (rig.result("c").severity, visitor().queue()) == ("low", {"urgent": ["c"]})
    rig.act("c", "acknowledge")
    assert not rig.case("c").reopened


def test_an_edit_brings_back_a_closed_case(rig):
    rig.send("c", text=COLD, metadata={"children_ill": 0})
    rig.work()
    rig.act("c", "close")
    rig.send("c", text=COLD, metadata={"children_ill": 6}, update="if_same")
    rig.work()
    assert (rig.case("c").progress, rig.case("c").level) == ("new", "critical")


def test_the_same_value_under_another_of_a_fields_names_is_a_repeat(rig):
    rig.send("c", text=COLD, metadata={"Kitchen": "K-12"})
    assert rig.send("c", text=COLD, metadata={"kitchen_id": "K-12"}) == "repeat"


def test_an_ingest_key_is_told_what_it_replaced(rig, visitor):
    clerk = visitor("ingest")

    def send(text):
        body = {"complaints": [{"id": "c", "text": text, "update": "always"}]}
        return clerk.api("/batches", body).json()["outcomes"][0]

    assert "edited" not in send(COLD)
    assert send(ILL)["edited"] == ["text"]


def test_a_complaint_sent_under_its_former_id_is_not_doubled(rig):
    rig.send("row-1", text=COLD)
    assert rig.send("form-1", former_id="row-1", text=COLD) == "repeat"
    assert rig.send("form-2", former_id="row-2", text=COLD) == "created"
    assert rig.send("form-3", sender="school", former_id="row-1", text=ILL) == "created"


@pytest.mark.parametrize(
    "other", [{"district": "दाहोद"}, {"UDISE": "24180100101"}, {"district": "Gaya", "ill": 2}]
)
def test_a_few_equal_words_take_no_complaint_away_from_its_district(rig, other):
    rig.send("7", text="Children vomited", metadata={"district": "Saran", "UDISE": "10170100101"})
    assert isinstance(
        rig.send("7", text="Children vomited", metadata=other, update="if_same"), Conflict
    )
    assert rig.complaint("7").place.district == "Saran"


@pytest.mark.parametrize(
    ("text", "before"),
    [(COLD, "Chhapra"), (COLD, "Mashrakh"), (f"{ILL}, and the headmaster has gone home", "Gaya")],
)
def test_a_district_is_still_corrected_in_the_sheet(rig, text, before):
    rig.send("7", text=text, metadata={"district": before})
    assert rig.send("7", text=text, metadata={"district": "Saran"}, update="if_same") == "updated"


def test_a_count_arrives_from_a_sheet_whose_district_an_officer_has_corrected(rig):
    rig.send("7", text=COLD, metadata={"district": "Gaya", "children_ill": 0})
    rig.edit("7", metadata={"district": "Saran"})
    rig.send("7", text=COLD, metadata={"district": "Gaya", "children_ill": 6}, update="if_same")
    assert rig.complaint("7").metadata == {"district": "Saran", "children_ill": 6}


def test_another_kobo_servers_submission_with_the_same_number_is_no_edit(rig):
    def send(text, at):
        return rig.send("7", text=text, metadata={"_submission_time": at}, update="always")

    send(ILL, "2026-11-03T07:35:12")
    assert "--id-prefix" in str(send(COLD, "2026-12-01T09:00:40"))
    assert send(f"{ILL} today", "2026-11-03T07:35:00") == "updated"
