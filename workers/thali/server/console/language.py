"""The console's languages. Each has a catalogue in `locales/`; English only to drop jargon."""

import io
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from gettext import GNUTranslations
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from thali.domain.days import INDIA
from thali.domain.reasons import sentence
from thali.server.console.names import FIELDS, NAMES
from thali.store.results import StoredResult
from thali.triage.excerpts import lines_of
from thali.triage.views import Brief
from thali_schema.fields import field_named
from thali_schema.results import Violation
from thali_schema.words import Modality, Severity

_GRAVE = (Severity.HIGH, Severity.CRITICAL)


@cache
def _catalogue(code: str) -> GNUTranslations:
    """It is compiled here, so that no generated file has to be kept in step with its source."""
    compiled = io.BytesIO()
    with Path(__file__).with_name("locales").joinpath(f"{code}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    return GNUTranslations(io.BytesIO(compiled.getvalue()))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


@dataclass(frozen=True, slots=True)
class Language:
    code: str

    def __call__(self, english: str, **values: object) -> str:
        wording = english and _catalogue(self.code).gettext(english)  # "" would give the header
        return wording.format(**values) if values else wording

    def count(self, n: int, one: str, many: str, **values: object) -> str:
        return _catalogue(self.code).ngettext(one, many, n).format(n=f"{n:,}", **values)

    def cause(self, error: str) -> str:
        return _capitalised(self(error))

    def can_say(self, english: str) -> bool:
        return self.code == "en" or self(english) != english

    def reasons(self, result: StoredResult) -> list[str]:
        """Without codes, or with those of a later release, the stored sentences are shown."""
        try:
            translated = [sentence(reason, self) for reason in result.reason_codes]
        except KeyError:
            translated = []
        return list(map(_capitalised, translated or map(self, result.reasons)))

    def category(self, violation: Violation) -> str:
        """One of a later release is shown by its code."""
        name = self(NAMES.get(violation.category, violation.category))
        if not violation.days:
            return name
        one, many = "{category}, {n} day", "{category}, {n} days"
        return self.count(violation.days, one, many, category=name)

    def quote(self, violation: Violation) -> str:
        """What a photo shows, and a known field's name, are thali's words. The rest is as sent."""
        if violation.modality == Modality.IMAGE:
            return self(violation.quote)
        name, colon, value = violation.quote.partition(":")
        if (
            violation.modality == Modality.METADATA
            and (field := field_named(name) or name) in FIELDS
        ):
            return self(FIELDS[field]) + colon + value
        return violation.quote

    def why_grave(self, complaint: Brief, shown: int) -> str | None:
        """The model's first reason, unless it only quotes the `shown` start of the excerpt."""
        result = complaint.result
        if not isinstance(result, StoredResult) or result.severity not in _GRAVE:
            return None
        quote = result.reason_codes[0].arguments.get("quote") if result.reason_codes else None
        start = complaint.excerpt[:shown]
        if isinstance(quote, str) and all(line in start for line in lines_of(quote)):
            return None
        return next(iter(self.reasons(result)), None)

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

    def length(self, seconds: float) -> str:
        """As a player shows it."""
        return "{}:{:02}".format(*divmod(max(1, round(seconds)), 60))

    def ago(self, moment: datetime) -> str:
        seconds = (datetime.now(UTC) - moment).total_seconds()
        return self("just now") if seconds < 60 else self("{span} ago", span=self.span(seconds))
