"""Tells when a text was ruined on its way here, and how. It converts nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

import regex

from thali.domain.legacy_fonts import without_legacy_words, without_stray_legacy_words
from thali.domain.urgent import is_urgent


class Cause(Enum):
    WRONG_ENCODING = auto()  # à¤¬à¤š
    LOST_LETTERS = auto()  # ???? ????
    LEGACY_FONT = auto()  # cPpksa dks


class Garbling(NamedTuple):
    cause: Cause
    partly_readable: bool
    is_slight: bool = False  # a word or two, so that the words around them can be trusted


_LETTERS = [*map(chr, range(0x900, 0xD80, 64)), *map(chr, range(0x621, 0x6D6))]  # Indian, Urdu
# The encodings in which UTF-8 is read by mistake, once or several times over.
_MISREADINGS = [
    *([encoding] for encoding in ("cp437", "cp850")),
    *([e] * times for e in ("cp1252", "latin-1", "mac_roman") for times in (1, 2, 3)),
    ["cp1252", "mac_roman"],
    ["mac_roman", "cp1252"],
]


def _misread(encoded: bytes, encodings: Sequence[str]) -> str:
    for encoding in encodings:
        # Windows passes on the five bytes that its table lacks.
        text = "".join(bytes([byte]).decode(encoding, "ignore") or chr(byte) for byte in encoded)
        encoded = text.encode()
    return text


def _misread_letter() -> re.Pattern[str]:
    """Matches a letter's first two bytes, which tell its script, in any misreading."""
    seconds: dict[str, set[str]] = defaultdict(set)
    for start in {letter.encode()[:2] for letter in _LETTERS}:
        for encodings in _MISREADINGS:
            first, second = (_misread(bytes([byte]), encodings) for byte in start)
            # A no-break space is often tidied away.
            seconds[re.escape(first).replace("\xa0", r"\s?")].add(re.escape(second))
    return re.compile("|".join(f"{a}(?:{'|'.join(sorted(b))})" for a, b in seconds.items()))


_MISREAD = _misread_letter()
_ESCAPED = re.compile(r"\\u0[69a-dA-D][0-9a-fA-F]{2}|&#(?:[23]\d{3}|x0?[69a-dA-D]\w\w);")
_REPLACED = re.compile("(?:[\ufffd□☐▯]|ï¿½){2,}")
# Question marks that stand in the place of words. Those of a question follow its last letter.
_MARKS = regex.compile(r"(?<![\p{L}\p{M}?])\?++(?:[\s\d,.:;!()\"'/-]++\?++)*+")
_FEWEST_MISREAD, _FEWEST_REPLACED, _FEWEST_MARKS = 2, 5, 6  # an emoji leaves up to 4 bytes
# One run of marks, apart from its neighbours.
_LONE_MARKS = regex.compile(r"(?<=(?P<before>[\p{L}\p{M}\d]{1,30}),? {1,3})\?{3,}+(?![\d!])")
_GOES_ON = regex.compile(r",? {1,3}[\p{Ll}\p{Lo}\d]")
_WANTS_A_WORD = regex.compile(
    r"\d{1,3}|an?|the|of|in|with|had|found|dead|are|were|got|ek|mar[ai]|एक"
)
_QUESTION = regex.compile(
    r"\b(?:why|what|when|where|who|how|kya|kyu+n?|kyon?|kab|kaha+n?|kaise|kaun|kon"
    r"|क्या|क्यों|क्यूं|कब|कहाँ|कहां|कैसे|कौन)\b[^.?!।\n]*$"
    r"|(?:^|[.?!,]\s*)(?:is|are|does|did|can|will|should)\b[^.?!।\n]*$",
    regex.IGNORECASE,
)
_LONGEST_QUESTION = 120  # characters
_WORD = regex.compile(r"[\p{L}\p{M}]{3,}")
_WESTERN_SIGN = re.compile("[\x80-\u02ff\u2020-\u25ff]")


def garbling(text: str) -> Garbling | None:
    """None if the whole text can be read."""
    for cause, remove, is_slight in (
        (Cause.WRONG_ENCODING, _without_misread_words, False),
        (Cause.LOST_LETTERS, _without_lost_words, False),
        (Cause.LEGACY_FONT, without_legacy_words, False),
        (Cause.LOST_LETTERS, _without_one_lost_word, True),
        (Cause.LEGACY_FONT, without_stray_legacy_words, True),
    ):
        if (rest := remove(text)) != text:
            return Garbling(cause, len(_WORD.findall(rest)) > 1 or is_urgent(rest), is_slight)
    return None


def _without_misread_words(text: str) -> str:
    if not text.isascii() and len(_MISREAD.findall(text)) >= _FEWEST_MISREAD:
        return _WESTERN_SIGN.sub(" ", _MISREAD.sub(" ", text))
    rest, escapes = _ESCAPED.subn(" ", text)
    return rest if escapes >= _FEWEST_MISREAD else text


def _without_lost_words(text: str) -> str:
    if sum(map(len, _REPLACED.findall(text))) >= _FEWEST_REPLACED:
        return _REPLACED.sub(" ", text)
    if "???" in text and any(map(_stands_for_words, _MARKS.finditer(text))):
        return text.replace("?", " ")
    return text


def _stands_for_words(marks: regex.Match[str]) -> bool:
    """One run after some words is emphasis, and pairs alone were emoji."""
    runs = [len(list(run)) for sign, run in groupby(marks[0]) if sign == "?"]
    opens_the_text = marks.start() == 0 and runs[0] > 3
    return opens_the_text or (len(runs) > 1 and max(runs) > 2 and sum(runs) >= _FEWEST_MARKS)


def _without_one_lost_word(text: str) -> str:
    is_lost = "???" in text and any(map(_stands_for_a_word, _LONE_MARKS.finditer(text)))
    return text.replace("?", " ") if is_lost else text


def _stands_for_a_word(marks: regex.Match[str]) -> bool:
    """It ends no question, and the sentence goes on after it or cannot end before it."""
    text, (start, end) = marks.string, marks.span()
    if _QUESTION.search(text[max(0, start - _LONGEST_QUESTION) : start]):
        return False
    # Three marks are common between two angry sentences, and few telling words are so short.
    goes_on = end - start > 3 and _GOES_ON.match(text, end)
    return bool(goes_on or _WANTS_A_WORD.fullmatch(marks["before"].lower()))
