"""Voice notes in the pipeline. The speech model has tests of its own."""

import base64
from types import SimpleNamespace

import pytest

from tests.support.rig import OFFICER, jpeg
from tests.support.voice import spoken
from thali.domain.errors import SetupError, TooLarge, Unavailable
from thali.pipeline import amend, retry
from thali.pools.speech_loading import BackgroundLoader
from thali.store import failures
from thali.store.media import blobs
from thali_schema import limits
from thali_schema.words import Pool

ILL, GOOD = "बीस बच्चे खाना खाकर उल्टी कर रहे हैं", "The lunch was tasty today"


def test_a_transcript_joins_the_words_and_is_scored(rig):
    assert [rig.send("c", text=GOOD, audio=[spoken(ILL)]) for _ in range(2)] == [
        "created",
        "repeat",
    ]
    rig.work()
    found = rig.complaint("c")
    [note] = found.audio
    assert (note.state, note.seconds, note.language, note.transcript) == ("done", 1, "hi", ILL)
    assert (found.text, found.urgent, found.result_is_current) == (GOOD, True, True)
    assert [(each.status, each.severity) for each in rig.feed()] == [("complete", "critical")]


def test_it_asks_for_review_until_it_is_transcribed(rig):
    rig.send("c", text=GOOD, audio=[spoken(ILL)])
    rig.work("text")
    rig.let_time_pass()
    rig.work("fusion")
    result = rig.result("c")
    assert (result.status, result.needs_review) == ("provisional", True)
    assert "a voice note is not transcribed yet" in result.reasons


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"audio": [spoken("")]}, "no speech was heard"),
        ({"audio": [spoken("खाना अच्छा था", doubtful=True)]}, "may be wrong"),
        ({"audio": [spoken("", error="it is damaged")]}, "could not be transcribed"),
        ({"audio": [b"no sound"]}, "could not be transcribed"),
        ({"audio_errors": ["the file was not found"]}, "could not be transcribed"),
    ],
    ids=["silent", "doubtful", "damaged", "no sound", "not sent"],
)
def test_what_was_not_heard_never_passes_as_mild_nor_stays_closed(rig, parts, reason):
    rig.send("alone", **parts)
    rig.send("c", text=GOOD)
    rig.work()
    rig.act("c", "close")
    rig.send("c", **parts)
    rig.work()
    for result in map(rig.result, ("alone", "c")):
        assert (result.status, result.needs_review) == ("complete", True)
        assert reason in " ".join(result.reasons)
    assert rig.case("c").reopened


def test_a_note_that_was_missing_is_replaced_when_it_comes(rig):
    rig.send("c", audio_errors=["the file was not found"])
    rig.send("c", audio=[spoken(GOOD)])
    assert rig.send("c", audio_errors=["the file was not found"]) == "repeat"
    rig.work()
    assert [each.state for each in rig.complaint("c").audio] == ["done"]
    assert not rig.result("c").needs_review


def test_spoken_thanks_reopen_nothing_but_a_transcript_after_the_closing_does(rig):
    rig.send("thanks", text=ILL)
    rig.work()
    rig.send("early", text=GOOD, audio=[spoken(ILL)])
    for name in ("thanks", "early"):
        rig.act(name, "close", note="visited")
    rig.send("thanks", audio=[spoken("बहुत बहुत धन्यवाद")])
    rig.work()
    assert (rig.case("thanks").progress, rig.case("early").progress) == ("closed", "new")


def test_a_note_that_kills_its_worker_fails_alone_and_can_be_tried_again(rig):
    bad = spoken(ILL)

    def crashing(real):
        return SimpleNamespace(
            transcribe=lambda data, _: 1 / 0 if data == bad else real.transcribe(data)
        )

    rig.runners[Pool.AUDIO] = rig.new_runner(Pool.AUDIO, crashing)
    rig.send("c", audio=[bad, spoken(GOOD)])
    rig.work()
    assert [each.state for each in rig.complaint("c").audio] == ["failed", "done"]
    rig.runners[Pool.AUDIO] = rig.new_runner(Pool.AUDIO)
    with rig.store.read() as connection:
        failed = failures.find(connection)
    assert retry.retry(rig.store, failed) == 1
    rig.work()
    assert rig.result("c").severity == "critical"


