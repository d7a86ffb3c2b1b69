"""Lists of words and phrases that are looked up at a place in a text, however they are spelt."""

import re
from collections.abc import Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import regex

from thali.domain.text import words_of

Value = TypeVar("Value")
# A whole date is one token, so that none of its numbers is read by itself.
_TOKEN = regex.compile(r"\d+(?:[./-]\d+){2,}|\d+(?:\.\d+)?|[\p{L}\p{M}\u200c\u200d]+|\S")
_DOUBLED = re.compile(r"([a-z])\1+")


class Token(NamedTuple):
    """A word, a number or a mark, and where it stands."""

    word: str
    start: int
    end: int


class Match(NamedTuple, Generic[Value]):
    value: Value
    length: int  # in words


def tokens_of(text: str) -> list[Token]:
    return [Token(_spelt(found[0]), *found.span()) for found in _TOKEN.finditer(text)]


def _spelt(token: str) -> str:
    word = ".".join(words_of(token)) or token
    return _DOUBLED.sub(r"\1", word.replace("ee", "i").replace("oo", "u").replace("w", "v"))


class WordList(Generic[Value]):
    """Entries are parted by commas or lines, and a final `*` stands for any ending."""

    def __init__(self, entries: Mapping[Value, str]) -> None:
        self._whole: dict[str, Value] = {}
        self._stems: dict[str, Value] = {}
        for value, listed in entries.items():
            for entry in filter(None, map(str.strip, re.split("[,\n]", listed))):
                phrase = " ".join(token.word for token in tokens_of(entry.removesuffix("*")))
                (self._stems if entry.endswith("*") else self._whole)[phrase] = value
        self._most_words = 1 + max(phrase.count(" ") for phrase in self._whole | self._stems)

    def get(self, phrase: str) -> Value | None:
        if phrase in self._whole:
            return self._whole[phrase]
        stems = (phrase[:end] for end in range(len(phrase), phrase.rfind(" ") + 1, -1))
        return next((self._stems[stem] for stem in stems if stem in self._stems), None)

    def after(self, words: Sequence[str], start: int) -> Match[Value] | None:
        """The longest entry that begins with `words[start]`."""
        lengths = range(min(self._most_words, len(words) - start), 0, -1)
        return self._first([words[start : start + n] for n in lengths])

    def before(self, words: Sequence[str], end: int) -> Match[Value] | None:
        """The longest entry that ends just before `words[end]`."""
        return self._first([words[end - n : end] for n in range(min(self._most_words, end), 0, -1)])

    def _first(self, phrases: Sequence[Sequence[str]]) -> Match[Value] | None:
        for phrase in phrases:
            if (value := self.get(" ".join(phrase))) is not None:
                return Match(value, len(phrase))
        return None
