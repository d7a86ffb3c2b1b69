"""Makes one name for each column from a header of several rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from thali_client.files.headers import (
    Mapping,
    assign_fields,
    find_header,
    fold,
    header_names,
    header_score,
)
from thali_client.files.merged_cells import Merge
from thali_client.files.rows import Record, as_text, is_blank
from thali_schema.field_names import is_outcome
from thali_schema.values import COUNT_FIELDS

_HXL_TAG = re.compile(r"#[a-z]\w*( ?\+\w+)*", re.IGNORECASE | re.ASCII)
_LETTER = re.compile(r"[^\W\d_]")
_MOST_ROWS = 3


class Header(NamedTuple):
    names: Record
    """Its line is the header's last."""
    rows: Sequence[Record]
    """The rows of names, as they were written."""


def read_header(top: Sequence[Record], merges: Sequence[Merge], mapping: Mapping) -> Header:
    first = last = top.index(find_header(top, mapping))
    if first and _is_tags(top[first]):
        first = last = first - 1
    names = top[first]
    merges = [merge for merge in merges if merge.first_line <= top[-1].line]
    while last + 1 < min(len(top), first + _MOST_ROWS):
        if not _continues(names, top[last + 1], merges, mapping):
            break
        last += 1
        names = _stacked(names, top[last], merges)
    while first and last - first + 1 < _MOST_ROWS and _begins(top[first - 1], names, merges):
        first -= 1
        names = _stacked(top[first], names, merges)
    for below in top[last + 1 : last + 3]:
        if _is_tags(below):
            pairs = zip(*_aligned(names, below), strict=True)
            names = Record(below.line, [_name_or_tag(*pair) for pair in pairs])
        elif _numbers_the_columns(below, names):
            names = Record(below.line, names.cells)
        else:
            break
    return Header(names, top[first : last + 1])


def _continues(upper: Record, lower: Record, merges: Sequence[Merge], mapping: Mapping) -> bool:
    """Whether `lower` holds names too. In doubt it is a complaint."""
    if _is_tags(lower) or _numbers_the_columns(lower, upper):
        return False
    above, below = _aligned(upper, lower)
    known, width = header_score(lower, mapping)
    roles = assign_fields(above, ())
    texts = [n for n, role in roles.items() if role == "text" and below[n]]
    if _merged_into(upper.line, lower.line, merges) and (known or not texts):
        return True
    if not _is_words(lower) or any(_is_id(below[n]) for n, role in roles.items() if role == "id"):
        return False
    unknown = [n for n in texts if not header_score(Record(0, [below[n]]), mapping)[0]]
    if known >= 2 and 2 * known >= width and not unknown:  # such as the same names in Hindi
        return True
    groups = [n - 1 for n in range(1, len(below)) if below[n] and above[n] in ("", above[n - 1])]
    has_gap = any(up and not low for up, low in zip(above, below, strict=True))
    # "Complaint" may stand over "Hindi" and "English", but a sentence there is a complaint.
    if any(
        n not in groups or " " in below[n] or not (known or any(above[n + 1 :])) for n in unknown
    ):
        return False
    if has_gap and not texts and _gives_more_fields(_stacked(upper, lower, merges), upper):
        return True  # "Children" over "ill"
    return bool(groups) and width > 1 and (known >= 2 or has_gap)


def _begins(upper: Record, lower: Record, merges: Sequence[Merge]) -> bool:
    """Whether `upper` holds names too, and is no title."""
    above, below = _aligned(upper, lower)
    if _merged_into(upper.line, lower.line, merges):
        return True
    if sum(map(bool, above)) < 2 or not _is_words(upper):
        return False
    if _gives_more_fields(_stacked(upper, lower, merges), lower):
        return True
    fills_a_gap = any(up and not low for up, low in zip(above, below, strict=True))
    return fills_a_gap and not any(name.endswith(":") for name in above)


def _gives_more_fields(names: Record, other: Record) -> bool:
    ours, theirs = (set(assign_fields(header_names(each), ()).values()) for each in (names, other))
    return ours > theirs


def _stacked(upper: Record, lower: Record, merges: Sequence[Merge]) -> Record:
    above, below = _aligned(upper, lower)
    spans = [each for each in merges if each.first_line <= upper.line <= each.last_line]
    for n in range(1, len(above)):
        spanned = any(each.first_column < n <= each.last_column for each in spans)
        if not above[n] and below[n] and (spanned if spans else below[n - 1]):
            above[n] = above[n - 1]
    names = [_name(*pair) for pair in zip(above, below, strict=True)]
    # Under "Complaint", a "Category" beside a "Description" is no text.
    told = {above[n] for n, name in enumerate(below) if _field(name) == "text"}
    for n, name in enumerate(below):
        if above[n] in told and name and _field(names[n]) == "text":
            names[n] = name
    return Record(lower.line, [*names])


def _name(group: str, name: str) -> str:
    if not (group and name) or group == name:
        return group or name
    of_group, of_name = _field(group), _field(name)
    if of_group and of_group == of_name:
        return group
    if not of_group and is_outcome(group):  # the "Date" and "Details" of an action taken
        return f"{group} {name}"
    if of_group in COUNT_FIELDS and of_name not in COUNT_FIELDS:
        return f"{group} ({name})"  # such as "Boys"; the reader adds them up
    # The ID under "Teacher" is not the complaint's.
    if of_name and of_name != "text" and fold(name) != "id":
        return name
    for both in (f"{group} {name}", f"{name} {group}", f"{group.split()[0]} {name}"):
        if _field(both):
            return both
    if of_group == "text":
        return f"{group} ({name})"  # which is read as the group's field
    return name if of_name == "text" else f"{group} {name}"


def _name_or_tag(name: str, tag: str) -> str:
    of_tag = _field(tag)
    return tag if not name or (of_tag and of_tag != _field(name)) else name


def _field(name: str) -> str | None:
    return assign_fields([name], ()).get(0)


def _aligned(upper: Record, lower: Record) -> tuple[list[str], list[str]]:
    above, below = header_names(upper), header_names(lower)
    return above + [""] * (len(below) - len(above)), below + [""] * (len(above) - len(below))


def _merged_into(upper: int, lower: int, merges: Sequence[Merge]) -> bool:
    return any(each.first_line <= upper < lower <= each.last_line for each in merges)


def _filled(record: Record) -> list[str]:
    return [as_text(cell) for cell in record.cells if not is_blank(cell)]


def _is_words(record: Record) -> bool:
    return all(_LETTER.search(cell) for cell in _filled(record))


def _is_id(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_tags(record: Record) -> bool:
    """A row of the Humanitarian Exchange Language. A lone hashtag may be a complaint."""
    cells = _filled(record)
    return all(map(_HXL_TAG.fullmatch, cells)) and (len(cells) > 1 or bool(_field(cells[0])))


def _numbers_the_columns(record: Record, names: Record) -> bool:
    """Official forms have 1, 2, 3, … or (1), (2), (3), … under their names."""
    numbers = [cell.strip("()-") for cell in _filled(record)]
    counted = [str(n) for n in range(1, len(_filled(names)) + 1)]
    return len(numbers) > 2 and numbers == counted
