"""The index that finds complaints by the category of a violation, in the order of any list."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, select

from thali.store.complaint_rows import ComplaintHead
from thali.store.dialects import among_keys, insert_or_replace, pack, prepared
from thali_schema.db.tables import complaint_categories

c = complaint_categories.c
_NAMES = [str(column.name) for column in c]
ENTRIES = select(
    c.complaint_key.label("key"), c.category, c.band, c.progress, c.waiting_since
).subquery("entries")
"""The table, with its columns named as in `complaints`."""

_load = prepared(lambda d: select(complaint_categories).where(among_keys(d, c.complaint_key)))
_remove = prepared(lambda d: delete(complaint_categories).where(among_keys(d, c.complaint_key)))
_save = prepared(lambda dialect: insert_or_replace(dialect, complaint_categories))


def update(connection: Connection, rows: Iterable[ComplaintHead], known: Collection[int]) -> None:
    """Only the `known` ones of these locked complaints can have entries already."""
    wanted = {
        (row.key, category, row.band, row.progress, row.waiting_since)
        for row in rows
        for category in row.categories.split()
    }
    stored = connection.execute(_load(connection), {"keys": known}) if known else ()
    changed = {entry[0] for entry in wanted.symmetric_difference(map(tuple, stored))}
    if outdated := changed.intersection(known):
        connection.execute(_remove(connection), {"keys": outdated})
    if new := [dict(zip(_NAMES, each, strict=True)) for each in wanted if each[0] in changed]:
        connection.execute(_save(connection), pack(new))
