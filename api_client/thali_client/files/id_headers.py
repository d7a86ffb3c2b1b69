"""How headers count towards an ID made from content: as version 0.1 read them.

Nothing here may change, or old files would come in again as new complaints. It is kept apart
from `headers`, so that the names which thali knows can grow.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence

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


def known_names(headers: Sequence[str]) -> int:
    known = {name for names in _SPELLINGS.values() for name in _names(names)}
    return len(known & set(map(_key, headers)))


def fields_for_ids(
    headers: Sequence[str], mapped: dict[int, str], mapped_fields: Collection[str]
) -> dict[int, str]:
    """Column number → role or field. Any other column counts under its own header."""
    fields, settled = dict(mapped), set(mapped_fields)

    def take(field: str, columns: list[int]) -> None:
        free = [n for n in columns if n not in fields]
        if free and field not in settled:
            fields.update(dict.fromkeys(free if field in ("text", "photo") else free[:1], field))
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
    words = [_fold(header) for header in headers]
    if "photo" not in mapped_fields:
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
    for n, header in enumerate(headers):
        if header == "_index" or leaves[n] in _names(_SPELLINGS["severity"]):
            fields.setdefault(n, "severity")  # which never counts
    return fields


def _fold(header: str) -> str:
    return _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", header)).casefold().strip()


def _key(header: str) -> str:
    return _fold(_ASIDE.sub("", header)).replace(" ", "")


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
    words = _fold(_ASIDE.sub("", header))
    if " " not in words or _NOT_A_TEXT.search(words):
        return False
    if len(words.split()) <= 3 and not words.startswith(("describe", "explain", "tell us")):
        words = words.split()[-1]  # "Your complaint" is one; "Complaint location" is not
    return bool(_TEXT_QUESTION.search(words))
