"""Finds schools by name, through the index of their terms. No query reads more than a bounded
number of schools, however common the name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    exists,
    func,
    literal_column,
    select,
    union_all,
)

from thali.domain.places import school_matching, school_picking
from thali.domain.places.school import Match, School
from thali.domain.places.school_matching import Asked
from thali.domain.places.school_names import as_one_word, read_name
from thali.domain.places.school_terms import compound_terms, skeleton, word_terms
from thali.domain.text import words_of
from thali.store.school_rows import COLUMNS, area, within
from thali_schema.db.tables import school_terms, schools
from thali_schema.values import storable

_SCHOOLS_OF_A_TERM = 60
_TERMS = 6
_SCANNED = 3000
_RANKED = 150
_TYPED_WORDS = 4
_LONGEST_TYPED = 200
_AFTER_ALL = "\x7f"


def match(
    connection: Connection,
    name: str | None,
    village: str | None,
    state: str | None,
    district: str | None,
    block: str | None,
) -> Match:
    """The school only if there is no doubt, else the likeliest few."""
    asked = Asked(read_name(name), read_name(village), knows_district=bool(district))
    result = _match(connection, asked, area(state, district, block))
    if block and not (result.school or result.candidates):  # the list may spell it otherwise
        return school_matching.in_block(_match(connection, asked, area(state, district)), block)
    return result


def _match(connection: Connection, asked: Asked, place: Mapping[str, str]) -> Match:
    found, complete = _with_terms(connection, compound_terms(asked.name, asked.village), place)
    fits = school_matching.ranked(asked, found.values())
    if not (fits and fits[0].explains_all):
        more, also_complete = _with_terms(connection, word_terms(asked.name, asked.village), place)
        fits = school_matching.ranked(asked, (found | more).values())
        complete |= also_complete
    result = school_matching.choose(asked, fits)
    # Where each of its terms has more schools than were read, a rival may be among the rest.
    if result.school and result.school.id not in complete:
        return school_matching.in_doubt(fits)
    return result


@cache
def _by_terms(count: int, known: tuple[str, ...]) -> Select[Any]:
    found = union_all(
        *(
            select(
                select(school_terms.c.term, school_terms.c.school_id)
                .where(school_terms.c.term == bindparam(f"term{n}"), *within(school_terms, known))
                .limit(literal_column(str(_SCHOOLS_OF_A_TERM)))
                .subquery()
            )
            for n in range(count)
        )
    ).subquery()
    return select(found.c.term, *COLUMNS).join_from(
        found, schools, schools.c.id == found.c.school_id
    )


def _with_terms(
    connection: Connection, terms: Iterable[str], place: Mapping[str, str]
) -> tuple[dict[str, School], set[str]]:
    """Schools by ID, and the IDs that came with all others of one of their terms."""
    longest = sorted(terms, key=lambda term: (-len(term), term))[:_TERMS]
    if not longest:
        return {}, set()
    given = {f"term{n}": term for n, term in enumerate(longest)}
    rows = connection.execute(_by_terms(len(given), tuple(place)), {**given, **place}).all()
    counts = Counter(row.term for row in rows)
    complete = {row.id for row in rows if counts[row.term] < _SCHOOLS_OF_A_TERM}
    return {row.id: School(*list(row)[1:]) for row in rows}, complete


def search(
    connection: Connection,
    typed: str,
    state: str | None,
    district: str | None,
    block: str | None,
    limit: int,
) -> list[School]:
    """For a picker: by the start of a code, or of the words of a name and a village."""
    typed, place = storable(typed[:_LONGEST_TYPED]).strip(), area(state, district, block)
    digits = "".join(words_of(typed))
    code = digits if digits.isdecimal() else typed
    query = select(*COLUMNS).where(_starts(schools.c.id, code), *within(schools, tuple(place)))
    rows = connection.execute(query.order_by(schools.c.id).limit(limit), place)
    found = [School(*row) for row in rows]
    if digits and not digits.isdecimal():
        name = read_name(typed)
        named, _ = _with_terms(connection, compound_terms(name) | word_terms(name), place)
        if not (name.words or named):
            name = as_one_word(typed)
        queries = [_containing(typed, tuple(place))] if district else []
        if starts := sorted({skeleton(word) for word in name.words}, key=len, reverse=True):
            queries.append(_starting(starts[:_TYPED_WORDS], tuple(place)))
        for query in queries:
            named |= {row.id: School(*row) for row in connection.execute(query, place)}
        found += school_picking.in_order(typed, name, named.values())
    return list(dict.fromkeys(found))[:limit]


def _containing(typed: str, known: tuple[str, ...]) -> Select[Any]:
    """It reads every school of the area, so it is only for a district."""
    text = func.lower(
        func.coalesce(schools.c.name, "") + " " + func.coalesce(schools.c.village, "")
    )
    parts = (text.contains(part, autoescape=True) for part in typed.lower().split()[:_TYPED_WORDS])
    return select(*COLUMNS).where(*within(schools, known), *parts).limit(_RANKED)


def _starts(column: ColumnElement[str], start: str) -> ColumnElement[bool]:
    return column.between(start, start + _AFTER_ALL)


def _starting(starts: list[str], known: tuple[str, ...]) -> Select[Any]:
    terms, other = school_terms, school_terms.alias()
    first = select(terms.c.school_id).where(_starts(terms.c.term, starts[0]), *within(terms, known))
    scanned = first.order_by(terms.c.term).limit(_SCANNED).subquery()
    has_the_rest = (
        exists().where(other.c.school_id == scanned.c.school_id, _starts(other.c.term, start))
        for start in starts[1:]
    )
    ids = select(scanned.c.school_id).where(*has_the_rest).limit(_RANKED)
    return select(*COLUMNS).where(schools.c.id.in_(ids))
