"""Decides which listed school a parent means. A wrong one may be in another district, so any real
rival leaves the choice to an officer."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from thali.domain.places.school import Match, School
from thali.domain.places.school_names import Name, consonants, joined, letters, read_name

_CANDIDATES = 5
_SAME = 0.9  # two spellings of one word
_NEAR = 0.75  # perhaps one word: enough for a rival or a candidate
_SPELT_ALIKE = 0.72
_WORTH_OFFERING = 0.45


class Asked(NamedTuple):
    name: Name
    village: Name
    knows_district: bool = False
    unfinished: bool = False
    """The last word of the name is still being typed."""


class Fit(NamedTuple):
    school: School
    weakest: float
    """How well the school explains the asked word that it explains worst."""
    unsaid: int
    """The words and marks of its name that were not asked for."""
    contradicts: bool
    """It is of another level, or lacks a mark that was asked for."""
    lacks_kind: bool
    same_kind: bool
    names_village: bool
    copied: bool
    score: float

    @property
    def explains_all(self) -> bool:
        return self.weakest >= _NEAR


def choose(asked: Asked, fits: Sequence[Fit]) -> Match:
    """`fits` are as `ranked` gives them."""
    if fits and _is_sure(asked, fits[0], fits[1:]):
        return Match(fits[0].school)
    return in_doubt(fits)


def in_doubt(fits: Sequence[Fit]) -> Match:
    return Match(None, [fit.school for fit in fits[:_CANDIDATES]])


def in_block(match: Match, block: str) -> Match:
    """A school of another block is only a candidate."""
    if match.school and read_name(match.school.block).words != read_name(block).words:
        return Match(None, [match.school])
    return match


def ranked(asked: Asked, schools: Iterable[School]) -> list[Fit]:
    every = (_fit(asked, school) for school in schools)
    fits = (fit for fit in every if fit and (fit.explains_all or fit.score >= _WORTH_OFFERING))
    return sorted(fits, key=lambda fit: (not fit.explains_all, -fit.score, fit.school.id))


def _is_sure(asked: Asked, best: Fit, others: Sequence[Fit]) -> bool:
    if not asked.name.spelling or best.weakest < _SAME:
        return False
    if best.contradicts or best.lacks_kind or best.unsaid:
        return False
    # Hamlets are named after castes and wells, so a district that is not listed has the same ones.
    if "hamlet" in asked.name.kinds and not (asked.knows_district or best.names_village):
        return False
    if any(_is_rival(asked, best, other) for other in others):
        return False
    if not asked.knows_district and any(_is_namesake(best, other) for other in others):
        return False
    return _is_spelt_alike(asked, best.school)


def _is_namesake(best: Fit, other: Fit) -> bool:
    """A name that two listed villages share is common: hers may be a third, not listed."""
    one, two = best.school, other.school
    apart = one.block != two.block if one.block and two.block else one.id[:6] != two.id[:6]
    return apart and other.weakest == 1 and not other.unsaid


def _is_spelt_alike(asked: Asked, school: School) -> bool:
    said = [_spellings(name) for name in (asked.name, asked.village)]
    listed = (school.name, school.village, school.block, school.district, school.state)
    own = [form for name in listed for form in _spellings(read_name(name))]

    def is_listed(form: str) -> bool:
        return any(Indel.normalized_similarity(form, other) >= _SPELT_ALIKE for other in own)

    return all(
        is_listed(word) or any(word in form and is_listed(form) for form in forms)
        for name, forms in zip((asked.name, asked.village), said, strict=True)
        for word in forms[: len(name.words)]
    )


def _spellings(name: Name) -> list[str]:
    words = [letters(word) for word in name.written]
    return words + [one + other for one, other in pairwise(words)]


def _is_rival(asked: Asked, best: Fit, other: Fit) -> bool:
    if other.weakest < (_SAME if best.weakest == 1 else _NEAR):
        return False
    one, two = best.school, other.school
    if (one.state, one.district) != (two.state, two.district):
        return not (other.contradicts and other.unsaid)
    if other.contradicts or (best.copied and not other.copied):
        return False
    if other.unsaid:  # "PS Rampur" is not "PS Rampur Urdu" next door, nor "PS Rampur Kala"
        neighbours = (one.block, one.village) == (two.block, two.village)
        elsewhere = best.names_village and not other.names_village
        return not (asked.name.words and (neighbours or elsewhere))
    if asked.village.words and best.names_village and not other.names_village:
        return False
    return not (best.same_kind and other.lacks_kind)


def _fit(asked: Asked, school: School) -> Fit | None:
    name, village = read_name(school.name), read_name(school.village)
    said = _forms(asked.name.words) + _forms(asked.village.words)
    own = _forms(name.words) + _forms(village.words)
    found = _explained(asked.name.words, own) + _explained(asked.village.words, own)
    if not found and asked.name.marks:
        found = [_NEAR]  # enough to be offered
    elif asked.unfinished and any(form.startswith(asked.name.words[-1]) for form in own):
        own += asked.name.words[-1:]
        found[-1] = max(found[-1], _SAME)
    if not found or max(found) < _NEAR:
        return None
    if min(found) < _SAME and asked.name.words + asked.village.words:
        # She may have added her block or district.
        for area in (school.block, school.district, school.state):
            own += _forms(read_name(area).words)
        found = _explained(asked.name.words, own) + _explained(asked.village.words, own)
    covered = _explained(name.words, said)
    marks = asked.name.marks | asked.village.marks
    unsaid = sum(each < _SAME for each in covered) + len(name.marks - marks)
    levels = name.levels or _levels_of_type(school.school_type)
    other_level = bool(asked.name.levels and levels) and not asked.name.levels & levels
    lacks_mark = not marks <= name.marks | village.marks
    same_kind = asked.name.kinds == name.kinds
    lacks_kind = not asked.name.kinds <= name.kinds | village.kinds
    names_village = min(_explained(village.words, said), default=0) >= _SAME
    copied = asked.name.spelling == name.spelling
    score = (
        0.7 * _mean(found)
        + 0.3 * _mean(covered)
        - 0.04 * unsaid
        - 0.25 * other_level
        - 0.25 * lacks_mark
        + 0.01 * same_kind
        + 0.015 * names_village
        + 0.02 * copied
    )
    return Fit(
        school,
        min(found),
        unsaid,
        other_level or lacks_mark,
        lacks_kind,
        same_kind,
        names_village,
        copied,
        score,
    )


def _mean(likenesses: Sequence[float]) -> float:
    return sum(likenesses) / len(likenesses) if likenesses else 1


@lru_cache(maxsize=256)
def _levels_of_type(school_type: str | None) -> frozenset[str]:
    """An upper primary school often has classes 1 to 8, which parents may call primary."""
    levels = read_name(school_type).levels
    return levels | {"primary"} if "middle" in levels else levels


@lru_cache(maxsize=20_000)
def _forms(words: tuple[str, ...]) -> tuple[str, ...]:
    return words + tuple(joined(*two) for two in pairwise(words))


def _explained(words: tuple[str, ...], forms: Sequence[str]) -> list[float]:
    """How like each word is to one of `forms`: by itself, or together with its neighbour."""
    found = [_nearest(word, forms) for word in words]
    if len(words) > 1 and min(found) < 1:
        for at, compound in enumerate(_forms(words)[len(words) :]):
            if (likeness := _nearest(compound, forms)) >= _SAME > min(found[at : at + 2]):
                found[at : at + 2] = (max(each, likeness) for each in found[at : at + 2])
    return found


def _nearest(word: str, forms: Sequence[str]) -> float:
    if word in forms:
        return 1
    nearest = process.extractOne(
        word, forms, scorer=Indel.normalized_similarity, score_cutoff=_NEAR
    )
    if nearest is None:
        return 0
    form, likeness, _ = nearest
    if consonants(word) == consonants(form):
        return likeness
    return min(likeness, _SAME - 0.01)  # Basantpur is not Basatpur
