"""The terms that a school is indexed by, and that a name is looked up by."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path

from thali.domain.places.school import School
from thali.domain.places.school_names import Name, consonants, joined, read_name
from thali.domain.places.spelling import sound_key

_TELLING_CONSONANTS = 4
_RULES = ("school_terms.py", "school_names.py", "school_words.toml", "spelling.py", "../text.py")


def terms_of(school: School) -> set[str]:
    names = read_name(school.name), read_name(school.village)
    return word_terms(*names) | compound_terms(*names)


def word_terms(*names: Name) -> set[str]:
    return {_term(word) for name in names for word in name.words}


def compound_terms(*names: Name) -> set[str]:
    """Neighbours as one word, and any two words. These are rare even where each word is common."""
    compounds = {_term(joined(*two)) for name in names for two in pairwise(name.words)}
    return compounds | set(_pairs(names))


def _term(sound: str) -> str:
    """A few consonants fit too many names, so those keep their vowels."""
    skeleton = consonants(sound)
    return skeleton if len(skeleton) >= _TELLING_CONSONANTS else f"{skeleton}:{sound}"


def _pairs(names: Sequence[Name]) -> Iterator[str]:
    skeletons = sorted({consonants(word) for name in names for word in name.words})
    return (f"+{one}+{other}" for one, other in combinations(skeletons, 2))


@cache
def rules_digest() -> str:
    """Changes with whatever decides the terms, so that stored ones are known to be stale."""
    sources = [(Path(__file__).parent / name).read_text("utf-8") for name in _RULES]
    # The sounds of words in a dozen scripts show a change in the libraries too.
    sounds = [sound_key(word) for word in sources[_RULES.index("school_words.toml")].split()]
    return hashlib.blake2b(" ".join(sources + sounds).encode(), digest_size=8).hexdigest()
