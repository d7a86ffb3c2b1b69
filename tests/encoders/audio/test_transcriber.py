"""What is done with Whisper's words, shown with a Whisper that says what the test tells it to."""

import numpy as np
import pytest

from tests.support import sounds
from thali.decoding.sound_jobs import RATE
from thali.encoders.audio import languages
from thali.encoders.audio.speech import LONGEST_SECONDS, find_speech
from thali.encoders.audio.transcriber import Transcriber
from thali.encoders.audio.whisper import Writing

GRAVE = "खाना खाकर बीस बच्चे उल्टी कर रहे हैं"


def wrote(text=GRAVE, log_probability=-0.1, is_finished=True):
    return Writing(text, log_probability, [0] * len(text), is_finished)


class Scripted:
    precision = "int8"

    def __init__(self, *writings, heard=None):
        self.writings, self.heard, self.windows = list(writings), heard or {"hi": 0.9}, []

    def encode(self, samples, window_seconds):
        assert len(samples) < window_seconds * RATE
        self.windows.append(window_seconds)

    def languages(self, encoded):
        return self.heard

    def token_starts(self, encoded, language, tokens, samples):
        """A text shorter than `GRAVE` leaves the end of the speech unwritten."""
        return [n * samples // max(len(GRAVE), len(tokens)) for n in range(len(tokens))]

    def write(self, encoded, language, most_tokens, only_letters):
        return self.writings.pop(0) if len(self.writings) > 1 else self.writings[0]


def transcribed(whisper, *parts):
    data = sounds.note("wav", np.concatenate(parts or [sounds.voice()]))
    return Transcriber(whisper).transcribe(data)


def test_clear_speech_takes_one_short_window():
    said = transcribed(whisper := Scripted(wrote()))
    assert (said.text, said.language, said.seconds, said.is_doubtful) == (GRAVE, "hi", 3.74, False)
    assert whisper.windows == [15]


@pytest.mark.parametrize(
    "sound", [sounds.silence, sounds.noise, sounds.tone, sounds.ringtone, sounds.music]
)
def test_sound_without_speech_never_reaches_whisper_and_is_for_a_person_to_hear(sound):
    said = transcribed(whisper := Scripted(wrote()), sound())
    assert (said.text, said.language, said.is_doubtful, whisper.windows) == ("", None, True, [])


POOR = {
    "unsure": wrote(log_probability=-0.9),
    "cut off": wrote(is_finished=False),
    "a loop": wrote(GRAVE + " रहे हैं" * 9),
    "words passed over": wrote("खाना"),
    "subtitles": wrote("Thank you for watching!"),
    "only marks": wrote("…"),
}


@pytest.mark.parametrize("fault", POOR)
def test_a_poor_attempt_is_made_again_in_the_full_window_and_is_doubtful_if_it_stays_poor(fault):
    mended = transcribed(whisper := Scripted(POOR[fault], wrote()))
    assert (mended.text, mended.is_doubtful, whisper.windows) == (GRAVE, False, [15, 30])
    assert transcribed(Scripted(POOR[fault])).is_doubtful


def test_doubtful_words_are_kept_but_invented_ones_are_not():
    assert transcribed(Scripted(POOR["unsure"], POOR["words passed over"])).text == GRAVE
    assert transcribed(Scripted(POOR["a loop"])).text == GRAVE + " रहे हैं"
    assert transcribed(Scripted(POOR["subtitles"])).text == ""


def test_large_numbers_and_a_cry_for_help_are_no_loop():
    words = "बचाओ बचाओ बचाओ, फ़ोन 9000000000000 पर करो"
    said = transcribed(Scripted(wrote(words)))
    assert (said.text, said.is_doubtful) == (words, False)


def test_speech_that_overflows_a_window_is_read_in_halves():
    whisper = Scripted(POOR["cut off"], wrote(), wrote(GRAVE[::-1]))
    said = transcribed(whisper, sounds.voice(), sounds.voice())
    assert (said.text, said.is_doubtful) == (f"{GRAVE} {GRAVE[::-1]}", False)


@pytest.mark.parametrize("heard", [{"hi": 0.3, "ta": 0.2}, {"ml": 0.99}])
def test_an_unclear_language_or_one_that_was_never_measured_is_doubtful(heard):
    assert transcribed(Scripted(wrote(), heard=heard)).is_doubtful


def test_a_file_that_is_cut_short_is_doubtful():
    said = Transcriber(Scripted(wrote())).transcribe(sounds.note("wav")[:50_000])
    assert (said.text, said.is_doubtful) == (GRAVE, True)


def test_a_din_beside_the_words_is_doubtful_but_a_quiet_room_is_not():
    assert transcribed(Scripted(wrote()), sounds.voice(), sounds.noise(8, 0.2)).is_doubtful
    assert not transcribed(Scripted(wrote()), sounds.voice(), sounds.noise(8, 0.002)).is_doubtful


def test_a_long_note_beats_between_any_two_windows():
    whisper, seen = Scripted(wrote()), []
    data = sounds.note("wav", np.tile(np.concatenate([sounds.voice(), sounds.silence(4)]), 3))
    Transcriber(whisper).transcribe(data, lambda: seen.append(len(whisper.windows)))
    assert set(seen) == {0, 1, 2, 3}


def test_long_speech_is_cut_in_its_pauses_and_nothing_is_left_out():
    note = np.tile(sounds.voice("church"), 12)
    pieces = find_speech(note).pieces
    assert len(pieces) > 3 and max(map(len, pieces)) <= LONGEST_SECONDS * RATE
    assert np.array_equal(np.concatenate(pieces), note)
    assert all(piece[-RATE // 10 :].std() < note.std() / 10 for piece in pieces)


@pytest.mark.parametrize(
    ("heard", "language"),
    [
        ({"ur": 0.9, "hi": 0.05}, "hi"),
        ({"en": 0.7, "hi": 0.25}, "hi"),
        ({"pa": 0.5, "hi": 0.4}, "hi"),
        ({"tl": 0.9, "en": 0.02, "ml": 0.01}, "hi"),
        ({"mr": 0.8, "hi": 0.15}, "mr"),
        ({"en": 0.45, "ta": 0.16, "hi": 0.12}, "ta"),
        ({"en": 0.97}, "en"),
    ],
)
def test_hindi_is_not_taken_for_urdu_english_or_a_language_of_another_country(heard, language):
    assert languages.choose(heard)[0] == language


@pytest.mark.parametrize("language", ["hi", "bn", "pa", "gu", "ta", "te", "kn", "ml", "en"])
def test_each_language_may_be_written_only_in_its_own_script(language):
    words = {"hi": "खाना", "bn": "খাবার", "pa": "ਖਾਣਾ", "gu": "ખોરાક", "ta": "உணவு", "te": "అన్నం"}
    words |= {"kn": "ಊಟ", "ml": "ചോറ്", "en": "food", "ur": "کھانا", "th": "อาหาร"}
    allowed = languages.allowed_tokens(language).fullmatch
    assert [code for code in words if allowed(f" {words[code]}".encode())] == [language]
    assert all(allowed(bytes([byte])) for byte in words[language].encode() if byte == 0xE0)
    assert allowed(b" 20") and not allowed(" ♪".encode()) and not allowed(b"\xd8")
