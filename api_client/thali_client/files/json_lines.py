"""JSON Lines. The keys of all objects, in order of appearance, are the headers."""

import json
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from thali_client.errors import FileError
from thali_client.files.header_rows import Header
from thali_client.files.options import ReadOptions
from thali_client.files.rows import Cell, Record, Refusal
from thali_client.files.table import Table
from thali_schema.fields import field_named

_MOST_KEYS = 5_000
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*(\{|$)")


def open_json_lines(path: Path, options: ReadOptions) -> Table | None:
    keys: dict[str, None] = {}
    first_refusal = None
    for line, found in _objects(path, options.encoding):
        if isinstance(found, str):
            first_refusal = first_refusal or f"line {line}: {found}"
        else:
            keys.update(dict.fromkeys(found))
        if len(keys) > _MOST_KEYS:
            raise FileError(f"its objects have more than {_MOST_KEYS:,} different keys")
    if not keys and first_refusal:
        raise FileError(f"JSON Lines has one object on each line ({first_refusal})")

    def records() -> Generator[Record | Refusal, None, None]:
        for line, found in _objects(path, options.encoding):
            if isinstance(found, str):
                yield Refusal(line, found)
            else:
                yield Record(line, [found.get(key) for key in keys])

    names = Record(0, [*keys])
    return Table(Header(names, [names]), records) if keys else None


def _objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Cell] | str]]:
    """Each line's flattened object, or why it has none."""
    with path.open(encoding=encoding) as file:
        for line, text in enumerate(file, 1):
            if line == 1 and _ARRAY_OF_OBJECTS.match(text):
                raise FileError("it is one JSON array; make JSON Lines of it with: jq -c '.[]'")
            if text.strip():
                yield line, _parse(text)


def _parse(text: str) -> dict[str, Cell] | str:
    try:
        parsed = json.loads(text)
        return dict(_flatten(parsed, "")) if isinstance(parsed, dict) else "not a JSON object"
    except json.JSONDecodeError as error:
        return f"not valid JSON: {error.msg}, at character {error.pos + 1}"
    except (ValueError, RecursionError):
        return "the JSON is nested too deeply, or holds too long a number"


def _flatten(parsed: dict[str, Any], group: str) -> Iterator[tuple[str, Cell]]:
    for key, value in parsed.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{group}{key}/")
        elif "_uuid" in parsed and not key.startswith("_") and _is_repeat_group(value):
            yield from _answers(value)
        elif isinstance(value, list):
            items = (item for item in value if item is not None)
            yield group + key, "|".join(_written(item) for item in items)
        else:
            yield group + key, value


def _is_repeat_group(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _answers(rows: list[dict[str, Any]]) -> Iterator[tuple[str, Cell]]:
    """Kobo's keys inside a repeat group already begin with the group's name."""
    answers: dict[str, list[str]] = {}
    for row in rows:
        for key, cell in _flatten(row | {"_uuid": None}, ""):
            if cell is not None:
                answers.setdefault(key, []).append(_written(cell))
    for key, given in answers.items():
        if field_named(key) == "children_ill" and all(map(str.isdecimal, given)):
            yield key, sum(map(int, given))
        else:
            yield key, "\n".join(dict.fromkeys(given))


def _written(item: Any) -> str:
    return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
