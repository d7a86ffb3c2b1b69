"""Puts an error into plain words, in the visitor's language."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from thali.domain.errors import BadInput, Forbidden, Unauthenticated
from thali.server.console import names
from thali.server.console.language import Language
from thali.server.console.session import StaleForm

LABELS = names.FIELDS | {
    "text": "What happened",
    "photos": "Photos",
    "audio": "Voice notes",
    "school": "School code",
    "kitchen": "Kitchen",
    "month": "Month",
    "outcome": "Outcome",
    "note": "Note",
    "q": "Search",
    "level": "Level",
    "show": "Show",
    "since": "Received from",
    "until": "Received until",
    "review": "Only those that need review",
}
"""Fields by the names that pages give them. One that no page shows is never named."""

BY_CODE = {
    "string_too_long": "write at most {max_length} characters",
    "too_long": "choose at most {max_length}",
    "int_parsing": "write a whole number",
    "greater_than_equal": "the lowest allowed is {ge}",
    "less_than_equal": "the highest allowed is {le}",
    "date_from_datetime_parsing": "choose a date, or write it like 2026-12-31",
    "missing": "fill this in",
}
"""By pydantic's code for what is wrong with a field."""

UNUSABLE = "this value cannot be used"
BY_STATUS = {
    400: "the address or the form could not be understood",
    403: "your key does not allow this",
    404: "there is nothing at this address",
    405: "this address cannot be opened in this way",
    410: "this complaint was erased",
    413: "the files and words come to more than 64 MB: send fewer or smaller files",
    500: "something went wrong on the server. Try again, and report it if it goes on",
    503: "the service cannot answer just now. Try again in a minute",
}


class OtherPlace(Forbidden):
    """The form names a place outside the key's. The message is already translated."""


class BadFiles(BadInput):
    """The message is already translated, and has a line for each photo or voice note."""


def explain(t: Language, error: Exception, status: int) -> list[str]:
    stop = "।" if t.code == "hi" else "."
    return [cause.removesuffix(stop) + stop for cause in _causes(t, error, status)]


def _causes(t: Language, error: Exception, status: int) -> list[str]:
    if isinstance(error, OtherPlace | BadFiles):
        return str(error).splitlines()
    if isinstance(error, ValidationError | RequestValidationError):
        return list(dict.fromkeys(_about_field(t, fault) for fault in error.errors()))
    if isinstance(error, BadInput | Unauthenticated | StaleForm):
        cause = error.cause if isinstance(error, BadInput) else str(error)
        if t.can_say(cause):
            return [t.cause(cause)]
    return [t.cause(BY_STATUS.get(status, BY_STATUS[400]))]


def _about_field(t: Language, fault: Mapping[str, Any]) -> str:
    label = next((LABELS[step] for step in fault["loc"] if step in LABELS), None)
    if label is None:
        return t.cause(BY_STATUS[400])
    return f"{t(label)}: {t(BY_CODE.get(fault['type'], UNUSABLE), **fault.get('ctx', {}))}"
