"""Voice notes for tests: real clips, sounds that hold no speech, and files in every format."""

import io
from pathlib import Path

import av
import numpy as np

from thali.decoding.sound_jobs import RATE, decode

VOICES = Path(__file__).with_name("voices")
SMALL_WHISPER = "openai/whisper-base"
# For each format: its container, codec, sample rate, and the container's options.
_ENCODINGS = {
    "ogg": ("ogg", "libopus", 48_000, {}),
    "m4a": ("ipod", "aac", 44_100, {}),
    "streamed.m4a": ("mp4", "aac", 44_100, {"movflags": "empty_moov", "frag_duration": "500000"}),
    "aac": ("adts", "aac", 44_100, {}),
    "mp3": ("mp3", "libmp3lame", 44_100, {}),
    "wav": ("wav", "pcm_s16le", 8_000, {}),
    "webm": ("webm", "libopus", 48_000, {}),
    "live.webm": ("webm", "libopus", 48_000, {"live": "1"}),  # as a browser records: no length
}
FORMATS = (*_ENCODINGS, "amr")


def voice(name="hindi"):
    """The samples of a clip in `voices/`."""
    return decode((VOICES / f"{name}.ogg").read_bytes()).floats


def note(kind="ogg", samples=None, *, layout="mono", **tags):
    """A file that holds `samples`, or else the Hindi clip. PyAV writes no AMR, so that is fixed."""
    if kind == "amr":
        assert samples is None
        return (VOICES / "hindi.amr").read_bytes()
    container, codec, rate, options = _ENCODINGS[kind]
    samples = voice() if samples is None else samples
    frame = av.AudioFrame.from_ndarray(np.asarray(samples, np.float32)[None], "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(data := io.BytesIO(), "w", container, options=options) as file:
        file.metadata.update(tags)
        stream = file.add_stream(codec, rate, layout=layout)
        file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return data.getvalue()


def silence(seconds=3):
    return np.zeros(round(seconds * RATE))


def noise(seconds=3, level=0.1):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


def tone(seconds=1, hertz=440):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)


def ringtone(rings=2):
    ring = tone(0.4, 400) + tone(0.4, 450)
    return np.tile(np.concatenate([ring, silence(0.2), ring, silence(2)]), rings)


def music(seconds=6):
    """A plucked tune over a drone."""
    pitches = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9, 12], 4 * seconds) / 12)
    fading = np.exp(-np.linspace(0, 4, RATE // 4))
    tune = [fading * sum(tone(0.25, n * pitch) / n for n in range(1, 6)) for pitch in pitches]
    return np.concatenate(tune) + tone(seconds, 110) / 3
