"""Reads voice notes, each in a decoder process. Bad input raises `BadInput` with its cause."""

from collections.abc import Callable
from typing import TypeVar

from thali.decoding import sound_jobs
from thali.decoding.pool import Decoders
from thali.decoding.sound_jobs import Sound
from thali.domain import photos, sound
from thali.domain.errors import BadInput

Answer = TypeVar("Answer")

# Processes of their own, so that neither a photo nor a listener waits behind a long note.
_FOR_TRANSCRIBING = Decoders(2)
_FOR_PLAYING = Decoders(1)
_REWORDED = {  # a decoder that passes its bounds speaks of a photo
    photos.DAMAGED: sound.DAMAGED,
    photos.TOO_SLOW: sound.TOO_SLOW,
    photos.TOO_MUCH_MEMORY: sound.TOO_MUCH_MEMORY,
}


def read_sound(data: bytes) -> Sound:
    """As much of it as decodes, up to `limits.SOUND_SECONDS`."""
    return _run(_FOR_TRANSCRIBING, sound_jobs.decode, data)


def playable(data: bytes) -> tuple[bytes, str]:
    """The sound without the file's tags, and its media type. Every browser plays it."""
    return _run(_FOR_PLAYING, sound_jobs.clean_mp3, data), "audio/mpeg"


def _run(decoders: Decoders, job: Callable[[bytes], Answer], data: bytes) -> Answer:
    if cause := sound.check_sound(data):
        raise BadInput(cause)
    try:
        return decoders.run(job, data)
    except BadInput as error:
        raise BadInput(_REWORDED.get(error.cause, error.cause)) from None
