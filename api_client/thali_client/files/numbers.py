"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from thali_client.files.options import DecimalMark

_SIGNIFICANT_DIGITS = 15  # all that a spreadsheet keeps
_DRESSED = re.compile(
    r"(?P<before>[-+(]?) ?(?:[₹$€£]|rs\.?|inr)? ?(?P<then>-?)(?P<digits>[\d.,][\d., ]*?)"
    r"(?P<exponent>e[-+]?\d{1,2})? ?(?P<percent>%?)(?P<after>[-)]?)",
    re.IGNORECASE,
)
_SIGNS = {("", ""): 1, ("+", ""): 1, ("-", ""): -1, ("(", ")"): -1, ("", "-"): -1}
# Thousands in threes, or in India's lakhs and crores.
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([, ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?")
_WITH_COMMA = re.compile(r"(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?")
# Phone numbers, PIN codes and the like, which would lose digits as numbers.
_CODE = re.compile(r"0\d.*|\+[\d ]{8,}|\d{16,}|\d+e\d+", re.IGNORECASE)


class NumberReadings(NamedTuple):
    """One text read with either decimal mark; None where that gives no number."""

    point: int | float | None
    comma: int | float | None

    def choose(self, mark: DecimalMark) -> int | float | None:
        return self.point if mark == "point" else self.comma


def plain_digits(text: str) -> str:
    """With ASCII digits, signs and spaces for those of any script."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return "".join(str(unicodedata.decimal(character, character)) for character in text)


def read_number(text: str, *, may_be_code: bool = True) -> NumberReadings | None:
    match = _DRESSED.fullmatch(text)
    if match is None or (may_be_code and _CODE.fullmatch(text)):
        return None
    sign, digits = _SIGNS.get((match["before"] + match["then"], match["after"])), match["digits"]
    if sign is None or len(digits) > 40:
        return None

    def value(bare: str) -> int | float:
        number = sign * Decimal(bare.replace(" ", "") + (match["exponent"] or ""))
        return rounded(float(number / 100 if match["percent"] else number))

    point = value(digits.replace(",", "")) if _WITH_POINT.fullmatch(digits) else None
    if digits.isdigit():
        return NumberReadings(point, point)
    with_comma = _WITH_COMMA.fullmatch(digits)
    comma = value(digits.replace(".", "").replace(",", ".")) if with_comma else None
    return None if point is None and comma is None else NumberReadings(point, comma)


def rounded(number: float) -> int | float:
    number = float(f"{number:.{_SIGNIFICANT_DIGITS}g}")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
