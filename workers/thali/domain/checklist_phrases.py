"""Sorts the words of a field's name or value by the part that they play in a checklist."""

import re
import tomllib
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from thali.domain.urgent import is_urgent
from thali.domain.word_lists import WordList, tokens_of
from thali_schema.words import CATEGORIES, Category


class Role(StrEnum):
    """The word list explains them."""

    NEGATION = auto()
    ABSENCE = auto()
    MEAL = auto()
    SERVED = auto()
    REPORT = auto()
    DISH = auto()
    IN_THE_FOOD = auto()
    PREMISES = auto()
    DAYS = auto()
    TOPIC = auto()
    MISHAP = auto()
    PRECAUTION = auto()
    NAMING = auto()
    PLACE_OR_PERSON = auto()
    FILLER = auto()


class Answer(StrEnum):
    YES = auto()
    NO = auto()
    POOR = auto()


_LISTS = tomllib.loads(Path(__file__).with_name("checklist_words.toml").read_text(encoding="utf-8"))
_WORDS = WordList(
    {
        (kind, name): words
        for kind in ("defects", "standards", "roles")
        for name, words in _LISTS[kind].items()
    }
)
_ANSWERS = WordList({Answer(name): words for name, words in _LISTS["answers"].items()})
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MARK = re.compile(r"[!-&(-/:-@\[-`{-~।–—\ufe0f]")
_ANIMAL = Category.POISON_OR_ANIMAL


@dataclass(frozen=True, slots=True)
class Phrase:
    defects: tuple[Category, ...]  # gravest first
    standards: tuple[Category, ...]  # what is wrong if they are not met
    roles: frozenset[Role]
    unknown: int  # words
    is_urgent: bool

    def has(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)


def read_phrase(text: str) -> Phrase:
    plain = _plain(text)
    words = [word for word in _words(plain) if not word[0].isdecimal()]
    found: dict[str, set[str]] = {kind: set() for kind in _LISTS}
    at = unknown = 0
    while at < len(words):
        if match := _WORDS.after(words, at):
            kind, name = match.value
            found[kind].add(name)
        else:
            unknown += 1
        at += match.length if match else 1
    defects, standards = found["defects"], found["standards"]
    roles, urgent = frozenset(map(Role, found["roles"])), is_urgent(plain)
    if Role.IN_THE_FOOD in roles:
        roles |= {Role.REPORT, Role.DISH}
    if _ANIMAL in defects and not urgent:  # "raat ko", "snake gourd"
        defects.remove(_ANIMAL)
    elif _ANIMAL in defects and _is_only_nearby(roles):
        defects.remove(_ANIMAL)
        defects.add(Category.CONTAMINATION)
    if not (defects or standards) and {Role.MEAL, Role.SERVED} <= roles and Role.TOPIC not in roles:
        standards.add(Category.QUANTITY_OR_MENU)
    return Phrase(_in_order(defects), _in_order(standards), roles, unknown, urgent)


def read_answer(text: str) -> Answer | None:
    return _ANSWERS.get(" ".join(_words(_plain(text))))


def _is_only_nearby(roles: frozenset[Role]) -> bool:
    """Rats in the store are vermin; a rat in the dal is poison."""
    return Role.PREMISES in roles and roles.isdisjoint((Role.MEAL, Role.DISH))


def _plain(text: str) -> str:
    return _MARK.sub(" ", _CAMEL_JOINT.sub(" ", text.replace("’", "'")))


def _words(plain: str) -> list[str]:
    return [token.word for token in tokens_of(plain)]


def _in_order(names: set[str]) -> tuple[Category, ...]:
    return tuple(category for category in CATEGORIES if category in names)
