"""The figures in a count as people write it: "about 20", "5-6", "0 of 45" or "yes"."""

import re
from typing import NamedTuple

_NUMBER = r"\d{1,9}(?:\.\d+)?"
_COUNT = re.compile(rf"(?<![-\d.])({_NUMBER})(?: ?(?:-|–|to|se|से|or|ya|या) ?({_NUMBER}))?")
_THOUSANDS = re.compile(r"(?<=\d),(?=(?:\d\d,)*\d{3}\b)")
# The whole of which the count is a part: "3 of 45", "3/45", and in Hindi "45 me se 3".
_WHOLE = re.compile(
    r"(?:\b(?:out )?of(?: the| total)?|/) ?\d+|(?<!\d)\d+(?: [^ \d]+)? (?:me|mein|में|मे) ?(?:se|से)"
)
_FRACTION = re.compile(r"(\d{1,9}) ?/ ?(\d{1,9})(/)?")
_NO = frozenset(
    {"no", "none", "nil", "zero", "false", "nobody", "no one", "nahi", "koi nahi", "नहीं", "कोई नहीं"}
)
_YES = frozenset({"yes", "true", "one", "some", "many", "several", "all", "haan", "हाँ", "हां"})


class Figures(NamedTuple):
    numbers: list[float]  # of a range, its upper end
    wording: str = ""  # in which they stand
    is_guess: bool = False


def figures_in(value: str) -> Figures:
    written = _THOUSANDS.sub("", " ".join(value.casefold().split()).strip(" ."))
    if any(year or int(part) > int(whole) for part, whole, year in _FRACTION.findall(written)):
        return Figures([1.0], is_guess=True)  # a date, as in "since 31/12"
    part = _WHOLE.sub(" ", written).strip(" ,")
    if part in _YES or part in _NO:
        return Figures([float(part in _YES)])
    if numbers := [max(float(low), float(high or 0)) for low, high in _COUNT.findall(part)]:
        return Figures(numbers, part)
    return Figures([] if part == written else [1.0], is_guess=True)  # "most of 45" means somebody
