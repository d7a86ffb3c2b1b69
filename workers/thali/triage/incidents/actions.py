"""What officers do with an incident. It covers their own places, and the complaints there."""

from sqlalchemy import Connection, insert, or_, select

from thali.store import audit, complaints
from thali.store.complaint_rows import ComplaintRow
from thali.store.dialects import now
from thali.store.keys import Caller
from thali.store.scope import Scope
from thali.triage import workflow
from thali.triage.alerts import of_incidents
from thali.triage.incidents import listing, records
from thali.triage.incidents.records import Record
from thali.triage.incidents.reports import CRITICAL, GRAVE
from thali.triage.trail import REPEAT_SECONDS
from thali_schema.cases import Action, TrailEntry
from thali_schema.db.tables import incident_actions
from thali_schema.words import LEVELS, Category, Progress

a = incident_actions.c
_OTHER_GRAVE = {each for each in Category if each.severity.rank >= GRAVE} - {Category.NO_MEALS}


def act(
    connection: Connection,
    caller: Caller,
    incident_id: str,
    action: Action,
    shown: int | None = None,
) -> None:
    """Acknowledging and closing do the same to its complaints.

    If she was `shown` only so many of them, a critical one that was left out stays as it is.
    """
    rows = _lock(connection, caller.scope, incident_id)
    key = listing.find(connection, incident_id, caller.scope)  # it may have been merged meanwhile
    record = records.load(connection, [key])[key]
    shares = records.shares(connection, [key])[key]
    own = [share for share in shares if caller.scope.holds(*share.area)]
    progress = workflow.LEADS_TO.get(action.action)
    entry = {"incident_key": key, "actor": caller.name, **action.model_dump()}
    is_done = progress is None or all(share.progress == progress for share in own)
    if is_done and _is_repeat(connection, entry):
        return
    if progress in (Progress.ACKNOWLEDGED, Progress.CLOSED):
        workflow.check_seen(action.seen, max(share.version for share in own))
        workflow.check_note(action, LEVELS[record.severity])
    place = caller.scope.folded
    added = insert(incident_actions).values(at=now(), **entry, **place).returning(a.at)
    moment = connection.execute(added).scalar_one()
    if progress is None:
        return

    audit.record(connection, caller.name, f"{action.action} incident", record.id, action.outcome)
    record.version += 1
    # Acknowledging does not undo the work of a district or block that has closed its share.
    unclosed = [share for share in own if share.progress != Progress.CLOSED]
    for share in unclosed if unclosed and progress is Progress.ACKNOWLEDGED else own:
        share.move(progress, moment)
        share.version, share.outcome = record.version, action.outcome or share.outcome
        share.owner = caller.name if progress is Progress.ACKNOWLEDGED else share.owner
        share.rank(record.severity)
    records.save(connection, [record], own)
    of_incidents.acted_on(connection, key, moment, is_reopened=progress is Progress.NEW)
    left = _not_covered(connection, record, caller.scope, rows, shown)
    behind = [row for row in rows if Progress(row.progress).rank < progress.rank]
    if covered := [row for row in behind if row.key not in left]:
        workflow.apply(connection, covered, caller.name, action)


def _not_covered(
    connection: Connection,
    record: Record,
    scope: Scope,
    rows: list[ComplaintRow],
    shown: int | None,
) -> set[int]:
    critical = {row.key for row in rows if row.level == CRITICAL}
    if record.kind == "no_meals":  # serving meals again says nothing of illness or bad food
        others = {row.key for row in rows if _OTHER_GRAVE.intersection(row.categories.split())}
        return critical | others | listing.in_open_outbreaks(connection, record.key, scope)
    seen = listing.gravest_members(connection, record.key, record.kind, scope, shown)
    return critical - set(seen)


def _lock(connection: Connection, scope: Scope, incident_id: str) -> list[ComplaintRow]:
    """Its complaints and then the incidents, as everywhere. One that joins makes `seen` stale."""
    key = listing.find(connection, incident_id, scope)
    kind = records.load(connection, [key])[key].kind
    members = connection.scalars(listing.members(kind, scope).where(records.link_of(kind) == key))
    keys = complaints.lock(connection, members.all()).keys()
    records.lock(connection)
    return [row for row in complaints.load(connection, keys) if not row.erased]


def _is_repeat(connection: Connection, entry: dict[str, object]) -> bool:
    same = {name: value for name, value in entry.items() if name != "seen" or not entry["note"]}
    query = select(a.key).filter_by(**same).where(a.at > now(-REPEAT_SECONDS))
    return connection.execute(query).first() is not None


def trail(connection: Connection, key: int, scope: Scope) -> list[TrailEntry]:
    """Oldest first, without what officers of other districts and blocks did and wrote."""
    query = select(incident_actions).where(a.incident_key == key).order_by(a.key)
    for tier, name in scope.folded.items():
        if name is not None:
            query = query.where(or_(a[tier].is_(None), a[tier] == name))
    entries: list[TrailEntry] = []
    for row in connection.execute(query):
        # Each share comes back by itself, but a key that sees several needs to hear it once.
        if not (
            entries and row.action == entries[-1].action == "return" and row.at == entries[-1].at
        ):
            entries.append(
                TrailEntry(
                    at=row.at, actor=row.actor, action=row.action, note=row.note, detail=row.outcome
                )
            )
    return entries