@pytest.mark.parametrize("meanwhile", ["another note", "another worker", "erasure"])
def test_what_happens_during_a_transcription_loses_and_doubles_nothing(rig, meanwhile):
    heard = []

    def interrupt():
        if meanwhile == "another note":
            rig.send("c", audio=[spoken(GOOD)])
        elif meanwhile == "another worker":
            rig.let_time_pass()
            rig.new_runner(Pool.AUDIO).work()
        else:
            amend.erase(rig.store, OFFICER, "c")

    def interrupted(real):
        def transcribe(data, _):
            heard.append(transcript := real.transcribe(data))
            if transcript.text == ILL:
                interrupt()
            return transcript

        return SimpleNamespace(transcribe=transcribe)

    rig.runners[Pool.AUDIO] = rig.new_runner(Pool.AUDIO, interrupted)
    rig.send("c", audio=[spoken(ILL)])
    rig.work()
    assert [each.text for each in heard].count(ILL) == 1
    if meanwhile == "erasure":
        with rig.store.read() as connection:
            assert (blobs.count(connection), rig.feed()[-1].status) == (0, "erased")
    else:
        assert [each.severity for each in rig.feed() if each.status == "complete"] == ["critical"]
        assert {each.state for each in rig.complaint("c").audio} == {"done"}


def test_a_complaint_has_a_limit_of_notes(rig):
    rig.send("c", audio=[spoken(str(n)) for n in range(limits.VOICE_NOTES)])
    assert isinstance(rig.send("c", audio=[spoken(ILL)]), TooLarge)


def test_it_arrives_by_json_or_form_and_plays_only_in_its_district(rig, visitor):
    officer, sound = visitor(district="Saran"), spoken(ILL)
    officer.api("/complaints", {"id": "c", "audio": [base64.b64encode(sound).decode()]})
    files = [
        ("audio", ("a.wav", spoken(GOOD))),
        ("file", ("b.wav", spoken("x"))),
        ("photos", jpeg()),
    ]
    headers = {"Authorization": f"Bearer {officer.key}"}
    form = {"id": "c", "messages": '[{"text": "suniye"}]'}
    officer.post("/v1/complaints", data=form, files=files, headers=headers).raise_for_status()
    found = rig.complaint("c")
    assert (len(found.audio), len(found.photos), len(found.messages)) == (3, 1, 1)
    whole = officer.api("/complaints/c/audio/0")
    assert (whole.headers["content-type"], ILL.encode() in whole.content) == ("audio/mpeg", False)
    start = officer.get("/v1/complaints/c/audio/0", headers=headers | {"Range": "bytes=0-1"})
    assert (start.status_code, start.content) == (206, whole.content[:2])
    assert start.headers["content-range"] == f"bytes 0-1/{len(whole.content)}"
    assert officer.api("/complaints/c/audio/3").status_code == 404
    assert visitor(district="Gaya").api("/complaints/c/audio/0").status_code == 404


def test_no_audio_worker_is_missed_until_a_note_waits(rig, visitor):
    def findings():
        return [each["pool"] for each in visitor().api("/status").json()["findings"]]

    assert "audio" not in findings()
    rig.send("c", audio=[spoken(ILL)])
    assert "audio" in findings()


def test_a_model_that_cannot_be_had_holds_up_only_the_notes():
    tries = []

    def offline(source):
        tries.append(source)
        raise SetupError("there is no internet")

    load = BackgroundLoader(offline)
    for _ in range(2):
        with pytest.raises(Unavailable, match="no internet"):
            load("whisper")
    assert tries == ["whisper"]
