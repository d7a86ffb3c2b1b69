"""Kobo's REST service, and its exports of the same submissions."""

import csv

import pytest

from tests.support.channels import HANG
from tests.support.rig import OFFICER, jpeg
from tests.support.voice import spoken
from thali.channels import kobo, remote
from thali.domain.errors import Conflict
from thali.pipeline import amend
from thali.store.scope import Scope
from thali_client.files.sheet import Sheet

ILL, WORMS = "बीस बच्चे उल्टी कर रहे हैं", "dal me keede the"
ANSWERS = {
    "_id": 17,
    "_uuid": "7f0c5c4e-0c7b-4b52-9d0e-3f1f4e2a9b11",
    "_submission_time": "2027-01-04T08:31:02",
    "place/district": "Saran",
    "meal/complaint": WORMS,
    "meal/picture": "dal 1.jpg",
}


def post(line, secret="secret", query=None, **changes):
    line.remote.files |= {"photo": jpeg(), "note": spoken(ILL)}
    files = [("photo", "image/jpeg", "dal 1.jpg"), ("note", "audio/wav", "voice.wav")]
    attachments = [
        {"download_url": f"{line.remote.url}/files/{n}", "mimetype": m, "media_file_basename": b}
        for n, m, b in files
    ]
    own = {"_attachments": attachments, "_geolocation": [None, None], "_tags": [], "_notes": []}
    body = ANSWERS | own | changes
    return line.web.post("/v1/channels/kobo", json=body, params=query, auth=("thali", secret))


def imported(line, tmp_path, scope=Scope(), **changes):  # noqa: B008
    row = ANSWERS | {"_index": 1, "_submission_time": "2027-01-04 08:31:02"} | changes
    with (path := tmp_path / "export.csv").open("w", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([row, row.values()])
    [found] = Sheet(path)
    parts = found.submission.model_dump(exclude={"id", "update"})
    return line.rig.send(found.id, "office", scope=scope, update="always", **parts)


def test_a_submission_with_groups_repeats_and_files_is_one_complaint(line, monkeypatch):
    monkeypatch.setattr(remote, "SILENCE_SECONDS", 0.5)
    assert post(line, "wrong").status_code == 401
    classes = [{"classes/children_ill": "3"}, {"classes/children_ill": "4"}]
    assert [post(line, classes=classes).json() for _ in range(2)] == [{"id": "17"}, {"id": None}]
    [found] = line.complaints
    assert (found.text, found.place.district, found.metadata["children_ill"]) == (WORMS, "Saran", 7)
    assert ["not been fetched" in each.error for each in found.photos + found.audio] == [1, 1]
    line.remote.faults["/files/photo"] = [HANG, 403, f"{line.remote.url}/files/photo"]
    line.work(4)
    line.rig.work("audio")
    [found] = line.complaints
    assert ([p.error for p in found.photos], [n.transcript for n in found.audio]) == ([None], [ILL])
    amend.erase(line.rig.store, OFFICER, "17")
    assert (post(line).status_code, line.complaints) == (200, [])


@pytest.mark.parametrize("export_first", [True, False])
def test_it_is_one_complaint_with_its_export(line, tmp_path, export_first):
    if export_first:
        imported(line, tmp_path)
    post(line)
    line.work()
    if not export_first:
        assert imported(line, tmp_path) == "repeat"
    assert imported(line, tmp_path, **{"meal/complaint": ILL}) == "updated"
    [found] = line.complaints
    assert (found.text, [each.error for each in found.photos + found.audio]) == (ILL, [None] * 2)


def test_the_same_number_alone_joins_nothing(line, tmp_path):
    post(line)
    assert isinstance(imported(line, tmp_path, _submission_time="2026-05-06 01:02:03"), Conflict)
    assert isinstance(
        imported(line, tmp_path, Scope(None, "Gaya"), **{"place/district": ""}), Conflict
    )
    line.rig.send("18", text="another sender's")
    assert post(line, _id=18, _uuid="other").json()["id"].startswith("kobo-")
    assert [each.text for each in line.complaints] == [WORMS, "another sender's", WORMS]


def test_a_question_can_be_named_and_an_unreadable_form_is_kept(line):
    post(line, query={"map": ["text=q7", "text=unanswered"]}, q7=ILL)
    post(line, _id=18, _uuid="long", **{"meal/complaint": "x " * 15_000 + ILL})
    named, long = line.complaints
    assert (ILL in named.text, long.urgent, long.place.district) == (True, True, "Saran")
    assert "field by field" in long.photos[0].error


def test_two_submissions_with_one_uuid_are_both_kept(line):
    root = {"meta/rootUuid": f"uuid:{ANSWERS['_uuid']}"}
    for _ in range(2):
        post(line, **root)
        post(line, _id=18, **root, **{"meal/complaint": ILL})
    assert [each.text for each in line.complaints] == [WORMS, ILL]


def test_a_sentence_is_read_whatever_its_question_is_called(line):
    post(line, _attachments=[], q7=ILL, q8="yes", school="PS Bela", **{"meal/complaint": None})
    line.rig.work("text", "metadata", "fusion")
    [found] = line.complaints
    assert ([each.text for each in found.messages], found.case.level) == ([ILL], "critical")


def test_a_file_that_the_form_names_and_kobo_lacks_stays_in_sight(line):
    post(line, photo2="plate.jpg", voice_note="voice.wav", audio2="cook.m4a")
    line.work(2)
    [found] = line.complaints
    missing = [each.error for each in found.photos + found.audio if each.error]
    assert (len(found.photos), len(found.audio)) == (2, 2)
    assert ["plate.jpg" in missing[0], "cook.m4a" in missing[1]] == [True, True]


def test_a_fault_gets_a_status_that_kobo_retries(line, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(kobo.downloads, "add", None)
        assert post(line).status_code == 503
    assert (line.complaints, post(line).json()) == ([], {"id": "17"})
