import pytest

from tests.support.voice import ScriptedTranscriber, spoken
from thali.encoders.runtime.devices import pick_device
from thali.registry import bundled
from thali.store import complaints
from thali.training.data import transcripts
from thali.training.data.examples import Labelled, embed_rows, file_examples, stored_examples
from thali.training.evaluation.evaluate import predict
from thali_schema.complaints import Submission
from thali_schema.words import Severity

ILL = "20 bache ulti kar rahe hai"
MODEL = bundled.default_spec().encoders, bundled.default_file, pick_device("cpu")
UNHEARD = [
    {"audio_errors": ["it was not found"]},
    {"audio": [b"no sound"]},
    {"text": "namaste", "audio": [spoken(ILL, error="it is damaged")]},
    {"text": "namaste", "audio": [spoken("")]},
    {"text": "namaste", "audio": [spoken("khana theek tha", doubtful=True)]},
]


@pytest.fixture
def rows(monkeypatch):
    listener = transcripts._Listener(ScriptedTranscriber())
    monkeypatch.setattr(transcripts, "_listener", lambda device: listener)
    given = [{"text": "namaste", "audio": [spoken(ILL)]}, *UNHEARD]
    return [Labelled(Submission(**row), Severity.CRITICAL) for row in given]


def test_only_a_row_whose_notes_were_all_heard_teaches(rows, caplog):
    [example] = file_examples(rows, *MODEL)
    assert example.evidence.content.text == f"namaste\n{ILL}"
    assert "no sure transcript: 5" in caplog.text


def test_evaluating_keeps_the_others_as_sent_to_review(rows, embedder, scorer):
    found = predict(scorer, list(embed_rows(rows, embedder)))
    assert found.ranks[0] == Severity.CRITICAL.rank
    assert found.review[1:].tolist() == [True] * len(UNHEARD)


def test_a_stored_complaint_is_not_whole_until_its_note_is_transcribed(rig):
    def is_unheard():
        with rig.store.read() as connection:
            stored = complaints.newest_unlabelled(connection, 1)
        [example] = stored_examples(rig.store, stored, *MODEL)
        return example.has_unheard_note

    rig.send("a", text="namaste", audio=[spoken(ILL)])
    rig.work("text", "fusion")
    assert is_unheard()
    rig.work()
    assert not is_unheard()
