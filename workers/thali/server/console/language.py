"""English and Hindi. The English wording is the key to the Hindi."""

import re
import tomllib
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

from thali.store.cases import INDIA

_LONGEST_REASON = 600


@cache
def _hindi() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("hindi.toml").read_text(encoding="utf-8"))


@cache
def _reason_patterns() -> list[tuple[re.Pattern[str], str]]:
    def pattern(english: str) -> re.Pattern[str]:
        return re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(english)), re.DOTALL)

    return [(pattern(english), hindi) for english, hindi in _hindi()["reasons"].items()]


def _reason_in_hindi(reason: str) -> str:
    """Phrase by phrase. What is not known stays in English, and a quotation as it is."""
    for pattern, hindi in _reason_patterns():
        if found := pattern.fullmatch(reason):
            slots = found.groupdict().items()
            return hindi.format(**{n: s if n == "quote" else _reason_in_hindi(s) for n, s in slots})
    return reason


@dataclass(frozen=True, slots=True)
class Language:
    code: str

    def __call__(self, english: str, **values: object) -> str:
        wording = _hindi()["pages"].get(english, english) if self.code == "hi" else english
        return wording.format(**values) if values else wording

    def count(self, n: int, one: str, many: str) -> str:
        return self(one if n == 1 else many, n=f"{n:,}")

    def reason(self, reason: str) -> str:
        """A sentence of the model's, or the cause of an error."""
        if self.code == "hi" and len(reason) <= _LONGEST_REASON:
            reason = _reason_in_hindi(reason)
        return reason[:1].upper() + reason[1:]

    def day(self, day: date, *, year: bool = True) -> str:
        return f"{day.day} {self(f'{day:%b}')}" + (f" {day.year}" if year else "")

    def time(self, moment: datetime) -> str:
        local = moment.astimezone(INDIA)
        return f"{self.day(local.date())}, {local:%H:%M}"

    def span(self, seconds: float) -> str:
        if seconds >= 2 * 86400:
            return self("{n} days", n=int(seconds // 86400))
        if seconds >= 3600:
            return self("{n} h", n=int(seconds // 3600))
        if seconds >= 60:
            return self("{n} min", n=int(seconds // 60))
        return self("{n} s", n=int(seconds))

    def ago(self, moment: datetime) -> str:
        seconds = (datetime.now(UTC) - moment).total_seconds()
        return self("just now") if seconds < 60 else self("{span} ago", span=self.span(seconds))
