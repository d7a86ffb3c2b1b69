"""Finds places by a written name: as it is listed, or else by its sound."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Generic, NamedTuple, TypeVar

from rapidfuzz import process
from rapidfuzz.distance import OSA

from thali.domain.places import distance
from thali.domain.places.spelling import romanised, words_in
from thali.domain.places.tables import listed, rows_of

Place = TypeVar("Place")
_LONGEST = 60  # letters; no name comes near
_CANDIDATES = 12
_TAMIL = re.compile("[\u0b80-\u0bff]")
_INITIALS = re.compile(r"\b[A-Z]+\b")  # these are not pronounced, so must be written exactly
# So many places end in these that sharing one shows little.
_COMMON_ENDING = re.compile(r"(?:pura?m?|nagara?m?|a?bad|ganj|gad|gav)$")


class _Allowance(NamedTuple):
    first_letters: int  # these earn nothing
    for_each_letter: float
    most: int


# By whether a name is in Latin letters, and whether its state is known. A different Latin spelling
# is more often a different place than a transliteration is, and India has more look-alikes than
# one state.
_ALLOWANCES = {
    (True, False): _Allowance(4, 1.2, 12),
    (True, True): _Allowance(2, 1.6, 12),
    (False, False): _Allowance(2, 1.2, 11),
    (False, True): _Allowance(0, 1.2, 14),
}


class Name(NamedTuple):
    """A written name, without the words that say nothing, such as "District"."""

    letters: str  # as written, without case, spaces or punctuation
    sound: str  # the same, romanised
    qualifiers: tuple[str, ...]  # "east", "rural" and the like: from any language, in any order
    stem: str  # the sound of the other words


class Near(NamedTuple, Generic[Place]):
    cost: float
    place: Place


class _Sounds(NamedTuple, Generic[Place]):
    outlines: list[str]
    entries: list[tuple[str, int, Place]]  # a sound, the weight of each edit, and its place


def read_names(names: Sequence[str]) -> list[Name]:
    split = [[word for word in words_in(name) if not word.isdecimal()] for name in names]
    sounds = iter(romanised([word for words in split for word in words]))
    meanings = _meanings()
    read = []
    for words in split:
        letters = whole = stem = ""
        qualifiers: list[str] = []
        for word, sound in zip(words, sounds, strict=False):
            meaning = meanings.get((word.isascii(), _plain(sound)))
            if meaning is None:
                stem += sound
            elif meaning:
                qualifiers += meaning
            else:
                continue
            letters += word
            whole += sound
        read.append(Name(letters, whole, tuple(sorted(qualifiers)), stem))
    return read


@cache
def _meanings() -> dict[tuple[bool, str], list[str]]:
    """By whether a word is in Latin letters, and its sound, so that one script stands for all."""
    meanings = {}
    for cell, meaning in rows_of("words"):
        words = [words_in(word)[0] for word in listed(cell)]
        for word, sound in zip(words, romanised(words), strict=True):
            for is_latin in {word.isascii(), False}:
                meanings[is_latin, _plain(sound)] = meaning.split()
    return meanings


def _plain(sound: str) -> str:
    return sound.replace("_", "a").removesuffix("a")


class NameIndex(Generic[Place]):
    def __init__(self, names: Iterable[tuple[str, Place]]) -> None:
        written, places = zip(*names, strict=True)
        self._by_ear: list[tuple[Name, Place]] = []
        self._exact: dict[object, dict[Place, None]] = {}
        for text, name, place in zip(written, read_names(written), places, strict=True):
            if name.stem and not _INITIALS.search(text):
                self._by_ear.append((name, place))
            for key in _exact_keys(name):
                self._exact.setdefault(key, {})[place] = None

    def exactly(self, name: Name) -> list[Place]:
        return next((list(self._exact[k]) for k in _exact_keys(name) if k in self._exact), [])

    def near(self, name: Name, limit: float) -> list[Near[Place]]:
        """The places within `limit` that have the same qualifiers, nearest first."""
        sounds = self._by_qualifiers.get(name.qualifiers)
        if not sounds or not 0 < len(name.stem) <= _LONGEST:
            return []
        costs = _costs_for(name)
        candidates = process.extract(
            distance.outline(name.stem),
            sounds.outlines,
            scorer=OSA.distance,
            score_cutoff=1 + (len(name.stem) > 9),
            limit=None,
        )
        entries = [sounds.entries[at] for _, _, at in candidates]
        entries.sort(key=lambda entry: OSA.distance(name.stem, entry[0]))
        best: dict[Place, float] = {}
        for known, weight, place in entries[:_CANDIDATES]:
            if (cost := weight * distance.distance(name.stem, known, costs, limit)) <= limit:
                best[place] = min(cost, best.get(place, cost))
        return sorted((Near(cost, place) for place, cost in best.items()), key=lambda n: n.cost)

    @cached_property
    def _by_qualifiers(self) -> dict[tuple[str, ...], _Sounds[Place]]:
        found: dict[tuple[str, ...], _Sounds[Place]] = {}
        entries = dict.fromkeys(
            entry for name, place in self._by_ear for entry in _entries(name, place)
        )
        for qualifiers, sound, weight, place in entries:
            sounds = found.get(qualifiers) or found.setdefault(qualifiers, _Sounds([], []))
            sounds.outlines.append(distance.outline(sound))
            sounds.entries.append((sound, weight, place))
        return found


def allowance(name: Name, *, state_is_known: bool) -> float:
    """How far a name may be from a listed one, and still be taken for it."""
    telling = _COMMON_ENDING.sub("-", _plain(name.stem).replace("'", ""))
    rule = _ALLOWANCES[name.letters.isascii(), state_is_known]
    letters = len(telling) + 2 * len(name.qualifiers) - rule.first_letters
    return min(rule.most, max(0, letters * rule.for_each_letter))


def _entries(name: Name, place: Place) -> Iterator[tuple[tuple[str, ...], str, int, Place]]:
    yield name.qualifiers, name.stem, 1, place
    if name.qualifiers:
        # Words get joined, as in "Utarpradesh". Here little sets east apart from west.
        yield (), name.sound, 2, place


def _exact_keys(name: Name) -> list[object]:
    keys: list[object] = [name.letters] if name.letters else []
    return [*keys, (name.qualifiers, _plain(name.stem))] if name.qualifiers else keys


def _costs_for(name: Name) -> distance.Costs:
    if name.letters.isascii():
        return distance.LATIN
    return distance.TAMIL if _TAMIL.search(name.letters) else distance.INDIAN
