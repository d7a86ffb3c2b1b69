"""What the search for similar complaints reads."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection, select

from thali.store.dialects import AnyRow, among_keys
from thali.store.scope import Scope
from thali_schema.db.tables import complaints, results, vectors

_CHUNK = 5000


def every_key(connection: Connection) -> Iterator[Sequence[int]]:
    key, last = complaints.c.key, 0
    while keys := connection.scalars(
        select(key).where(key > last).order_by(key).limit(_CHUNK)
    ).all():
        yield keys
        last = keys[-1]


def revised_keys(connection: Connection, after: int, last: int) -> Iterator[Sequence[int]]:
    """The complaints with a revision between two positions of the feed."""
    for start in range(after, last, _CHUNK):
        between = results.c.position.between(start + 1, min(start + _CHUNK, last))
        yield connection.scalars(select(results.c.complaint_key).where(between).distinct()).all()


def load(
    connection: Connection, keys: Collection[int], fingerprints: Collection[str]
) -> Sequence[AnyRow]:
    v, c = vectors.c, complaints.c
    name = connection.dialect.name
    query = select(c.key, c.state, c.district, v.modality, v.signature).join(vectors)
    # Postgres does not carry a list of keys across a join, so both sides are narrowed.
    wanted = (among_keys(name, c.key), among_keys(name, v.complaint_key))
    query = query.where(*wanted, v.fingerprint.in_(fingerprints))
    return connection.execute(query, {"keys": keys}).all()


def visible(connection: Connection, keys: Collection[int], scope: Scope) -> dict[int, AnyRow]:
    query = select(complaints).where(complaints.c.key.in_(keys), ~complaints.c.erased)
    return {row.key: row for row in connection.execute(query.where(scope.condition))}
