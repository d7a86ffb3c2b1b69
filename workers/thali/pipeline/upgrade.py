"""Opens the database, and brings it up to this release: its tables, then what is derived."""

import logging
from collections.abc import Iterable

from sqlalchemy import Connection

from thali.domain.errors import NotFound
from thali.domain.evidence import FileSource
from thali.domain.facts import FACTS
from thali.pipeline import publish
from thali.registry import bundled
from thali.registry.lookup import find_model
from thali.settings import Settings
from thali.store import complaint_lists, complaints, jobs, results
from thali.store.complaint_rows import ComplaintRow
from thali.store.database import allow_pauses
from thali.store.jobs import NewJob, Priority
from thali.store.store import Store, set_summarised_to, summarised_to
from thali.triage import case_rule, summaries
from thali_schema.models import ModelSpec
from thali_schema.words import Pool

log = logging.getLogger(__name__)
_CHUNK = 2000


def migrate(store: Store) -> None:
    """It can be interrupted and run again, and several processes may run it at once."""
    store.migrate(bundled.default_spec(), bundled.default_file)
    while _summarise_next(store):
        pass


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
        keys = complaint_lists.fitting(connection, complaints.keys_after(connection, after, _CHUNK))
        rows = complaints.load(connection, keys)
        for row in rows:
            row.waiting_since = row.waiting_since or row.received_at
            case_rule.derive(row)
        complaints.save_derived(connection, rows)
        summaries.refresh(connection, keys, all_new=True)
        set_summarised_to(connection, keys[-1] if keys else None)
        _read_counts_again(connection, rows)
        _announce_levels(connection, rows)
    if keys:
        log.info("upgraded the complaints up to number %d", keys[-1])
    return bool(keys)


def _read_counts_again(connection: Connection, rows: Iterable[ComplaintRow]) -> None:
    """Counts in words, such as "0 of 45", may have been read by other rules."""
    worded = (row for row in rows if any(isinstance(row.metadata.get(f), str) for f in FACTS))
    jobs.enqueue(connection, [NewJob(row.key, Pool.METADATA, Priority.RESCORE) for row in worded])


def _announce_levels(connection: Connection, rows: Iterable[ComplaintRow]) -> None:
    """Pollers must hear of each case whose label no longer counts."""
    raised = {row.key: row for row in rows if row.label and case_rule.level_of(row) != row.label}
    revisions = [
        (raised[key], newest.model_copy(update={"revision": newest.revision + 1}))
        for key, newest in results.newest(connection, raised).items()
    ]
    publish.publish(connection, revisions, scored=False)
