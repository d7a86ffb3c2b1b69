"""Tells a forwarded copy from another person's report. No I/O.

A wrong "copy" could hide an outbreak, so in doubt two reports are two.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import product, starmap
from typing import TypeAlias

from thali.domain import phash
from thali.domain.text import fold, words_of
from thali.domain.urgent import is_urgent
from thali.triage.incidents.reports import Report

Words: TypeAlias = Sequence[str]
_CHAT_HEADER = re.compile(r"(?m)^\[?\d[\d/.,: -]{7,22}(?:[ap]m)?\]?[ -]*[^:\n]{1,40}: ")
_COURTESIES = frozenset(
    words_of(
        "fw fwd forwarded forward as received message msg pls plz please kindly sir madam mam "
        "maam ji urgent urgently help see check look this fyi asap take action do something "
        "thanks namaste kripya kripaya dekhe dekhiye dekho madad jaldi karo kare karein kijiye "
        "फॉरवर्डेड अग्रेषित कृपया सर मैडम जी देखें देखिए देखो मदद जल्दी नमस्ते करें करो कीजिए कार्रवाई"
    )
)
_FURTHER = frozenset(words_of("more again another also too phir fir dobara bhi फिर दोबारा भी"))
_FEWEST_DISTINCTIVE_WORDS = 5
_MOST_WORDS_ALIGNED = 300  # longer texts must be the same
_SAME_SPELLING = 0.8


def core_words(text: str | None) -> Words:
    plain = _CHAT_HEADER.sub("", (text or "").lower()).replace("forwarded many times", "")
    return [word for word in words_of(plain) if word not in _COURTESIES]


def original_of(
    report: Report, others: Iterable[Report], words: Callable[[Report], Words]
) -> str | None:
    """The `original` of the first of the others that it copies.

    It must fit all of that one's copies, or one that names no school would unite three that do.
    """
    families: dict[str, list[Report]] = {}
    for other in others:
        families.setdefault(other.original, []).append(other)
    for original, family in families.items():
        if any(_differ(report.children_ill, other.children_ill) for other in family):
            continue
        elsewhere = [other for other in family if is_of_another_school(report, other)]
        if any(_has_its_photo(report, other) for other in family):
            if not any(_are_two_accounts(words(report), words(other)) for other in elsewhere):
                return original
        elif not elsewhere and any(_has_its_words(report, other, words) for other in family):
            return original
    return None


def is_of_another_school(one: Report, other: Report) -> bool:
    """Schools that were served the same food will report it in the same words."""
    if one.school_id and other.school_id:
        return one.school_id != other.school_id
    names = ("district", "block", "village", "school_name")
    return any(_differ(fold(getattr(one, name)), fold(getattr(other, name))) for name in names)


def _differ(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other


def _has_its_photo(one: Report, other: Report) -> bool:
    photos = product(one.photo_hashes.split(), other.photo_hashes.split())
    return any(starmap(phash.same_picture, photos))


def _are_two_accounts(one: Words, other: Words) -> bool:
    """Two schools may each tell of their own ill children, with a photo that has gone round."""
    is_own = (len(w) > _FEWEST_DISTINCTIVE_WORDS and is_urgent(" ".join(w)) for w in (one, other))
    return all(is_own) and not _say_the_same(one, other)


def _has_its_words(one: Report, other: Report, words: Callable[[Report], Words]) -> bool:
    if min(len(words(one)), len(words(other))) >= _FEWEST_DISTINCTIVE_WORDS:
        return _say_the_same(words(one), words(other))
    same_school = one.school_id is not None and one.school_id == other.school_id
    return same_school and bool(words(one)) and words(one) == words(other)


def _say_the_same(one: Words, other: Words) -> bool:
    """Whether they differ only in spelling, and in a few harmless words that either has added."""
    if one == other:
        return True
    most_added = min(len(one), len(other)) // 2 + 1
    if len(one) > _MOST_WORDS_ALIGNED or len(set(one) ^ set(other)) > most_added + 2:
        return False
    added: list[str] = []
    steps = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    for change, start, end, other_start, other_end in steps:
        old, new = one[start:end], other[other_start:other_end]
        if change in ("insert", "delete"):
            added += (*old, *new)
        elif change == "replace" and not _is_respelt("".join(old), "".join(new)):
            return False
    is_news = _has_number("".join(added)) or _FURTHER & set(added) or is_urgent(" ".join(added))
    return len(added) <= most_added and not is_news


def _is_respelt(old: str, new: str) -> bool:
    return not _has_number(old + new) and SequenceMatcher(None, old, new).ratio() >= _SAME_SPELLING


def _has_number(text: str) -> bool:
    return any(letter.isdecimal() for letter in text)
