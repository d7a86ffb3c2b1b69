"""The lists of `calendar_words.toml`."""

import tomllib
from pathlib import Path

from thali.domain.word_lists import WordList

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

WEEKDAYS, MONTHS, DAYS_BACK = (
    WordList({int(number): words for number, words in _LISTS[name].items()})
    for name in ("weekdays", "months", "days_back")
)
WORDS = {name: WordList({True: words}) for name, words in _LISTS["words"].items()}
