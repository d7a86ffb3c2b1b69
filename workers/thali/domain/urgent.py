"""The check for urgent words, which intake runs before any model has seen the complaint.

It is a safety net, so it does not read negation: "nobody fell ill" is urgent too.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path

from thali.domain.facts import read_count
from thali_schema.field_names import question_of
from thali_schema.fields import field_named, known_fields
from thali_schema.values import COUNT_FIELDS, Scalar

WORD_LIST = Path(__file__).with_name("urgent_words.txt")

# `\w` alone breaks Indian words at their vowel signs. Digits separate words, as in "30ill".
_LETTERS = "a-z\u0900-\u0963\u0970-\u0dff"
_WORD = re.compile(f"[{_LETTERS}]+|[.,;!?।\n]")
_LISTED_WORD = re.compile(f"[{_LETTERS}*]+")
# Marks that writers add or omit freely: accents, nuktas, joiners, Gurmukhi's addak.
_OPTIONAL = re.compile("[\u0300-\u036f\u093c\u09bc\u0a3c\u0abc\u0b3c\u0cbc\u0a71\u200b-\u200d\xad]")
_VARIANTS = {
    "\u0901": "\u0902",  # chandrabindu and anusvara
    "\u0a70": "\u0a02",  # tippi and bindi
    "ൺ": "ണ്",  # Malayalam's chillus, which have two encodings
    "ൻ": "ന്",
    "ർ": "ര്",
    "ൽ": "ല്",
    "ൾ": "ള്",
}
_VARIANT = re.compile(f"[{''.join(_VARIANTS)}]")
_EMOJI = frozenset("🤮🤢🤒🤕🚑🏥☠⚰🐍🦎🐀🐁🐸")  # no model reads these


def is_urgent(text: str) -> bool:
    """Whether the text has a word or emoji for illness, injury, death, poison or a dead animal."""
    if not text.isascii() and not _EMOJI.isdisjoint(text):
        return True
    urgent, harmless = _patterns()
    words = f" {' '.join(_WORD.findall(_folded(text)))} "
    return bool(urgent.search(words) and urgent.search(harmless.sub(" .", words)))


def has_urgent_field(metadata: Mapping[str, Scalar]) -> bool:
    """Such as `remark: one has died`, `deaths: 1` or `ambulance: yes`, but not `ambulance: no`.

    The known counts are read elsewhere.
    """
    return any(
        is_urgent(str(value))
        or (is_urgent(question_of(name)) and read_count("children_ill", value).least)
        for name, value in metadata.items()
        if field_named(name) not in COUNT_FIELDS
    )


def tells_of_ill(metadata: Mapping[str, Scalar]) -> bool:
    """Whether its count of ill children is above zero, or may be."""
    ill = read_count("children_ill", known_fields(metadata).get("children_ill", 0))
    return bool(ill.least) or ill.is_unclear


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).lower())
    return _VARIANT.sub(lambda found: _VARIANTS[found[0]], plain)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    urgent: set[str] = set()
    harmless: set[str] = set()
    for line in WORD_LIST.read_text(encoding="utf-8").splitlines():
        for entry in line.partition("#")[0].split(","):
            if phrase := " ".join(_LISTED_WORD.findall(_folded(entry))):
                (harmless if line.startswith("!") else urgent).add(phrase)
    return re.compile(f" {_tree(urgent)}"), re.compile(f" {_tree(harmless)}")


def _tree(phrases: Iterable[str]) -> str:
    """A pattern that branches letter by letter, so a word is not tried against every phrase."""
    branches = [
        ("[^ ]*" if first == "*" else first) + _tree(p[1:] for p in group) if first else "(?= )"
        for first, group in groupby(sorted(phrases, reverse=True), key=lambda p: p[:1])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
