"""Text folding: one spelling of names and words, for comparing and searching."""

import hashlib
import unicodedata
from itertools import dropwhile

import regex

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
# Marks that writers add or omit freely: Latin accents, the nuktas, joiners and emoji selectors.
_OPTIONAL = regex.compile(r"[\u0300-\u036f\p{ccc=Nukta}\u200c\u200d\ufe0f]")
_LONGEST_WORD = 40
_FORWARDING = frozenset(
    {"fw", "fwd", "forwarded", "as", "received", "many", "times", "message", "फॉरवर्डेड", "अग्रेषित"}
)
_FEWEST_DISTINCTIVE_WORDS = 6


def fold(name: object) -> str | None:
    """One spelling for names that differ only in case or spacing."""
    if name is None:
        return None
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def words_of(text: str) -> list[str]:
    if not text.isascii():
        text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text))
    return [word[:_LONGEST_WORD] for word in _WORD.findall(text.casefold())]


def report_hash(words: list[str], school_id: str | None) -> str | None:
    """Equal for forwarded copies. A short text is a copy only within one school."""
    report = list(dropwhile(_FORWARDING.__contains__, words))
    if not report:
        return None
    if len(report) < _FEWEST_DISTINCTIVE_WORDS:
        report.append(school_id or "")
    return hashlib.blake2b(" ".join(report).encode(), digest_size=8).hexdigest()
