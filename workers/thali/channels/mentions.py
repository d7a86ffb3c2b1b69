"""Finds the place that one message names. No I/O.

Many districts are named like a village, a first name or a word ("ho gaya"), so a name counts only
where it stands as in an address. Each word gets a letter, and patterns match the row of letters:

    S school   L level     D describes a school   N "name"   d b v  district, block, village
    g "ke"     i "in"      m "mein"               x "nahi"    w  a district that is also a word
    o ordinary 9 a number  n perhaps a name       ,  a break  f  may fill an address, as "hai"
    h leads away from the school, as "hospital"
"""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import regex

from thali.domain.places import gazetteer
from thali.domain.places.school_names import read_name
from thali.domain.places.spelling import sound_key
from thali.domain.places.tables import listed, rows_of
from thali.domain.text import words_of

_TOKEN = regex.compile(
    r"(?:\b[A-Za-z]\.){2,}(?:[A-Za-z]\b)?|[\p{L}\p{M}\u200c\u200d]+|(?<![\p{L}\p{M}](?=०))\d+"
    r"|(?P<break>[,;\n।|()!?/،]|(?<=[\p{L}\p{M}]{5})(?<![Dd]istt)\.)"
)
_LETTERS = {
    "school": "S",
    "district": "d",
    "block": "b",
    "village": "v",
    "name": "N",
    "of_after": "g",
    "of_before": "i",
    "locative": "m",
    "elsewhere": "h",
    "negation": "x",
    "also_words": "w",
    **dict.fromkeys(("filler", "code"), "f"),
    **dict.fromkeys(("ordinary", "other_numbers"), "o"),
}
_PART = "[nwDL]{1,6}"
_SCHOOL = re.compile(
    r"(?:(?P<before>[nw]{1,3})(?P<link>[dbv]?g)?)?(?P<kind>[LD]{0,4}S[LDS]{0,4})"
    r"(?P<named>g?Nf?)?(?P<after>i?[nw][nwD]{0,5}(?:[ox]?9(?=,))?)?"
    rf"(?P<tail>(?:[,i]+{_PART}(?=[,im]))*)"
)
_ADDRESS = re.compile(rf"(?<=,)(?:{_PART},+){{1,5}}")
_JOINED = re.compile("(.+)(ની|ના|નું|નો|માં)")  # Gujarati writes "of" and "in" as endings
_REQUEST = re.compile(".+(?:iye|[िइ](?:ए|ये))")  # "bhejiye"
_SENTENCE = re.compile("[ohx]")
_LONGEST_WORD = 40
_REACH = 30  # words
_Bearing = Literal["firm", "passing"] | None


@dataclass(slots=True)
class Mention:
    code: str | None = None
    number: str | None = None  # a code, or else a phone's or an account's number
    school: str | None = None
    is_plain: bool = False  # `school` is surely a name, and not just the words beside "school"
    parts: list[str] = field(default_factory=list)  # villages or blocks
    village: str | None = None
    block: str | None = None
    district: str | None = None
    state: str | None = None
    alone: str | None = None  # the whole message, if it may be nothing but a name
    is_firm: bool = False  # given as an address, and not in passing
    leads_away: bool = False  # it speaks of a hospital, or the like


@cache
def _lists() -> dict[str, set[str]]:
    lists = tomllib.loads(Path(__file__).with_name("mention_words.toml").read_text("utf-8"))
    return {name: set(words_of(words)) for name, words in lists.items()}


@cache
def _district_sounds() -> set[str]:
    own = [each.name for state in gazetteer.states() for each in gazetteer.districts_of(state)]
    others = [name for row in rows_of("district_names") for name in listed(row[-1])]
    return set(map(sound_key, own + others))


def _letter(word: str) -> str:
    if word.isdecimal():
        return "9"
    plain = "".join(words_of(word))
    if letter := next((own for name, own in _LETTERS.items() if plain in _lists()[name]), None):
        return letter
    if len(word) > _LONGEST_WORD or _REQUEST.fullmatch(plain):
        return "o"
    name = read_name(word)
    return "n" if name.words else "L" if name.levels else "D"


def is_district(written: str) -> bool:
    """Spelt as the gazetteer has it: a village is often one letter away from a district."""
    return sound_key(written) in _district_sounds() and bool(gazetteer.districts_named(written))


def is_also_village(written: str) -> bool:
    return sound_key(written) in map(sound_key, _lists()["also_villages"])


def _is_also_word(written: str) -> bool:
    return _is_in(written, "also_words")


def _is_in(word: str, name: str) -> bool:
    return "".join(words_of(word)) in _lists()[name]


def _without_ending(word: str) -> Sequence[str]:
    found = _JOINED.fullmatch(word)
    is_joined = found and (_letter(found[1]) in "Sdbv" or is_district(found[1]))
    return found.groups() if found and is_joined else [word]


