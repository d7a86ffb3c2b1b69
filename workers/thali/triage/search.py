"""Finds complaints by their words, their school, village or block, or their ID."""

import hashlib

from sqlalchemy import ColumnElement, Connection, and_, cast, false, literal, select, union
from sqlalchemy.dialects.postgresql import TSQUERY

from thali.domain.text import words_of
from thali.store.complaint_rows import ComplaintRow
from thali.triage.details import Details
from thali_schema.db.tables import complaints, summaries

_MOST_WORDS = 10


def words_to_find(row: ComplaintRow, details: Details) -> str:
    """Names are found both as they were written and as the school list has them."""
    place, listed = row.resolved, details.listed
    names = [row.school_id, place.school_name, place.block, listed.village if listed else None]
    names += map(details.stated, ("school_name", "village", "block"))
    words = [
        *words_of(row.words or ""),
        *words_of(" ".join(dict.fromkeys(filter(None, names)))),
        _id_word(row.id),
    ]
    return " ".join(dict.fromkeys([*words, shelf_word(row.band, row.progress)]))


def shelf_word(band: int | None, progress: str) -> str:
    """With it, the index finds a word on one shelf of the queue. No text has a word with `_`."""
    return f"_{band}{progress}"


def _id_word(complaint_id: str) -> str:
    """One word for an ID in any case or script of digits."""
    spelt = " ".join(words_of(complaint_id)) or complaint_id
    return "_" + hashlib.blake2b(spelt.encode(), digest_size=8).hexdigest()


def _has_words(connection: Connection, words: list[str]) -> ColumnElement[bool]:
    if connection.dialect.name == "sqlite":
        spaced = " " + summaries.c.words
        return and_(*(spaced.contains(f" {word}", autoescape=True) for word in words))
    # One or two letters begin too many words.
    query = " & ".join(f"'{word}'{':*' if word[2:] and word[0] != '_' else ''}" for word in words)
    return summaries.c.words.bool_op("@@")(cast(literal(query), TSQUERY))


def matches(connection: Connection, search: str, shelf: str) -> ColumnElement[bool]:
    """A condition on `summaries`: each word that was typed begins a word of the text."""
    words = words_of(search)[:_MOST_WORDS]
    return _has_words(connection, [*words, shelf]) if words else false()


def named(connection: Connection, search: str) -> list[int]:
    """The complaints whose ID is the search. One that is not scored yet has no summary."""
    typed = search.strip()
    scored = select(summaries.c.complaint_key).where(_has_words(connection, [_id_word(typed)]))
    spelt = select(complaints.c.key).where(
        complaints.c.id.in_({typed, typed.lower(), typed.upper()})
    )
    return list(connection.scalars(union(scored, spelt)))
