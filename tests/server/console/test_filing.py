import io
from datetime import date

import pytest
from PIL import Image
from sqlalchemy import select

from tests.support.forms import alert_in, hidden_fields
from tests.support.rig import jpeg
from tests.support.voice import spoken
from thali.server.console import filing
from thali_schema.complaints import Submission
from thali_schema.db import tables


def file(browser, *photos, notes=(), form=None, **fields):
    files = [("photos", ("image.jpg", data)) for data in photos] or [("photos", ("", b""))]
    files += [("audio", ("note.wav", data)) for data in notes] or [("audio", ("", b""))]
    return browser.post("/new", data=(form or hidden_fields(browser, "/new")) | fields, files=files)


def filed(rig):
    with rig.store.read() as connection:
        ids = list(connection.scalars(select(tables.complaints.c.id)))
    return [rig.complaint(each) for each in ids]


def test_the_same_complaint_from_a_fresh_form_is_filed_once_and_she_is_told(rig, visitor):
    clerk = visitor("ingest", district="Gaya")
    first, second = (file(clerk, jpeg(), text="cold food", kitchen_id="").text for _ in range(2))
    [complaint] = filed(rig)
    assert f"was filed as {complaint.id}." in first
    assert f"was already filed as {complaint.id}," in second
    assert (complaint.place.state, complaint.place.district) == ("Bihar", "Gaya")


def test_complaints_that_differ_in_anything_are_filed_apart_from_one_form(rig, visitor):
    officer = visitor()
    form = hidden_fields(officer, "/new")
    for change in ({}, {"text": "late"}, {"school_id": "1"}, {"meal_date": "2026-01-05"}):
        assert file(officer, form=form, **{"text": "cold"} | change).status_code == 200
    for colour in ("red", "green"):
        file(officer, jpeg(colour), form=form, text="cold")
    file(visitor("admin"), text="cold")
    assert len(filed(rig)) == 7


def test_a_complaint_for_another_district_is_refused_and_given_back(rig, visitor):
    reply = file(visitor(district="Gaya"), text="cold food", district="Agra")
    assert "is for Agra, but your key is for Gaya" in alert_in(reply)
    assert ">cold food</textarea>" in reply.text and filed(rig) == []


def test_each_rejected_photo_is_named_even_to_a_key_that_cannot_read(rig, visitor):
    cut_short = jpeg(size=(640, 480))[:700]
    reply = file(visitor("ingest"), jpeg(), b"", cut_short, text="cold food")
    assert (reply.status_code, filed(rig)) == (422, [])
    assert "Photo 2 (image.jpg): The photo is empty. Photo 3 (image.jpg): The photo is damaged" in (
        alert_in(reply)
    )
    assert "Choose your photos and voice notes again" in reply.text


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_refusal_names_the_field_as_the_page_does_in_either_language(visitor):
    officer = visitor()
    assert "Write what happened" in alert_in(file(officer, school_id="12"))
    assert "Photos: choose at most 10" in alert_in(file(officer, *[jpeg()] * 11))
    assert "Children ill: write a whole number" in alert_in(file(officer, children_ill="some"))
    officer.get("/language/hi")
    assert "रसोई: अधिकतम 256 अक्षर लिखें" in alert_in(file(officer, kitchen_id="k" * 257))


def test_her_own_place_is_taken_in_any_spelling_and_stays_out_of_the_metadata(rig, visitor):
    file(visitor(district="Saran"), text="cold food", state="BR", district="सारण", block="Amnour")
    [complaint] = filed(rig)
    assert complaint.metadata == {"block": "Amnour"}
    assert (complaint.place.district, complaint.place.block) == ("Saran", "Amnour")


def test_whatever_is_typed_for_a_place_is_filed(rig, visitor, listed):
    clerk = visitor("ingest", state="Bihar")
    file(clerk, text="a", school_name="MS Gandaman", village="Dharmasati")
    file(clerk, text="b", district="Saran", school_name="PS Rampur")
    file(clerk, text="c", district="near the river", school_name="the new one", school_id="?")
    places = {each.text: (each.place.school_id, each.unplaced) for each in filed(rig)}
    assert places == {"a": ("10170100103", None), "b": (None, None), "c": (None, "unknown_name")}


def test_a_photo_that_lacks_its_end_is_filed_and_can_be_seen(rig, visitor):
    officer = visitor()
    assert file(officer, jpeg(size=(2000, 1000))[:-9000], text="cold food").status_code == 200
    rig.work()
    [complaint] = filed(rig)
    assert "photo is cut short" in officer.get(f"/complaints/{complaint.id}").text
    for size, width in (("small", 240), ("large", 1600)):
        served = officer.get(f"/complaints/{complaint.id}/photos/0", params={"size": size})
        assert Image.open(io.BytesIO(served.content)).size == (width, width // 2)


def test_a_voice_note_alone_is_a_complaint_and_its_sound_tells_it_apart(rig, visitor):
    clerk = visitor("ingest")
    replies = [file(clerk, notes=[spoken(words)]).text for words in ("one", "two", "one")]
    assert ["already filed" in reply for reply in replies] == [False, False, True]
    assert [len(complaint.audio) for complaint in filed(rig)] == [1, 1]


def test_the_id_of_a_complaint_without_a_voice_note_does_not_change_between_releases():
    submission = Submission(text="cold", photos=[b"p"])
    assert filing._id_for(submission, "s", date(2027, 1, 4)) == "web-270104-e5f51ea3057d"


def test_each_unreadable_voice_note_is_named_and_the_words_are_kept(rig, visitor):
    reply = file(visitor(), notes=[spoken("fine"), jpeg(), b"OggS and no more"], text="cold food")
    assert (reply.status_code, filed(rig)) == (422, [])
    assert "Voice note 2 (note.wav): The file is not an Ogg" in alert_in(reply)
    assert "Voice note 3 (note.wav): The voice note is damaged" in alert_in(reply)
    assert "note 1" not in alert_in(reply) and ">cold food</textarea>" in reply.text