def mention_in(text: str) -> Mention:
    tokens = ("," if each["break"] else each[0] for each in _TOKEN.finditer(text))
    words = [",", *(word for token in tokens for word in _without_ending(token)), ","]
    shape = "".join("," if word == "," else _letter(word) for word in words)
    found = Mention(is_firm=not _SENTENCE.search(shape), leads_away="h" in shape)
    _read_code(found, words)
    shape, in_passing = _read_labelled(found, words, shape)
    for school in _SCHOOL.finditer(shape):
        _read_school(found, words, shape, school)
    if not found.district:
        _read_address(found, words, shape)
    if in_passing and not found.district:
        found.district, found.is_firm = in_passing, False
    if re.fullmatch(f",+{_PART},+", shape):
        found.alone = " ".join(*_parts(words, shape, 0, len(shape)))
    return found


def _read_code(found: Mention, words: Sequence[str]) -> None:
    """A phone's number with its 0 has eleven digits too, and so have many bank accounts."""
    numbers = {
        f"{int(word):011d}": at
        for at, word in enumerate(words)
        if len(word) == 11 and word.isdecimal() and gazetteer.state_of_code(f"{int(word):011d}")
    }
    if len(numbers) == 1:
        [(number, at)] = numbers.items()
        is_announced = any(_is_in(word, "code") for word in words[max(at - 3, 0) : at])
        may_be_other = number[0] == "0" or any(_is_in(word, "other_numbers") for word in words)
        if is_announced or not may_be_other:
            found.code = number
        else:
            found.number = number


def _read_address(found: Mention, words: Sequence[str], shape: str) -> None:
    """One with no school. Two parts may be only her signature: "Ramesh Kumar, Ludhiana"."""
    for address in _ADDRESS.finditer(shape):
        parts = _parts(words, shape, *address.span())
        follows_hospital = "h" in shape[: address.start()].rstrip(",").rpartition(",")[2]
        if (count := sum(map(len, parts))) > 1 and not follows_hospital:
            is_last, is_long = not shape[address.end() :].strip(","), len(parts) > 2 and count > 2
            _take_region(found, parts, is_last=is_last, keep=0)
            if found.district:
                found.parts = found.parts or [" ".join(part) for part in parts]
                found.is_firm = is_long or (found.is_firm and bool(found.state))
                return


def _beside(shape: str, start: int, end: int, stops: str) -> str:
    """The letters on both sides of a span, as far as the nearest of `stops`."""
    before = re.split(f"[{stops}]", shape[max(start - _REACH, 0) : start])[-1]
    return before + re.split(f"[{stops}]", shape[end : end + _REACH])[0]


def _bearing(words: Sequence[str], shape: str, start: int, end: int) -> _Bearing:
    """What a district that is named there says of her school."""
    clause = _beside(shape, start, end, ",")
    if "S" in _beside(shape, start, end, "ohx," if "h" in clause else "ohx"):
        return "firm"
    before = "" if shape[start] == "d" else shape[max(start - 4, 0) : start].rpartition(",")[2]
    if "h" in before + shape[end : end + 3].partition(",")[0] or shape[end] == "x":
        return None
    is_origin = _is_in(words[end], "origin") or shape.startswith("gf", end)
    if not _SENTENCE.search(clause):
        return "passing" if is_origin else "firm"
    return None if is_origin or _is_comparison(shape, end) else "passing"


def _is_comparison(shape: str, end: int) -> bool:
    """As in "Patna ke school me anda milta hai, hamare yaha nahi"."""
    return shape[end:].rstrip(",").endswith("x")


def _parts(words: Sequence[str], shape: str, start: int, end: int) -> list[list[str]]:
    runs = re.compile("[^,i]+").finditer(shape, max(start, 0), max(end, 0))
    return [list(words[run.start() : run.end()]) for run in runs]


