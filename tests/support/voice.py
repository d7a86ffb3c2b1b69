"""Voice notes that carry their own transcripts, for tests whose subject is not the speech model."""

import io
import json
import wave

from thali.domain.errors import BadInput
from thali.domain.sound import Transcript

_MARK = b"said"


def spoken(words, *, doubtful=False, error=None):
    """A second of silence, in a WAV file with one more chunk."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    script = json.dumps([words, doubtful, error]).encode()
    return file.getvalue() + _MARK + len(script).to_bytes(4, "little") + script


class ScriptedTranscriber:
    def transcribe(self, data, beat=lambda: None):
        script = data.partition(_MARK)[2][4:]
        words, doubtful, error = json.loads(script) if script else ("", False, None)
        if error:
            raise BadInput(error)
        return Transcript(words, "hi" if words else None, 1.0, doubtful)
