"""Finds the header row, and the field that each column holds."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from statistics import median_low

from thali_client.errors import FileError
from thali_client.files.rows import Record, as_text, is_blank, quoted
from thali_schema.values import COUNT_FIELDS, storable

Mapping = Sequence[tuple[str, str]]

ROLES = ("id", "text", "photo", "severity")
_MAY_BE_SEVERAL = ("text", "photo")

# Best first. "S. No." is no ID: it starts at 1 in every file.
_SPELLINGS = {
    "id": "id, complaint id, complaint no, complaint number, complaint ref, grievance id, "
    "grievance no, grievance number, ticket id, ticket no, ticket number, case id, case no, "
    "case number, reference, reference id, reference no, reference number, ref no, unique key, "
    "unique id, submission id, response id, uuid, meta instance id, instance id, शिकायत संख्या, "
    "शिकायत क्रमांक",
    "text": "text, complaint text, complaint, complaints, complaint description, "
    "complaint details, grievance, grievance text, grievance description, grievance details, "
    "description, message, feedback, narrative, शिकायत, शिकायत का विवरण, शिकायत विवरण, विवरण, "
    "तक्रार, অভিযোগ, ફરિયાદ, ਸ਼ਿਕਾਇਤ, ଅଭିଯୋଗ, புகார், ఫిర్యాదు, ದೂರು, പരാതി",
    "photo": "photo, photos, image, images, picture, pictures, photograph, photographs, "
    "photo path, photo file, photo filename, photo file name, photo name, image path, image file, "
    "image filename, image file name, image name, meal photo, food photo, attachment, attachments, "
    "फोटो, फ़ोटो, तस्वीर, photo url, photo link, image url, image link",
    "severity": "severity, severity level, severity label, गंभीरता",
    "school_id": "school id, udise, udise code, udise id, udise no, udise number, u dise, "
    "u dise code, dise code, school udise code, school code, यू डाइस कोड, विद्यालय कोड",
    "school_type": "school type, type of school, school category",
    "kitchen_id": "kitchen id, kitchen code, kitchen no",
    "state": "state, state name, state ut, name of state, राज्य",
    "district": "district, district name, name of district, जिला, ज़िला, जनपद",
    "meal_date": "meal date, date of meal, date of the meal, incident date, date of incident",
    "latitude": "latitude, lat",
    "longitude": "longitude, lon, lng, long",
    "children_ill": "children ill, children sick, ill children, sick children, students ill, "
    "no of children ill, number of children ill, no of sick children, number of sick children, "
    "how many children fell ill, how many children are ill, how many children were ill, "
    "how many children fell sick, बीमार बच्चे, बीमार बच्चों की संख्या",
    "days_without_meal": "days without meal, days without meals, days without a meal, "
    "days without food, no of days without meal, number of days without meal",
}
# Often an official's note and not the complaint, so taken only if nothing better is there.
_LAST_RESORT_TEXTS = (
    "details, comment, comments, issue, problem, body, content, review, summary, subject, "
    "descriptor, remarks, remark, समस्या, टिप्पणी"
)
_TEXT_QUESTION = re.compile(
    r"\b(describe|description|explain|happened|wrong|tell us|feedback|complaints?|grievances?"
    r"|problems?|issues?|comments?|suggestions?)\b|शिकायत|समस्या"
)
_NOT_A_TEXT = re.compile(
    r"^(which|who|when|where|how many|did|do|does|is|are|was|were|has|have)\b(?!.* describe)"
    r"|\b(type|category|date|time|id|no|number|count|code|status|rate|ratings?|score|name|source"
    r"|channel|language|resolution|resolved|action|officer|by|photos?|images?)\b(?!.* describe)"
    r"|संख्या|प्रकार|दिनांक|तिथि|नाम"
)
_PHOTO_QUESTION = re.compile(
    r"^(photo|image|picture) ?\d+$|^(please )?(upload|attach|take|add)\b.* (photo|image|picture)"
    r"(?!.* url$)|^(photo|image|picture)s? (of|upload)\b(?!.* url$)"
)
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\ufeff]+|(?<=[a-z])(?=[A-Z])")
_GROUPS = re.compile(r".*(?:/|\S-(?=\S))|^_.*_(?=l[a-z]+itude$)")  # Kobo's and ODK's prefixes
_ASIDE = re.compile(r"\(.*\)")


def fold(header: str) -> str:
    """Lower-case words, whatever joined them."""
    return _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", header)).casefold().strip()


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
    known = {name for names in _SPELLINGS.values() for name in _names(names)}
    known |= {fold(header).replace(" ", "") for _, header in mapping if header}
    return len(known & {_key(name) for name in header_names(record)}), _width(record)


def assign_fields(headers: Sequence[str], mapping: Mapping) -> dict[int, str]:
    """Column number → role or metadata field, for the columns that are mapped or recognised."""
    fields: dict[int, str] = {}
    for field, header in mapping:
        if header:
            if field in fields.values() and field not in _MAY_BE_SEVERAL:
                raise FileError(f"--map names two columns for '{field}'")
            fields[_column_of(header, headers)] = field
    settled = {field for field, _ in mapping}

    def take(field: str, columns: list[int]) -> None:
        free = [n for n in columns if n not in fields]
        if free and field not in settled:
            fields.update(dict.fromkeys(free if field in _MAY_BE_SEVERAL else free[:1], field))
            settled.add(field)

    keys = [_key(header) for header in headers]
    leaves = [_key(_GROUPS.sub("", header)) for header in headers]
    take("text", _best("text, complaint text", keys))
    others = {field: spellings for field, spellings in _SPELLINGS.items() if field != "text"}
    for field, spellings in others.items():
        take(field, sorted(_best(spellings, keys), key=lambda n: headers[n] != field))
    for field, spellings in others.items():
        # The `id` in `teacher/id` is not the complaint's.
        take(field, _best(spellings.removeprefix("id, "), leaves))
    words = [fold(header) for header in headers]
    if "photo" not in {field for field, _ in mapping}:
        settled.discard("photo")
        take("photo", [n for n, header in enumerate(words) if _PHOTO_QUESTION.search(header)])
    # All of them: an illness may be told in any answer.
    texts = set(_names(_SPELLINGS["text"]))
    take(
        "text",
        [n for n, h in enumerate(headers) if texts & {keys[n], leaves[n]} or _asks_for_text(h)],
    )
    take("text", _best(_LAST_RESORT_TEXTS, keys) or _best(_LAST_RESORT_TEXTS, leaves))
    if "KEY" in headers and "SubmissionDate" in headers:  # ODK Central
        take("id", [headers.index("KEY")])
    return fields


def holds_complaints(fields: dict[int, str]) -> bool:
    return any(field in ("text", "photo", "severity", *COUNT_FIELDS) for field in fields.values())


def is_never_metadata(header: str) -> bool:
    """A second label would leak the answer; Kobo's `_index` is a row's place in one export."""
    return header == "_index" or _key(_GROUPS.sub("", header)) in _names(_SPELLINGS["severity"])


def listed(headers: Sequence[str]) -> str:
    named = [quoted(header) for header in headers if header]
    return ", ".join(named[:60]) + (f" and {len(named) - 60} more" if len(named) > 60 else "")


def _width(record: Record) -> int:
    return sum(not is_blank(cell) for cell in record.cells)


def _key(header: str) -> str:
    return fold(_ASIDE.sub("", header)).replace(" ", "")


def _names(spellings: str) -> list[str]:
    return unicodedata.normalize("NFKC", spellings).replace(" ", "").split(",")


def _best(spellings: str, keys: list[str]) -> list[int]:
    """The columns that have the best of the spellings."""
    best = next((name for name in _names(spellings) if name in keys), None)
    return [n for n, key in enumerate(keys) if key == best]


def _asks_for_text(header: str) -> bool:
    if header.endswith("]") or re.search(r"[?\w]/[^)?]*$", header):
        header = header.rpartition("/")[2].rpartition("[")[2]  # a choice, or a row of a grid
    elif " " not in header:
        header = _GROUPS.sub("", header)
    words = fold(_ASIDE.sub("", header))
    if " " not in words or _NOT_A_TEXT.search(words):
        return False
    if len(words.split()) <= 3 and not words.startswith(("describe", "explain", "tell us")):
        words = words.split()[-1]  # "Your complaint" is one; "Complaint location" is not
    return bool(_TEXT_QUESTION.search(words))


def _column_of(wanted: str, headers: Sequence[str]) -> int:
    if wanted in headers:
        return headers.index(wanted)
    folded = [fold(header) for header in headers]
    if fold(wanted) in folded:
        return folded.index(fold(wanted))
    close = get_close_matches(wanted, headers, n=1)
    hint = f"did you mean '{close[0]}'? Its" if close else "its"
    raise FileError(f"no column is named '{wanted}'; {hint} headers are: {listed(headers)}")
