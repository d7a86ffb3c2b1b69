"""Opens the database, and brings it up to this release: its tables, then what is derived."""

import logging
from collections.abc import Collection, Iterable
from functools import cache

from sqlalchemy import Connection

from thali.domain.errors import NotFound
from thali.domain.evidence import FileSource
from thali.domain.facts import may_read_differently
from thali.domain.text import fold
from thali.pipeline import placing, publish
from thali.pipeline.school_import import refresh_terms
from thali.registry import bundled
from thali.registry.lookup import find_model
from thali.settings import Settings
from thali.store import complaint_lists, complaints, feed, jobs, keys
from thali.store.complaint_rows import ComplaintRow
from thali.store.database import allow_pauses
from thali.store.jobs import NewJob, Priority
from thali.store.scope import Scope
from thali.store.store import Store, set_summarised_to, summarised_to
from thali.triage import case_rule, summaries
from thali_schema.models import ModelSpec
from thali_schema.words import Pool, Progress

log = logging.getLogger(__name__)
_CHUNK = 2000


def migrate(store: Store) -> None:
    """It can be interrupted and run again, and several processes may run it at once."""
    store.migrate(bundled.default_spec(), bundled.default_file)
    while _summarise_next(store):
        pass
    refresh_terms(store)


def ready_store() -> Store:
    """A SQLite file migrates by itself. A shared database waits for its operator."""
    store = Store(Settings.from_environment())
    if store.is_sqlite:
        migrate(store)
    else:
        store.check_schema()
    return store


def open_model(name: str | None) -> tuple[ModelSpec, FileSource]:
    """A model by name, or the active one. Where there is no database yet, none is made."""
    if Settings.from_environment().has_database:
        store = ready_store()
        return find_model(store, name), store.model_file
    default = bundled.default_spec()
    if name not in (None, default.name):
        raise NotFound(f"no model is named '{name}'; there is: {default.name}")
    return default, bundled.default_file


def _summarise_next(store: Store) -> bool:
    with store.write(redoable=True) as connection:
        allow_pauses(connection)
        if (after := summarised_to(connection, locked=True)) is None:
            return False
        next_ones = complaints.keys_after(connection, after, _CHUNK)
        chunk = complaint_lists.fitting(connection, next_ones)
        rows = complaints.load(connection, chunk)
        for row in rows:
            row.waiting_since = row.waiting_since or row.received_at
            case_rule.derive(row)
        moved = _place(connection, rows)
        complaints.save_derived(connection, rows)
        summaries.refresh(connection, chunk, all_new=True)
        set_summarised_to(connection, chunk[-1] if chunk else None)
        _read_counts_again(connection, rows)
        publish.again(connection, [row for row in rows if row.key in moved or _outranks_label(row)])
    if chunk:
        log.info("upgraded the complaints up to number %d", chunk[-1])
    return bool(chunk)


def _read_counts_again(connection: Connection, rows: Iterable[ComplaintRow]) -> None:
    """Counts in words, such as "0 of 45", or under other names may have been misread."""
    worded = (row for row in rows if may_read_differently(row.metadata, has_text=bool(row.text)))
    jobs.enqueue(connection, [NewJob(row.key, Pool.METADATA, Priority.RESCORE) for row in worded])


def _place(connection: Connection, rows: Collection[ComplaintRow]) -> set[int]:
    """Gives the open complaints that other keys see now, whose pollers must hear of them."""
    written = keys.written_areas(connection)
    offices = [([*map(fold, names)], Scope(*names)) for names in written if any(names)]

    @cache
    def changes_hands(state: str | None, district: str | None, new: Scope) -> bool:
        return any(
            (was[0] in (None, state) and was[1] in (None, district))
            != office.holds(*new.folded.values())
            for was, office in offices
        )

    moved = set()
    for row, placement in zip(rows, placing.placements(connection, rows), strict=True):
        new = Scope(*placement.place[:3])
        if row.progress != Progress.CLOSED and changes_hands(row.state, row.district, new):
            feed.note_move(connection, row, new)
            moved.add(row.key)
        row.put_at(placement)
    return moved


def _outranks_label(row: ComplaintRow) -> bool:
    return bool(row.label) and case_rule.level_of(row) != row.label
