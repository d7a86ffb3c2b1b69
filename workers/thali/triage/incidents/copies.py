"""Tells a forwarded copy from another person's report. No I/O.

A wrong "copy" could hide an outbreak, so in doubt two reports are two.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product, starmap

from thali.domain import phash
from thali.domain.text import words_of
from thali.domain.urgent import is_urgent
from thali.triage.incidents.reports import Report

_COURTESIES = frozenset(
    words_of(
        "fw fwd forwarded forward as received message msg pls plz please kindly sir madam mam maam "
        "ji urgent urgently help see check look this fyi asap thanks namaste kripya kripaya dekhe "
        "dekhiye dekho madad jaldi फॉरवर्डेड अग्रेषित कृपया सर मैडम जी देखें देखिए देखो मदद जल्दी नमस्ते"
    )
)
_FEWEST_DISTINCTIVE_WORDS = 6
_MOST_WORDS_ALIGNED = 300  # longer texts must be the same
_SAME_SPELLING = 0.8


def core_words(text: str | None) -> list[str]:
    return [word for word in words_of(text or "") if word not in _COURTESIES]


def is_copy(one: Report, other: Report, words: Sequence[str], other_words: Sequence[str]) -> bool:
    counts = (one.children_ill, other.children_ill)
    if None not in counts and counts[0] != counts[1]:
        return False
    photos = product(one.photo_hashes.split(), other.photo_hashes.split())
    if any(starmap(phash.same_picture, photos)):
        return True
    if not may_share_words(one, other):
        return False
    shorter, longer = sorted((words, other_words), key=len)
    if len(shorter) < _FEWEST_DISTINCTIVE_WORDS:
        same_school = one.school_id is not None and one.school_id == other.school_id
        return same_school and bool(shorter) and shorter == longer
    return shorter == longer or _adds_nothing(shorter, longer)


def may_share_words(one: Report, other: Report) -> bool:
    """Schools that were served the same food will report it in the same words."""
    return one.school_id == other.school_id or None in (one.school_id, other.school_id)


def _adds_nothing(shorter: Sequence[str], longer: Sequence[str]) -> bool:
    """Whether the longer text is the shorter, but for spelling and a few harmless words more."""
    if len(longer) > min(1.5 * len(shorter) + 3, _MOST_WORDS_ALIGNED):
        return False
    if len(set(shorter) - set(longer)) > len(shorter) // 4:
        return False
    added: list[str] = []
    steps = SequenceMatcher(None, shorter, longer, autojunk=False).get_opcodes()
    for change, start, end, other_start, other_end in steps:
        old, new = "".join(shorter[start:end]), "".join(longer[other_start:other_end])
        if change == "insert":
            added += longer[other_start:other_end]
        elif change != "equal" and not _is_respelt(old, new):
            return False
    return not is_urgent(" ".join(added))


def _is_respelt(old: str, new: str) -> bool:
    has_number = any(letter.isdecimal() for letter in old + new)
    return not has_number and SequenceMatcher(None, old, new).ratio() >= _SAME_SPELLING
