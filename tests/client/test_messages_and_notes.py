import asyncio
import io
import json
import subprocess
import sys
import tarfile

import pytest

from tests.support.commands import ROOT, environment, thali
from tests.support.services import SMALL_SPEECH_MODEL
from tests.support.voice import spoken
from thali_client import AsyncClient, sending
from thali_client.errors import Invalid, NotFound
from thali_schema import limits
from thali_schema.sounds import sound_type

ILL = "20 bache ulti kar rahe hai"
RELEASE = "b2ab74f"


def test_messages_add_up_as_strings_or_with_ids(client, name):
    client.submit(id=name, messages="namaste sir")
    later = {"id": name, "messages": [{"id": "m2", "text": ILL}, "namaste sir"]}
    assert [each.outcome for each in client.submit_many([later, later])] == ["updated", "repeat"]
    assert [each.text for each in client.get(name).messages] == ["namaste sir", ILL]
    assert client.wait(name).severity == "critical"


def test_a_note_is_sent_and_played_and_one_that_cannot_be_sent_fails_alone(service, name, tmp_path):
    async def talk():
        async with AsyncClient(service.url, service.key) as client:
            notes = [spoken(name), tmp_path / "gone.ogg", bytes(limits.SOUND_BYTES + 1)]
            await client.submit(id=name, audio=notes, wait=300)
            with pytest.raises(NotFound):
                await client.audio(name, 1)
            with pytest.raises(Invalid, match="give a voice note as bytes"):
                await client.submit(audio=["note.ogg"])
            return await client.get(name), await client.audio(name)

    complaint, sound = asyncio.run(talk())
    assert [note.state for note in complaint.audio] == ["done", "failed", "failed"]
    assert "larger than 16 MB" in complaint.audio[2].error
    assert sound_type(sound) == "audio/mpeg"


def test_files_that_overfill_a_request_go_in_several_and_hide_no_missing_one(
    client, name, jpeg, tmp_path, monkeypatch
):
    monkeypatch.setattr(sending, "_PIECE_BYTES", 30_000)
    notes = [*map(spoken, "abc"), tmp_path / "gone.ogg"]
    whole = {"id": name, "messages": [ILL], "photos": [jpeg], "audio": notes}
    assert len(sending.pieces(sending.prepare(whole))) == 3
    assert [receipt.outcome for receipt in client.submit_many([whole])] == ["created"]
    stored = client.get(name)
    assert (len(stored.messages), len(stored.photos), len(stored.audio)) == (1, 1, 4)


def test_an_import_counts_notes_and_sends_one_that_turns_up_later(service, client, name, tmp_path):
    env, file = {"THALI_HOME": service.env["THALI_HOME"]}, tmp_path / "a.csv"
    file.write_text(f"id,audio\n{name},a.wav\n")
    assert "line 2: voice note 'a.wav' was not found" in thali("import", file, env=env).stderr
    failed = thali("failed", name, "--pool", "audio", env=env)
    assert ("was not found" in failed.stdout, "Cannot be retried" in failed.stderr) == (True, True)
    (tmp_path / "a.wav").write_bytes(spoken(name))
    dry = thali("import", file, "--show-rows")
    assert (json.loads(dry.stdout)["audio"], "and 1 voice notes" in dry.stderr) == (1, True)
    assert "0 new, 1 updated" in thali("import", file, env=env).stderr
    assert [note.error for note in client.get(name).audio] == [None]


def test_a_rows_label_lowers_no_message_or_note_that_it_lacks(service, client, name, tmp_path):
    client.submit(id=f"{name}1", text="Late", messages=[ILL], wait=60)
    client.submit(id=f"{name}2", text=ILL, audio=[spoken(name)], wait=300)
    (tmp_path / "a.csv").write_text(f"id,text,severity\n1,Late,low\n2,{ILL},low\n")
    command = "import", tmp_path / "a.csv", "--id-prefix", name, "--labels"
    done = thali(*command, env={"THALI_HOME": service.env["THALI_HOME"]})
    assert done.stderr.count("holds more than this row") == 2


@pytest.mark.system
def test_score_listens_to_a_files_notes(tmp_path):
    (tmp_path / "a.wav").write_bytes(spoken(""))
    (tmp_path / "a.csv").write_text("audio\na.wav\ngone.wav\n")
    done = thali("score", tmp_path / "a.csv", "--format", "jsonl", env=SMALL_SPEECH_MODEL)
    silent, missing = map(json.loads, done.stdout.splitlines())
    assert "no speech was heard in a voice note" in silent["reasons"]
    assert "a voice note could not be transcribed" in missing["reasons"]
    assert silent["needs_review"] and missing["needs_review"]


_OLD_PROGRAM = """
import sys, thali_client, thali_schema
folder, url, key, id = sys.argv[1:]
assert thali_client.__file__.startswith(folder) and thali_schema.__file__.startswith(folder)
client = thali_client.Client(url, key)
[listed] = (each for each in client.complaints() if each.id == id)
fed = [result for page in client.feed() for result in page.results if result.complaint_id == id]
results = client.get(id).result, listed.result, client.wait(id), client.results([id])[id]
print(*(result.severity for result in (*results, client.revisions(id)[-1], fed[-1])))
"""


def test_the_released_client_reads_a_complaint_with_messages_a_note_and_a_place(
    service, client, name, tmp_path
):
    command = ["git", "archive", RELEASE, "api_client", "schema"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"git does not have the released commit, {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    place = {"state": "Bihar", "district": "Saran"}
    client.submit(id=name, messages=[ILL], audio=[spoken(name)], metadata=place, wait=300)
    assert client.get(name).place.district == "Saran"
    done = subprocess.run(
        [sys.executable, "-c", _OLD_PROGRAM, tmp_path, service.url, service.key, name],
        env=environment({"PYTHONPATH": f"{tmp_path}/api_client:{tmp_path}/schema"}),
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["critical"] * 6, done.stderr
