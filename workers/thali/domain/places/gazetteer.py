"""India's states and districts, by their names and by UDISE codes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from thali.domain.text import words_of


class District(NamedTuple):
    state: str
    name: str


def _key(written: str) -> str:
    return "".join(word for word in words_of(written) if word != "district")


@cache
def _rows(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(f"{name}.tsv").read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines]


@cache
def _named(table: str) -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = {}
    for row in _rows(table):
        for key in {_key(name) for name in [row[table == "districts"], *row[-1].split("|")]}:
            found.setdefault(key, []).append(row)
    found.pop("", None)
    return found


def states() -> Sequence[str]:
    return sorted(row[0] for row in _rows("states"))


def districts_of(state: str) -> Sequence[District]:
    return sorted(District(*row[:2]) for row in _rows("districts") if row[0] == state)


def state_named(written: str) -> str | None:
    return next((row[0] for row in _named("states").get(_key(written), ())), None)


def districts_named(written: str, state: str | None = None) -> tuple[District, ...]:
    found = tuple(District(*row[:2]) for row in _named("districts").get(_key(written), ()))
    return tuple(district for district in found if district.state == state) or found


def state_of_code(school_id: str) -> str | None:
    if len(school_id) != 11 or not school_id.isdecimal():
        return None
    return next((row[0] for row in _rows("states") if row[1] == school_id[:2]), None)


def districts_of_code(school_id: str) -> tuple[District, ...]:
    if state_of_code(school_id) is None:
        return ()
    return tuple(District(*row[:2]) for row in _rows("districts") if school_id[:4] in row[2])


def share_territory(one: District, other: District) -> bool:
    return one == other
