"""Voice notes as phones and browsers save them, read by real decoder processes."""

import io
import struct
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

from tests.support import sounds
from tests.support.hard_photos import encoded
from thali.decoding import sound as decoding
from thali.decoding import sound_jobs
from thali.decoding.pool import Decoders
from thali.decoding.sound import playable, read_sound
from thali.domain.errors import BadInput
from thali.domain.sound import (
    DAMAGED,
    NO_SOUND,
    NOT_A_VOICE_NOTE,
    TOO_SLOW,
    check_sound,
    media_type,
)
from thali_schema import limits


def likeness(samples):
    """To the Hindi clip, at the best delay: 1 is the same sound."""
    clip, size = sounds.voice(), 2**18
    match = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(clip, size).conj())
    return abs(match).max() / np.linalg.norm(samples) / np.linalg.norm(clip)


@pytest.mark.parametrize("kind", sounds.FORMATS)
def test_every_format_gives_the_same_sound(kind):
    data = sounds.note(kind)
    assert check_sound(data) is None and media_type(data).startswith("audio/")
    sound = read_sound(data)
    assert sound.is_whole and sound.seconds == pytest.approx(3.75, abs=0.1)
    assert likeness(sound.samples) > (0.6 if kind == "amr" else 0.9)


def test_stereo_becomes_mono():
    assert likeness(read_sound(sounds.note("m4a", layout="stereo")).samples) > 0.9


@pytest.mark.parametrize("kind", [kind for kind in sounds.FORMATS if kind != "m4a"])
def test_a_file_that_is_cut_short_gives_what_is_left_and_says_so(kind):
    data = sounds.note(kind)
    for share in (0.6, 0.77):
        sound = read_sound(data[: int(len(data) * share)])
        assert 1.5 < sound.seconds < 3.2 and not sound.is_whole


@pytest.mark.parametrize("kind", ["ogg", "mp3"])
def test_sound_after_a_damaged_place_is_still_read(kind):
    data = bytearray(sounds.note(kind, np.tile(sounds.voice(), 3)))
    middle = len(data) // 2
    data[middle : middle + 3000] = bytes(3000)
    sound = read_sound(bytes(data))
    assert sound.seconds > 8 and not sound.is_whole


def test_a_wav_file_that_was_written_to_a_pipe_is_whole():
    data = bytearray(sounds.note("wav"))
    for place in (4, data.index(b"data") + 4):
        struct.pack_into("<I", data, place, 0xFFFFFFFF)
    assert read_sound(bytes(data)).is_whole


def test_joined_recordings_of_different_kinds_are_both_read():
    assert read_sound(sounds.note("aac") + sounds.note("aac", layout="stereo")).seconds > 7.4


def test_a_note_that_is_too_long_keeps_its_beginning():
    sound = sound_jobs.decode(sounds.note(), longest_seconds=2)
    assert (sound.seconds, sound.is_whole) == (2, False)


def film():
    with av.open(data := io.BytesIO(), "w", "mp4") as file:
        stream = file.add_stream("mpeg4", 1, width=16, height=16)
        file.mux(stream.encode(av.VideoFrame(16, 16, "yuv420p")))
        file.mux(stream.encode(None))
    return data.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (bytes, "is empty"),
        (lambda: b"OggS" + bytes(limits.SOUND_BYTES), "larger than 16 MB"),
        (lambda: b"<html>Sign in to download</html>", NOT_A_VOICE_NOTE),
        (lambda: encoded(Image.new("RGB", (8, 8))), NOT_A_VOICE_NOTE),
        (lambda: encoded(Image.new("RGB", (8, 8)), "AVIF"), NOT_A_VOICE_NOTE),
        (lambda: b"OggS" + bytes(500), DAMAGED),
        (lambda: sounds.note("m4a")[:20_000], DAMAGED),  # its index is at its end
        (film, NO_SOUND),
    ],
)
def test_what_is_no_voice_note_is_refused_with_its_cause(make, cause):
    for read in (read_sound, playable):
        with pytest.raises(BadInput, match=cause):
            read(make())


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(sounds.note("wav"))
    playlist = b"ffconcat version 1.0\nfile private.wav\n"
    with av.open(io.BytesIO(playlist)) as unguarded:
        assert next(unguarded.decode(audio=0)).samples
    with pytest.raises(BadInput, match=DAMAGED):
        sound_jobs.decode(playlist)  # which, unlike `read_sound`, looks at no signature


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has every bound")
def test_a_note_that_takes_too_long_is_not_called_a_photo(monkeypatch):
    monkeypatch.setenv("THALI_STUCK_SECONDS", "0.01")
    monkeypatch.setattr(decoding, "_FOR_PLAYING", Decoders(1))
    with pytest.raises(BadInput, match=TOO_SLOW):
        playable(sounds.note("wav", sounds.noise(200)))


@pytest.mark.parametrize("kind", ["ogg", "m4a", "mp3"])
def test_what_is_played_is_the_same_sound_without_the_tags(kind):
    data = sounds.note(kind, title="Sunita Devi")
    played, kind = playable(data)
    assert b"Sunita" in data and b"Sunita" not in played
    assert kind == media_type(played) == "audio/mpeg"
    assert likeness(read_sound(played).samples) > 0.9


def test_playing_and_naming_the_transcriber_load_no_model_library():
    script = (
        "import sys, thali.decoding.sound, thali.encoders.audio;"
        "print({'torch', 'ctranslate2', 'onnxruntime', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