def _read_labelled(found: Mention, words: Sequence[str], shape: str) -> tuple[str, str | None]:
    """As in "jila Saran" and "Mashrakh block".

    Gives the shape with breaks in their place, and a district that is named only in passing.
    """
    whole, in_passing = shape, None
    for label in re.finditer("d(?!h)|[bv]", shape):
        at, kind = label.start(), label[0]
        after = re.compile("(?:g?N)?f?([nwDL]{1,3})").match(shape, at + 1)
        before = re.compile("(?:(?<=,)w|[nDL]{0,2}n)$").search(shape, max(at - 3, 0), at)
        spans = []
        if after:
            spans += [(at, after.start(1), end) for end in range(after.end(), after.start(1), -1)]
        if before:
            spans += [(first, first, at) for first in range(before.start(), at)]
        if kind != "d":  # with no list to check it by, it is the one word, or all up to a break
            spans = [s for s in spans if s[2] - s[1] == 1 or shape[s[0] - 1] == shape[s[2]] == ","]
        for first, start, end in spans:
            name = " ".join(words[start:end])
            if kind == "d" and not gazetteer.districts_named(name):
                continue
            if (
                kind == "d"
                and shape[end : end + 1] != ","
                and end - start > 1
                and not is_district(name)
            ):
                continue
            last = max(end, at + 1)
            if kind != "d":
                setattr(found, {"b": "block", "v": "village"}[kind], name)
            elif (bearing := _bearing(words, whole, first, last)) == "firm":
                found.district, found.is_firm = name, True
            elif bearing:
                in_passing = in_passing or name
            shape = shape[:first] + "," * (last - first) + shape[last:]
            break
    if found.district:
        for address in _ADDRESS.finditer(shape):
            for part in _parts(words, shape, *address.span()):
                found.state = _state(part) or found.state
    return shape, in_passing


def _read_school(found: Mention, words: Sequence[str], shape: str, match: re.Match[str]) -> None:
    before, kind, after, tail = (
        _parts(words, shape, *match.span(group)) for group in ("before", "kind", "after", "tail")
    )
    own = Mention(district=found.district, state=found.state)
    rest = shape[match.end() :]
    if "h" in rest.partition(",")[0]:
        tail = tail[:-1]
    if before and match["link"] and is_sure_district(" ".join(before[0])):
        if not after and _is_comparison(shape, match.end()):
            return
        own.district, before = own.district or " ".join(before[0]), []
    elif (at := match.start() - 2) > 0 and shape[at + 1] == "g" and is_sure_district(words[at]):
        own.district = own.district or words[at]  # "Chhapra ke Dubauli school"
    if before and "n" not in match["before"]:
        before = []
    if after and "n" not in match["after"] and not (before or tail or rest[0] == ","):
        after = []
    parts = [*after, *tail]
    _take_region(own, parts, is_last=not rest.strip(","), keep=int(bool(after) and not before))
    has_level = bool(read_name(" ".join(kind[0])).levels)
    if after and parts and (not before or (has_level and match["link"])):
        name, parts = [*kind[0], *parts[0]], [*parts[1:], *before]
    elif before:
        name = [*before[0], *kind[0]]
    elif parts and own.district:
        name, parts = [*kind[0], *parts[0]], parts[1:]
    else:
        name = []
    if all(_is_also_word(word) for word in read_name(" ".join(name)).written):
        name = name if own.district and read_name(" ".join(name)).words else []
    is_whole = shape[match.start() - 1] == rest[0] == ","
    is_plain = bool(has_level or own.district or match["named"] or is_whole)
    if name and (is_plain or not found.is_plain):
        found.school, found.is_plain = " ".join(name), is_plain
        found.parts = [" ".join(part) for part in parts]
        stands_alone = not _SENTENCE.search(_beside(shape, *match.span(), ","))
        is_named = bool(has_level or match["named"] or own.district)
        found.is_firm = is_named if stands_alone else bool(own.district) and "m" not in rest[:2]
    elif own.district != found.district:
        found.is_firm = False
    found.district, found.state = own.district, own.state


def _state(words: Sequence[str]) -> str | None:
    written = " ".join(words)
    return None if is_district(written) else gazetteer.state_named(written)


def is_sure_district(written: str, *, in_address: bool = False) -> bool:
    is_common = _is_also_word(written) or is_also_village(written)
    return is_district(written) and (in_address or not is_common)


def _take_region(found: Mention, parts: list[list[str]], *, is_last: bool, keep: int) -> None:
    """Takes a state, then a district, off the end. It leaves `keep` words, for a school's name."""

    def endings() -> list[list[str]]:
        most = min(3, sum(map(len, parts)) - keep, len(parts[-1])) if parts else 0
        return [parts[-1][-n:] for n in range(most, 0, -1)]

    def take(ending: list[str]) -> str:
        del parts[-1][-len(ending) :]
        if not parts[-1]:
            parts.pop()
        return " ".join(ending)

    if state := next((each for each in endings() if _state(each)), None):
        found.state = _state(take(state).split())
    for ending in endings() if not found.district else ():
        written, stands_apart = " ".join(ending), len(ending) == len(parts[-1])
        if _is_also_word(written):
            in_address = stands_apart and is_last and (keep > 0 or len(parts) > 2)
        else:
            in_address = stands_apart and len(parts) > 2
        if state and stands_apart:
            is_found = any(
                d.state == found.state for d in gazetteer.districts_named(written, found.state)
            )
        else:
            is_found = is_sure_district(written, in_address=in_address or bool(state))
        if is_found:
            found.district = take(ending)
            return
