"""A voice note to words: each piece of speech in a short window, and again if that is in doubt."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from thali.decoding.sound import read_sound
from thali.decoding.sound_jobs import RATE
from thali.domain.evidence import Floats
from thali.domain.sound import Transcript
from thali.encoders.audio import languages
from thali.encoders.audio.doubts import Attempt
from thali.encoders.audio.speech import find_speech, halves, voiced
from thali.encoders.audio.whisper import Whisper

# Whisper was trained on the full window. Half of it costs well under half, and reads as well.
_SHORT_WINDOW_SECONDS, _FULL_WINDOW_SECONDS = 15, 30
_SHORTEST_HALVED_SECONDS = 5
_TOKENS_A_SECOND = 45  # more than anyone speaks, and it ends a loop early


class Transcriber:
    def __init__(self, whisper: Whisper) -> None:
        self._whisper = whisper
        self.precision = whisper.precision

    def transcribe(self, data: bytes, beat: Callable[[], None] = lambda: None) -> Transcript:
        """Calls `beat` before each run of the encoder or the decoder; it may raise to stop.

        A note in which no word is heard is doubtful, as its sender meant to say something.
        """
        sound = read_sound(data)
        beat()
        speech = find_speech(sound.floats)
        attempts = [each for piece in speech.pieces for each in self._read(piece, beat)]
        spoken: Counter[str] = Counter()
        for attempt in attempts:
            if attempt.words:
                spoken[attempt.language] += round(attempt.spoken_seconds * RATE)
        is_sure = (
            sound.is_whole
            and speech.is_all
            and not any(attempt.is_doubtful for attempt in attempts)
            and all(language in languages.MEASURED for language in spoken)
        )
        return Transcript(
            text=" ".join(attempt.words for attempt in attempts if attempt.words),
            language=spoken.most_common(1)[0][0] if spoken else None,
            seconds=round(sound.seconds, 2),
            is_doubtful=not is_sure,
        )

    def _read(self, piece: Floats, beat: Callable[[], None]) -> list[Attempt]:
        first = self._attempt(piece, _SHORT_WINDOW_SECONDS, beat)
        if not first.is_doubtful:
            return [first]
        if first.lacks_words and len(piece) >= _SHORTEST_HALVED_SECONDS * RATE:
            parts = [half for half in halves(piece) if voiced(half).any()]
            if parts:
                return [attempt for half in parts for attempt in self._read(half, beat)]
        second = self._attempt(piece, _FULL_WINDOW_SECONDS, beat, only_letters=first.lacks_words)
        return [first if second.lacks_words and not first.lacks_words else second]

    def _attempt(
        self,
        piece: Floats,
        window_seconds: int,
        beat: Callable[[], None],
        *,
        only_letters: bool = False,
    ) -> Attempt:
        beat()
        encoded = self._whisper.encode(piece, window_seconds)
        language, probability = languages.choose(self._whisper.languages(encoded))
        beat()
        most_tokens = _TOKENS_A_SECOND * (1 + len(piece) // RATE)
        writing = self._whisper.write(encoded, language, most_tokens, only_letters=only_letters)
        is_voiced, starts = voiced(piece), []
        if writing.tokens:
            starts = self._whisper.token_starts(encoded, language, writing.tokens, len(piece))
        return Attempt(
            text=writing.text,
            language=language,
            language_probability=probability,
            log_probability=writing.log_probability,
            tokens=len(writing.tokens),
            is_finished=writing.is_finished,
            spoken_seconds=is_voiced.sum() / RATE,
            longest_token_seconds=max(map(np.sum, np.split(is_voiced, starts))) / RATE,
        )
