"""The terms that a school is indexed by, and that a name is looked up by."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, pairwise, product
from pathlib import Path

from thali.domain.places.school import School
from thali.domain.places.school_names import Name, consonants, joined, read_name
from thali.domain.places.spelling import sound_key

_TELLING_CONSONANTS = 4
_VOWEL = re.compile("[eiou]")
# Writers differ on nasals, on "Wajitpur" or "Bajitpur", and on "Parsagadh" or "Parsagarh".
_OFTEN_SWAPPED = str.maketrans("vd", "br", "n")
_DOUBLED = re.compile(r"(.)\1+")
_RULES = ("school_terms.py", "school_names.py", "school_words.toml", "spelling.py", "../text.py")


def terms_of(school: School) -> set[str]:
    names = read_name(school.name), read_name(school.village)
    return word_terms(*names) | compound_terms(*names) | _mark_terms(names)


def word_terms(*names: Name) -> set[str]:
    """For a name with no word of its own, such as "Kasturba school", those of its marks."""
    return {_term(word) for name in names for word in name.words} or _mark_terms(names)


def _mark_terms(names: Sequence[Name]) -> set[str]:
    return {f"*{mark}" for name in names for mark in name.marks}


def compound_terms(*names: Name) -> set[str]:
    """Neighbours as one word, and any two words. These are rare even where each word is common."""
    compounds = {_term(joined(*two)) for name in names for two in pairwise(name.words)}
    return compounds | set(_pairs(names))


@lru_cache(maxsize=50_000)
def skeleton(sound: str) -> str:
    """How a word's term starts. It is coarse, so that a school's rivals are found with it."""
    letters = consonants(sound)
    first = letters[0].replace("v", "b")
    return _DOUBLED.sub(r"\1", first + letters[1:].translate(_OFTEN_SWAPPED))


def _term(sound: str) -> str:
    """A few consonants fit too many names, so those keep their vowels."""
    if len(start := skeleton(sound)) >= _TELLING_CONSONANTS:
        return start
    return f"{start}:{''.join(_VOWEL.findall(sound))}"


def _pairs(names: Sequence[Name]) -> Iterator[str]:
    words = sorted({skeleton(word) for name in names for word in name.words})
    marks = {mark for name in names for mark in name.marks}
    return (f"+{one}+{other}" for one, other in (*combinations(words, 2), *product(words, marks)))


@cache
def rules_digest() -> str:
    """Changes with whatever decides the terms, so that stored ones are known to be stale."""
    sources = [(Path(__file__).parent / name).read_text("utf-8") for name in _RULES]
    # The sounds of words in a dozen scripts show a change in the libraries too.
    sounds = [sound_key(word) for word in sources[_RULES.index("school_words.toml")].split()]
    return hashlib.blake2b(" ".join(sources + sounds).encode(), digest_size=8).hexdigest()
