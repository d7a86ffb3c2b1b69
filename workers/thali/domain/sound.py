"""What counts as a voice note, as far as its first bytes can tell, and what is heard in one."""

import re
from dataclasses import dataclass

from thali_schema import limits

NOT_A_VOICE_NOTE = "the file is not an Ogg Opus, AMR, M4A, MP3, WAV or WebM recording"
NO_SOUND = "the file has no sound track that can be read"
TOO_MUCH_MEMORY = "the voice note takes too much memory to read"
TOO_SLOW = "the voice note takes too long to read"
DAMAGED = "the voice note is damaged: record it or send it again"
_SIGNATURES = {
    "audio/ogg": rb"OggS",
    "audio/amr": rb"#!AMR(-WB)?\n",
    "audio/mp4": rb"....ftyp(?!avi[fs]|he[iv][cxms]|mif1|msf1)",  # M4A and 3GP, but no photo
    "audio/aac": rb"\xff[\xf0\xf1\xf8\xf9]",  # bare AAC, as some recorders save it
    "audio/mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/wav": rb"RIFF....WAVE",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
}
_UNKNOWN = "application/octet-stream"


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str  # empty for silence or noise
    language: str | None  # the one that is spoken longest, such as "hi"
    seconds: float
    is_doubtful: bool  # a person should listen, as words may be wrong or missing


def check_sound(data: bytes) -> str | None:
    """Why the voice note is refused. One that passes can still fail when it is decoded."""
    if not data:
        return "the voice note is empty"
    if len(data) > limits.SOUND_BYTES:
        return f"the voice note is larger than {limits.SOUND_BYTES // 2**20} MB"
    return NOT_A_VOICE_NOTE if media_type(data) == _UNKNOWN else None


def media_type(data: bytes) -> str:
    found = (kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(found, _UNKNOWN)
