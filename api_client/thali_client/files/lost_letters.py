"""Excel's plain "CSV" writes a question mark for every letter of Hindi."""

import re

CURE = "save the original workbook as XLSX or as 'CSV UTF-8'"

_ALL_LOST = re.compile(r"[\W\d_]*")
# The marks of a question follow its last letter, and one run after some words is emphasis.
_WORDS_LOST = re.compile(r"^\?{4}|(?<![\w?])\?++(?:[\s\d,.:;!()\"'/-]++\?++)++")


def is_all_lost(text: str) -> bool:
    return "??" in text and text.count("?") > 2 and bool(_ALL_LOST.fullmatch(text))


def has_lost_words(text: str) -> bool:
    if "??" not in text:
        return False
    runs = _WORDS_LOST.findall(text)
    return is_all_lost(text) or any("???" in run and run.count("?") >= 4 for run in runs)
