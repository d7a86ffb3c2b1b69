"""Writes the school list, and the index of terms that is derived from it."""

from collections.abc import Sequence
from dataclasses import fields

from sqlalchemy import Connection, Delete, Insert, delete, insert, select

from thali.domain.places.school import School
from thali.domain.places.school_names import compound_terms, read_name, word_terms
from thali.domain.text import fold, kitchen_code
from thali.store.dialects import given_rows, insert_or_replace, pack, prepared
from thali_schema.db.tables import school_terms, schools

_FIELDS = [field.name for field in fields(School)]
_AREAS = ("state", "district", "block")
_save = prepared(lambda dialect: insert_or_replace(dialect, schools))


@prepared
def _forget_terms(dialect: str) -> Delete:
    given = given_rows(dialect, schools.c.id)
    return delete(school_terms).where(school_terms.c.school_id.in_(select(given.c.id)))


@prepared
def _add_terms(dialect: str) -> Insert:
    given = given_rows(dialect, *school_terms.c)
    return insert(school_terms).from_select(list(school_terms.c), select(given))


def save(connection: Connection, listed: Sequence[School]) -> None:
    """In place of the schools with the same IDs."""
    rows, terms = [], []
    for school in listed:
        place = {f"{name}_key": fold(getattr(school, name)) or "" for name in _AREAS}
        kitchen = kitchen_code(school.kitchen_id) if school.kitchen_id else ""
        rows.append(
            {name: getattr(school, name) for name in _FIELDS} | place | {"kitchen_key": kitchen}
        )
        names = read_name(school.name), read_name(school.village)
        terms += [
            {"school_id": school.id, "term": term, **place}
            for term in word_terms(*names) | compound_terms(*names)
        ]
    connection.execute(_save(connection), pack(rows))
    connection.execute(_forget_terms(connection), pack({"id": school.id} for school in listed))
    connection.execute(_add_terms(connection), pack(terms))
