"""Finds the header row, and the field that each column holds."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from statistics import median_low

from thali_client.errors import FileError
from thali_client.files.rows import Record, as_text, is_blank, quoted
from thali_schema.field_names import FIELDS, WORDS, Meaning, is_outcome, meaning_of
from thali_schema.field_names import fold as fold
from thali_schema.values import COUNT_FIELDS, storable

Mapping = Sequence[tuple[str, str]]

CONTENT = ("text", "photo", "audio")
"""The roles that make a row a complaint. Each may have several columns."""
ROLES = ("id", *CONTENT, "severity")
_ADDRESS = ("state", "district", "block", "village")
# Beside a subject, these are taken for an official's.
_REMARKS = re.compile(r"\bremarks?\b|टिप्पणी")
_PHOTO_QUESTION = re.compile(
    r"^(photo|image|picture) ?\d+$|^(please )?(upload|attach|take|add)\b.* (photo|image|picture)"
    r"(?!.* url$)|^(photo|image|picture)s? (of|upload)\b(?!.* url$)"
)
_AUDIO_QUESTION = re.compile(
    r"^(audio|voice note|recording) ?\d+$|^(please )?(upload|attach|record|add)\b.* "
    r"(audio|voice|recording)\b(?!.* url$)|^(audio|voice note|recording)s? (of|upload)\b(?!.* url$)"
)


def header_names(record: Record) -> list[str]:
    return [" ".join(storable(as_text(cell)).split()) for cell in record.cells]


def find_header(top: Sequence[Record], mapping: Mapping) -> Record:
    """The first row as wide as the table, unless a later one plainly holds the column names."""
    usual_width = median_low(_width(record) for record in top)
    start = next(n for n, record in enumerate(top) if 2 * _width(record) >= usual_width)
    best = top[0] if header_score(top[0], mapping)[0] >= 2 else top[start]
    best_known, best_width = header_score(best, mapping)
    for record in top[start + 1 :]:
        known, width = header_score(record, mapping)
        if (known, width) > (best_known, best_width) and known >= (1 if width > best_width else 2):
            best, best_known, best_width = record, known, width
    return best


def header_score(record: Record, mapping: Mapping) -> tuple[int, int]:
    """How many cells are known column names, and how many are filled."""
    mapped = {fold(header) for _, header in mapping if header}
    names = {
        fold(name) for name in header_names(record) if _is_listed(name) or fold(name) in mapped
    }
    return len(names), _width(record)


def assign_fields(headers: Sequence[str], mapping: Mapping) -> dict[int, str]:
    """Column number → role or metadata field, for the columns that are mapped or recognised."""
    fields: dict[int, str] = {}
    for field, header in mapping:
        if header:
            if field in fields.values() and field not in CONTENT:
                raise FileError(f"--map names two columns for '{field}'")
            fields[_column_of(header, headers)] = field
    settled = {field for field, _ in mapping}

    def take(field: str, columns: list[int]) -> None:
        free = [n for n in columns if n not in fields]
        if free and field not in settled:
            fields.update(dict.fromkeys(free if field in CONTENT else free[:1], field))
            settled.add(field)

    # The server reads names too, so the "Date" of an action taken must say whose it is.
    fields = _officials_columns(headers) | fields
    meanings = {n: m for n, header in enumerate(headers) if (m := meaning_of(header))}
    meanings = {n: meaning for n, meaning in meanings.items() if n not in fields}
    for field in ("id", "photo", "audio", "severity", *FIELDS):
        columns = _surest(field, meanings)
        take(field, _schools_first(columns, meanings) if field in _ADDRESS else columns)
    if not _surest("submitted", meanings):  # else the server compares the two
        take("meal_date", _surest("date", meanings))
    words = [fold(header) for header in headers]
    for role, question in (("photo", _PHOTO_QUESTION), ("audio", _AUDIO_QUESTION)):
        if role not in dict(mapping):
            settled.discard(role)
            take(role, [n for n, header in enumerate(words) if question.search(header)])
    free = {n: m for n, m in meanings.items() if n not in fields and not m.is_category}
    take("text", _text_columns(words, free))
    if "KEY" in headers and "SubmissionDate" in headers:  # ODK Central
        take("id", [headers.index("KEY")])
    return fields


def holds_complaints(fields: dict[int, str]) -> bool:
    return any(field in (*CONTENT, "severity", *COUNT_FIELDS) for field in fields.values())


def is_never_metadata(header: str) -> bool:
    """A second label would leak the answer; Kobo's `_index` is a row's place in one export."""
    meaning = meaning_of(header)
    return header == "_index" or (meaning is not None and meaning.field == "severity")


def listed(headers: Sequence[str]) -> str:
    named = [quoted(header) for header in headers if header]
    return ", ".join(named[:60]) + (f" and {len(named) - 60} more" if len(named) > 60 else "")


def _width(record: Record) -> int:
    return sum(not is_blank(cell) for cell in record.cells)


def _is_listed(name: str) -> bool:
    """Not a question or a note, which a row's own words may look like."""
    meaning = meaning_of(name)
    return meaning is not None and meaning.is_listed and meaning.field != "note"


def _surest(field: str, meanings: dict[int, Meaning]) -> list[int]:
    best = min((meaning for meaning in meanings.values() if meaning.field == field), default=None)
    return [n for n, meaning in meanings.items() if meaning == best]


def _schools_first(columns: list[int], meanings: dict[int, Meaning]) -> list[int]:
    """Of two columns named "District", the complainant's is not the one after the school."""
    of_school = [n for n, each in meanings.items() if each.field in ("school_id", "school_name")]
    return sorted(columns, key=lambda n: n < min(of_school, default=0))


def _officials_columns(headers: Sequence[str]) -> dict[int, str]:
    """A bare "Date" or "Details" right after such a column as "Action taken"."""
    found: dict[int, str] = {}
    owner = ""
    for n, header in enumerate(headers):
        meaning = meaning_of(header)
        if owner and meaning and meaning.field in ("date", "details") and not meaning.is_grouped:
            name = f"{owner}/{header}"
            found[n] = name if name not in found.values() else f"{name} ({n + 1})"
        else:
            owner = header if is_outcome(header) and not meaning else ""
    return found


def _text_columns(words: Sequence[str], meanings: dict[int, Meaning]) -> list[int]:
    """The subject first. All the answers count, since an illness may be told in any."""
    subjects = [n for n, meaning in meanings.items() if meaning.field == "subject"]
    answers = [n for n, meaning in meanings.items() if meaning.field in WORDS and n not in subjects]
    named = [n for n in answers if words[n] in ("text", "complaint text")]
    replies = {n for n in meanings if _REMARKS.search(words[n]) or (n and is_outcome(words[n - 1]))}
    notes = {n: m for n, m in meanings.items() if not (subjects and n in replies)}
    first = _surest("note", notes)[:1]
    twins = [n for n, m in notes.items() if first and m[1:] == notes[first[0]][1:]]
    return subjects + (named or answers or twins)


def _column_of(wanted: str, headers: Sequence[str]) -> int:
    if wanted in headers:
        return headers.index(wanted)
    folded = [fold(header) for header in headers]
    if fold(wanted) in folded:
        return folded.index(fold(wanted))
    close = get_close_matches(wanted, headers, n=1)
    hint = f"did you mean '{close[0]}'? Its" if close else "its"
    raise FileError(f"no column is named '{wanted}'; {hint} headers are: {listed(headers)}")
