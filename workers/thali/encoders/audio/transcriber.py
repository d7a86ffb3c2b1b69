"""A voice note to words."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps

from thali.decoding.sound import read_sound
from thali.decoding.sound_jobs import RATE
from thali.domain.sound import Transcript
from thali.encoders.audio import languages
from thali.encoders.audio.whisper import Whisper


class Transcriber:
    def __init__(self, whisper: Whisper) -> None:
        self._whisper = whisper
        self.precision = whisper.precision

    def transcribe(self, data: bytes, beat: Callable[[], None] = lambda: None) -> Transcript:
        sound = read_sound(data)
        samples = sound.samples.astype(np.float32) / 32768
        texts, is_doubtful = [], not sound.is_whole
        spoken: Counter[str] = Counter()
        for span in get_speech_timestamps(samples, VadOptions(max_speech_duration_s=13)):
            beat()
            piece = samples[span["start"] : span["end"]]
            encoded = self._whisper.encode(piece, 15)
            language, _ = languages.choose(self._whisper.languages(encoded))
            most = 40 + 40 * len(piece) // RATE
            said = self._whisper.write(
                encoded, language, most_tokens=most, beams=1, with_latin=False
            )
            is_doubtful |= not said.is_finished or said.log_probability < -0.6
            texts.append(said.text)
            spoken[language] += len(piece)
        text = " ".join(texts).strip()
        main = spoken.most_common(1)[0][0] if text else None
        return Transcript(text, main, round(sound.seconds, 2), is_doubtful or not text)
