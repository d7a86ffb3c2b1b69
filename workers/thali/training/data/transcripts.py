"""Gives a labelled row the words that the pipeline would read: its text, messages and notes."""

from functools import cache

from thali.domain import sections
from thali.domain.errors import BadInput
from thali.domain.sound import Transcript, check_sound
from thali.encoders.audio import load_transcriber
from thali.encoders.runtime.devices import Device
from thali.pipeline.transcribe import Transcriber
from thali.settings import Settings
from thali_schema.complaints import Submission
from thali_schema.models import file_digest
from thali_schema.values import storable


class _Listener:
    """It remembers each note, as comparing two models reads the same rows twice."""

    def __init__(self, transcriber: Transcriber) -> None:
        self._transcriber = transcriber
        self._heard: dict[str, Transcript | None] = {}

    def hear(self, sound: bytes) -> Transcript | None:
        if (digest := file_digest(sound)) not in self._heard:
            try:
                self._heard[digest] = self._transcriber.transcribe(sound, lambda: None)
            except BadInput:
                self._heard[digest] = None
        return self._heard[digest]


@cache
def _listener(device: Device) -> _Listener:
    return _Listener(load_transcriber(Settings.from_environment().speech_model, device))


def words_of(row: Submission, device: Device) -> tuple[str | None, bool]:
    """All its words, and whether a voice note is missing, unreadable, silent or doubtful."""
    heard = [
        None if check_sound(sound) else _listener(device).hear(sound)
        for sound in dict.fromkeys(row.audio)
    ]
    said = [each.text for each in row.messages]
    said += [storable(each.text).strip() for each in heard if each]
    words = sections.whole_text(row.text, sections.joined((0, text) for text in said if text))
    is_whole = all(each and each.text and not each.is_doubtful for each in heard)
    return words, bool(row.audio_errors) or not is_whole
