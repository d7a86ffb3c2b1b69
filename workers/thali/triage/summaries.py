"""Keeps search, the filter by category, the daily counts and incidents in step with complaints.

A complaint has a summary from its first revision on, so intake pays nothing for it. The caller
holds the complaints' locks.
"""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from operator import attrgetter

from sqlalchemy import Connection, Executable, delete, exc, select

from thali.domain.days import FIRST_DAY
from thali.store import category_index, complaints
from thali.store.complaint_rows import ComplaintRow
from thali.store.dialects import among_keys, insert_or_replace, pack, prepared
from thali.store.outages import is_of_data
from thali.triage import daily_counts, details, search
from thali.triage.daily_counts import Counted, Names
from thali.triage.details import Details
from thali.triage.incidents import kitchens, tracking
from thali_schema.db.tables import summaries

log = logging.getLogger(__name__)
c = summaries.c
_basis = attrgetter("version", "level", "state", "district", "block", "school_id")


@dataclass(frozen=True, slots=True)
class Summary:
    complaint_key: int
    version: int
    day: date
    state: str | None
    district: str | None
    block: str | None
    school_id: str | None
    school_name: str | None
    kitchen_id: str | None
    named_on: date
    level: int | None
    shelf: str
    words: str


def _shelf(row: ComplaintRow) -> str:
    return search.shelf_word(row.band, row.progress)


def _summarise(row: ComplaintRow, own: Details) -> Summary:
    day, is_doubtful = own.meal_day
    is_undated_import = row.is_backfill and "meal_date" not in own.known
    return Summary(
        complaint_key=row.key,
        version=row.version,
        day=day,
        state=row.state,
        district=row.district,
        block=row.block,
        school_id=row.school_id,
        school_name=row.resolved.school_name,
        kitchen_id=own.named_kitchen,
        # One that may be old gives way to every other word on its school's kitchen.
        named_on=FIRST_DAY if is_doubtful or is_undated_import else day,
        level=row.level,
        shelf=_shelf(row),
        words=search.words_to_find(row, own),
    )


@prepared
def _stored(dialect: str) -> Executable:
    own = c.complaint_key, c.version, c.shelf, c.school_id, c.school_name
    query = select(*own, *(c[name] for name in Counted._fields))
    return query.where(among_keys(dialect, c.complaint_key))


_save = prepared(lambda dialect: insert_or_replace(dialect, summaries))


def try_refresh(connection: Connection, keys: Collection[int]) -> bool:
    """False if the database refuses it. A complaint's result and its case must not wait on that."""
    try:
        with connection.begin_nested():
            refresh(connection, keys)
    except exc.DBAPIError as error:
        if not is_of_data(error):
            raise
        log.error("the database refuses a summary: search and incidents miss it", exc_info=error)
        return False
    return True


def refresh(connection: Connection, keys: Collection[int], *, all_new: bool = False) -> None:
    """`all_new` says that none of them has a summary, which spares looking for them."""
    rows = [row for row in complaints.load(connection, keys) if row.revision] if keys else []
    if not rows:
        return
    found = () if all_new else connection.execute(_stored(connection), {"keys": keys})
    stored = {row.complaint_key: row for row in found}
    if erased := [row.key for row in rows if row.erased]:
        connection.execute(delete(summaries).where(c.complaint_key.in_(erased)))
    # Most rescorings change nothing here, and the search index is costly to write.
    same = {(key, *_basis(row), row.shelf, row.school_name) for key, row in stored.items()}
    changed = [
        row
        for row in rows
        if not row.erased
        and (row.key, *_basis(row), _shelf(row), row.resolved.school_name) not in same
    ]
    by_key = details.load(connection, rows)
    new = [_summarise(row, by_key[row.key]) for row in changed]
    if new:
        connection.execute(_save(connection), pack(new))
    category_index.update(connection, rows, stored.keys())
    namings = [
        kitchens.Naming(each.school_id, each.kitchen_id, each.named_on, each.state, each.district)
        for each in new
        if each.school_id and each.kitchen_id
    ]
    tracking.update(connection, rows, stored.keys(), namings, by_key)
    replaced = (*erased, *(each.complaint_key for each in new))
    removed = [Counted(*stored[key][5:]) for key in replaced if key in stored]
    added = [
        (Counted(each.day, row.state, row.district, row.block, row.level), Names(*row.resolved[:3]))
        for each, row in zip(new, changed, strict=True)
    ]
    daily_counts.update(connection, removed, added)
