"""The kinds of recording that count as a voice note, by their first bytes."""

import re

FORMATS = "an Ogg Opus, AMR, M4A, MP3, WAV or WebM recording"
_SIGNATURES = {
    "audio/ogg": rb"OggS",
    "audio/amr": rb"#!AMR(-WB)?\n",
    "audio/mp4": rb"....ftyp(?!avi[fs]|he[iv][cxms]|mif1|msf1)",  # M4A and 3GP, but no photo
    "audio/aac": rb"\xff[\xf0\xf1\xf8\xf9]",  # bare AAC, as some recorders save it
    "audio/mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/wav": rb"RIFF....WAVE",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
}


def sound_type(data: bytes) -> str | None:
    found = (kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(found, None)
