import json
import os

import pytest

from tests.support.voice import spoken
from thali_schema import limits

NOTE, OTHER = spoken("bachche bimar hain"), spoken("anda nahi mila")
JPEG = b"\xff\xd8\xff\xe0 the start of a photo"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "a.wav").write_bytes(NOTE)
    (tmp_path / "a.jpg").write_bytes(JPEG)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@pytest.mark.parametrize(
    "header",
    ["audio", "Voice Note", "Recording", "ऑडियो", "details/audio", "Audio 2", "Attachment"],
)
def test_a_row_with_only_a_voice_note_is_a_complaint(sheet, header):
    [row] = sheet(f"id,{header}\n1,a.wav\n")
    assert (row.submission.audio, row.submission.metadata, row.warnings) == ([NOTE], {}, ())


@pytest.mark.parametrize("header", ["Describe the problem (audio)", "Voice complaint", "Q7"])
def test_a_recordings_name_is_a_voice_note_in_any_column(sheet, header):
    [row] = sheet(f"Complaint,{header}\nnamaste,a.wav\n")
    sent = row.submission
    assert (sent.text, sent.audio, sent.metadata) == ("namaste", [NOTE], {})


def test_words_are_kept_beside_a_name_and_in_the_column_of_notes(sheet):
    first, second, third = sheet(
        "text,audio\nAll are vomiting. Hear rec.mp3,\n,20 bachche ulti kar rahe\nNo egg,No\n"
    )
    assert first.submission.text == "All are vomiting. Hear rec.mp3"
    assert (second.submission.text, second.warnings) == ("20 bachche ulti kar rahe", ())
    assert (third.submission.text, third.warnings) == ("No egg", ())


def test_a_files_first_bytes_say_which_kind_it_is(sheet, tmp_path):
    save(tmp_path / "17", OTHER)
    [row] = sheet("photo,audio\n17|gone.ogg,a.jpg|a.wav|gone.png\n")
    sent = row.submission
    assert (sent.photos, sent.audio) == ([JPEG], [OTHER, NOTE])
    assert sent.audio_errors == ["voice note 'gone.ogg' was not found"]
    assert sent.photo_errors == ["photo 'gone.png' was not found"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../a.wav", "is outside"),
        ("link.wav", "is outside"),
        ("a.csv", "is not an Ogg Opus"),
        ("huge.wav", "larger than 16 MB"),
        ("https://example.invalid/a.mp3", "is a web address"),
    ],
)
def test_an_unusable_note_is_reported_and_costs_nothing_else(sheet, tmp_path, name, cause):
    save(huge := tmp_path / "in/huge.wav", NOTE)
    os.truncate(huge, limits.SOUND_BYTES + 1)
    save(tmp_path / "in/good.wav", OTHER)
    (tmp_path / "in/link.wav").symlink_to(tmp_path / "a.wav")
    [row] = sheet(f"text,audio\nNo egg,{name}|good.wav\n", "in/a.csv")
    [error] = row.submission.audio_errors
    assert (cause in error, row.warnings, row.submission.audio) == (True, (error,), [OTHER])


def test_notes_past_the_limit_are_reported_and_leave_room_for_photos(sheet):
    [row] = sheet("Attachments\n" + "a.wav|" * 21 + "a.jpg\n")
    assert row.submission.audio_errors == ["only the first 20 of 21 voice notes are taken"]
    assert row.submission.photos == [JPEG]


def test_a_made_id_is_the_same_as_when_the_column_was_metadata(sheet):
    content = "text,Voice note\nnamaste,a.wav\nnamaste,b.wav\n"
    now, before = list(sheet(content)), list(sheet(content, mapping=[("audio", "")]))
    assert before[0].submission.metadata == {"Voice note": "a.wav"}
    assert [row.id for row in now] == [row.id for row in before]


def test_kobos_question_has_any_wording_and_nobody_gets_anothers_note(sheet, tmp_path):
    save(tmp_path / "attachments/u1/my_voice.m4a", NOTE)
    save(tmp_path / "my voice.m4a", OTHER)
    first, second = sheet(
        "बोलकर बताइए,बोलकर बताइए_URL,_id,_uuid\n"
        "my voice.m4a,https://example.invalid/1.m4a,1,u1\nmy voice.m4a,,2,u2\n"
    )
    assert (first.submission.audio, first.warnings) == ([NOTE], ())
    assert "is named by several submissions" in second.submission.audio_errors[0]


def test_the_notes_of_repeat_groups_join_their_submission(sheet, tmp_path):
    save(tmp_path / "media/1.amr", NOTE)
    save(tmp_path / "media/2.amr", OTHER)
    save(tmp_path / "form-child.csv", b"says,PARENT_KEY,KEY\n1.amr,k,k/c[1]\n2.amr,k,k/c[2]\n")
    [odk] = sheet("SubmissionDate,district,KEY\n2026-03-17,Saran,k\n", "form.csv")
    assert odk.submission.audio == [NOTE, OTHER]

    group = [{"child/says": "media/1.amr"}, {"child/says": "media/2.amr"}]
    [kobo] = sheet(json.dumps({"_id": 1, "_uuid": "u", "child": group}), "kobo.jsonl")
    assert kobo.submission.audio == [NOTE, OTHER]
