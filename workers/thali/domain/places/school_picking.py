"""Orders the schools that a picker offers while someone types."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from thali.domain.places import school_matching
from thali.domain.places.school import School
from thali.domain.places.school_matching import Asked
from thali.domain.places.school_names import Name, letters, read_name
from thali.domain.text import words_of


def in_order(typed: str, name: Name, schools: Collection[School]) -> list[School]:
    """Those that are spelt as typed, then those that sound so. `name` is how `typed` was read."""
    asked = Asked(name, read_name(None), unfinished=bool(name.words))
    fits = school_matching.ranked(asked, schools)
    ranks = {fit.school.id: rank for rank, fit in enumerate(fits)}
    words, sounds = words_of(typed), [letters(word) for word in name.written]

    def likeness(school: School) -> int:
        spelt, romanised = _spellings(school.name, school.village)
        if _starts_words(words, spelt):
            return 3
        if sounds and _starts_words(sounds, romanised):
            return 2
        return all(word in spelt for word in words)

    scored = ((likeness(school), school) for school in schools)
    offered = [(like, school) for like, school in scored if like or school.id in ranks]
    offered.sort(key=lambda each: (-each[0], ranks.get(each[1].id, len(ranks)), each[1].id))
    return [school for _, school in offered]


def _starts_words(starts: Iterable[str], text: str) -> bool:
    return all(f" {start}" in text for start in starts)


@lru_cache(maxsize=20_000)
def _spellings(name: str | None, village: str | None) -> tuple[str, str]:
    words = [word for text in (name, village) for word in words_of(text or "")]
    own = [letters(word) for text in (name, village) for word in read_name(text).written]
    return " ".join(["", *words]), " ".join(["", *own])
