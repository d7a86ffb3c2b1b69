"""Tells the names of voice notes from words: a form may put either in the other's column."""

import re

from thali_client.files.attachments import PHOTO_NAME, SOUND_ENDING, SOUND_NAME, file_names
from thali_client.files.parts import Parts

_NO_NOTE = re.compile(r"no|none|nil|false|0|not available|नहीं", re.IGNORECASE)
_FEWEST_WORDS = 3


def add_voice_notes(parts: Parts, cell: str) -> None:
    """`cell` is what the row has in its columns of voice notes."""
    parts.text, names = _without_names(parts.text)
    for field, value in list(parts.metadata.items()):
        if isinstance(value, str) and SOUND_ENDING.search(value):
            rest, own = _without_names(value)
            names += own
            parts.metadata[field] = rest
            if not rest:
                del parts.metadata[field]
    for name in file_names(cell):
        is_file = SOUND_NAME.fullmatch(name) or PHOTO_NAME.fullmatch(name)
        if len(name.split()) >= _FEWEST_WORDS and not is_file:
            parts.text = f"{parts.text}\n{name}".lstrip()  # somebody typed what was said
        elif not _NO_NOTE.fullmatch(name):
            names.append(name)
    parts.audio = list(dict.fromkeys(names))


def _without_names(cell: str) -> tuple[str, list[str]]:
    """A name with spaces may be a sentence that ends in one, so it is kept as words too."""
    if not SOUND_ENDING.search(cell):
        return cell, []
    lines, names = [], []
    for line in cell.split("\n"):
        named = file_names(line)
        names += (own := list(filter(SOUND_NAME.fullmatch, named)))
        if not own or own != named or any(" " in name for name in own):
            lines.append(line)
    return "\n".join(lines), names
