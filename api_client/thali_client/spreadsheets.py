"""Keeps users' text as text in a spreadsheet and in a terminal."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thali_schema.results import Violation

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as a Western code page
# Control characters, and the marks that reorder what a terminal shows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Where the list separator is `;`, Excel starts a cell after each one, quoted or not.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def inert(value: object) -> object:
    """A CSV cell that no spreadsheet takes for a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA_START.sub(r"\1'", printable(value)) if isinstance(value, str) else value


def category_with_days(violation: Violation) -> str:
    days = violation.days
    return f"{violation.category} ({days} day{'s' * (days > 1)})" if days else violation.category


def violations_cell(
    violations: Iterable[Violation],
    name: Callable[[Violation], str] = category_with_days,
    quote: Callable[[Violation], str] = attrgetter("quote"),
) -> str:
    """It quotes users, so a CSV file needs it `inert`."""
    return "; ".join(f"{name(each)}: “{quote(each)}”" for each in violations)
