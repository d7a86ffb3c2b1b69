"""What a header, a key or a form's question means. The names are in `field_names.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_LISTS = tomllib.loads(Path(__file__).with_name("field_names.toml").read_text(encoding="utf-8"))
FIELDS = tuple(_LISTS["fields"])
WORDS = ("subject", "text", "details")
"""The roles that hold the complaint's own words."""

_LONGEST_NAME = 1000
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\ufeff।–—’]+|(?<=[a-z])(?=[A-Z])")
# What writers add or omit freely: spaces, nuktas and joiners.
_OPTIONAL = re.compile("[ \u093c\u09bc\u0a3c\u0b3c\u200b-\u200d]")
_LATIN = re.compile("[a-zA-Z]+")
_ASIDE = re.compile(r"\(([^()]*)\)")
_NUMBERING = re.compile(r"^\s*(?:q\.? ?)?\d{1,2}[a-z]?[.):_ ]+", re.IGNORECASE)
# Between a group and its question: Kobo's, CommCare's, RapidPro's and ODK's.
_JOINT = re.compile(r"/|(?<=\w)[.:](?=\w)|(?<=\S)-(?=\S)|_(?=l[a-z]+itude$)")
_RAPIDPRO = re.compile(r"(.+?) \((Value|Text|Category)\) - .+")
_TWINS = ("Value", "Text", "Category")
_HXL_VARIANT = re.compile(r" ?\+[iv]_\w+")  # a language, or a source of codes
_PATTERNS = {name: re.compile("".join(p.splitlines())) for name, p in _LISTS["patterns"].items()}


class Meaning(NamedTuple):
    """Of several names for one thing, the one that sorts first is the surest."""

    twin: int  # of RapidPro's Value, Text and Category
    is_grouped: bool
    order: int
    field: str  # or a role

    @property
    def is_listed(self) -> bool:
        """Whether the name is one of the vocabulary's, and not a question that fits a pattern."""
        return self.order < len(_SPELLINGS) or self.field in FIELDS

    @property
    def is_category(self) -> bool:
        """RapidPro's class of an answer, such as "1-5" or "Has Text", and not the answer."""
        return _TWINS[self.twin] == "Category"


def fold(name: str) -> str:
    """Lower-case words, whatever joined them."""
    return _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", name)).casefold().strip()


def _key(name: str) -> str:
    return _OPTIONAL.sub("", fold(name)).replace("\u0901", "\u0902")


_SPELLINGS = {
    _key(spelling): (order, field)
    for field, spellings in (_LISTS["fields"] | _LISTS["roles"]).items()
    for order, spelling in enumerate(spellings.split(","))
}
_WORD_SETS = {name: set(map(_key, words.split(","))) for name, words in _LISTS["words"].items()}


@lru_cache(maxsize=8192)
def meaning_of(name: str) -> Meaning | None:
    if name in FIELDS:
        return Meaning(0, False, -1, name)
    if len(name) > _LONGEST_NAME:
        return None
    twin = _TWINS.index(result[2]) if (result := _RAPIDPRO.fullmatch(name)) else 0
    name = question_of(name)
    for group, own in _readings(name):
        if (found := _look_up(own)) and _fits(found[1], own, group, name):
            order, field = found
            if field in FIELDS and _PATTERNS["person"].search(fold(group)):
                order += len(_SPELLINGS)
            return Meaning(twin, bool(group), order, field)
    if _asks_for_text(name) and not _is_official(name):
        return Meaning(twin, True, len(_SPELLINGS), "text")
    return None


def question_of(name: str) -> str:
    """The name without what RapidPro and HXL add to it."""
    if result := _RAPIDPRO.fullmatch(name):
        return result[1]
    return _HXL_VARIANT.sub("", name) if "#" in name else name


def is_outcome(name: str) -> bool:
    """Whether it holds what was done about a complaint, or answered to it."""
    words = fold(_ASIDE.sub("", question_of(name)))
    return bool(_PATTERNS["outcome"].search(words)) and not _PATTERNS["story"].search(words)


def _is_official(name: str) -> bool:
    return is_outcome(name) or bool(_PATTERNS["officials_words"].search(fold(name)))


@lru_cache(maxsize=8192)
def names_no_place(value: str) -> bool:
    """Such as "unknown", or the "dirty" of a form that rates the kitchen."""
    return _key(value) in _WORD_SETS["no_place"]


def _readings(name: str) -> Iterator[tuple[str, str]]:
    """Groups and the name within them: first the whole, and then less and less of it."""
    yield "", name
    plain = _ASIDE.sub("", name)
    parts = _JOINT.split(plain)
    for start in range(len(parts)):
        yield "/".join(parts[:start]), _NUMBERING.sub("", " ".join(parts[start:]))
    if name.isascii():
        return
    # A header in two languages.
    english, other = " ".join(_LATIN.findall(name)), _LATIN.sub("", name)
    both = [found[1] for half in (english, other) if (found := _look_up(half))]
    if not _LATIN.search(plain) or (len(both) == 2 and both[0] == both[1]):
        yield "", english


def _look_up(name: str) -> tuple[int, str] | None:
    if found := _SPELLINGS.get(_key(name)):
        return found
    words = fold(name)
    matched = (f for f in FIELDS if f in _PATTERNS and _PATTERNS[f].fullmatch(words))
    return next(((len(_SPELLINGS), field) for field in matched), None)


def _fits(field: str, own: str, group: str, name: str) -> bool:
    """A group or an aside can change the sense: `expiry/date`, `reply/text`, "District (code)"."""
    asides = "" if own == name else fold(" ".join(_ASIDE.findall(name)))
    if field in (*WORDS, "note"):
        is_vague = field == "subject" and not _is_plain(group)  # `teacher/subject`
        return not (is_vague or _is_official(name) or _is_official(asides))
    if field == "date" and asides and not _PATTERNS["date_aside"].fullmatch(asides):
        return False
    if field in ("state", "district", "block", "village") and "code" in asides.split():
        return False
    if field == "id":
        return not group or _key(own) != "id"  # that of `teacher/id` is not the complaint's
    if "?" in group:  # one choice of several
        return field in ("children_ill", "days_without_meal", "photo", "severity")
    return not (field == "date" or _key(own) in _WORD_SETS["vague"]) or _is_plain(group)


def _is_plain(group: str) -> bool:
    return not group or bool(_PATTERNS["plain_group"].fullmatch(fold(group.rpartition("/")[2])))


def _asks_for_text(name: str) -> bool:
    if name.endswith("]") or re.search(r"[?\w]/[^)?]*$", name):
        name = name.rpartition("/")[2].rpartition("[")[2]  # a choice, or a row of a grid
    elif " " not in name:
        name = _JOINT.split(name)[-1]
    words = fold(_ASIDE.sub("", name))
    if _PATTERNS["story"].match(words.removeprefix("please ")) and " and " in words:
        return True
    if " " not in words or _PATTERNS["not_a_text"].search(words):
        return False
    if len(words.split()) <= 3 and not words.startswith(("describe", "explain", "tell us")):
        words = words.split()[-1]  # "Your complaint" is one; "Complaint location" is not
    return bool(_PATTERNS["text_question"].search(words))
