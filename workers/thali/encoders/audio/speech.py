"""Finds the speech in a note, and cuts it at pauses. Whisper invents words for anything else."""

from dataclasses import dataclass

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from thali.decoding.sound_jobs import RATE
from thali.domain.evidence import Floats

# Whisper can write 440 tokens for a window, and fast speech in an Indian script takes 30 a second.
LONGEST_SECONDS = 13
_FRAME = RATE // 100
_PER_SECOND = RATE // _FRAME
_DETECTION = VadOptions(
    threshold=0.4, min_speech_duration_ms=150, min_silence_duration_ms=2000, speech_pad_ms=1000
)
_VOICE = VadOptions(min_silence_duration_ms=100, speech_pad_ms=0)
_MOST_GAIN = 100
_UNHEARD_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Speech:
    pieces: list[Floats]  # in order, none longer than `LONGEST_SECONDS`
    is_all: bool  # not if much was left out that is as loud as the speech, such as shouting


def find_speech(samples: Floats) -> Speech:
    """Silero's detector decides. Pauses of up to two seconds stay in, lest they hold a word."""
    spans = get_speech_timestamps(_levelled(samples), _DETECTION)
    if not spans:
        return Speech([], is_all=False)
    loudness = _loudness(samples)
    is_speech = np.zeros(len(loudness), bool)
    pieces = []
    for span in spans:
        start, end = span["start"], span["end"]
        is_speech[start // _FRAME : end // _FRAME] = True
        pieces += _cut(samples[start:end])
    unheard = np.sum(loudness[~is_speech] > loudness[is_speech].mean() / 2) / _PER_SECOND
    return Speech(pieces, is_all=bool(unheard < _UNHEARD_SECONDS))


def voiced(piece: Floats) -> NDArray[np.bool_]:
    """For each sample, whether somebody is speaking."""
    is_voiced = np.zeros(len(piece), bool)
    for span in get_speech_timestamps(_levelled(piece), _VOICE):
        is_voiced[span["start"] : span["end"]] = True
    return is_voiced


def halves(piece: Floats) -> list[Floats]:
    """Cut at the quietest moment of the middle half."""
    return np.split(piece, [_pause(piece, len(piece) // 4, 3 * len(piece) // 4)])


def _levelled(samples: Floats) -> Floats:
    """Equally loud throughout, or the detector would miss a soft voice."""
    frames = np.pad(samples, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME)
    peaks = maximum_filter1d(abs(frames).max(1), 3 * _PER_SECOND)
    gain = uniform_filter1d(0.5 / peaks.clip(0.5 / _MOST_GAIN), _PER_SECOND)
    return np.asarray(frames * gain[:, None], np.float32).ravel()[: len(samples)]


def _cut(stretch: Floats) -> list[Floats]:
    longest, pieces = LONGEST_SECONDS * RATE, []
    while len(stretch) > longest:
        end = _pause(stretch, longest // 3, min(longest, len(stretch) - longest // 4))
        pieces.append(stretch[:end])
        stretch = stretch[end:]
    return [*pieces, stretch]


def _pause(samples: Floats, earliest: int, latest: int) -> int:
    """The middle of the quietest third of a second, which is longer than a gap within a word."""
    smoothed = uniform_filter1d(_loudness(samples[: latest + RATE]), _PER_SECOND // 3)
    first, last = earliest // _FRAME, latest // _FRAME
    return (first + int(smoothed[first:last].argmin())) * _FRAME


def _loudness(samples: Floats) -> Floats:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return np.asarray(frames.std(1), np.float32)
