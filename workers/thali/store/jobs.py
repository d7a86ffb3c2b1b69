"""A queue of jobs for each pool. Every change of a leased job is conditional on its token.

pending ──claim──▶ pending, leased ──settle──▶ done | failed
   ▲                    │ release, or the lease ends      │
   └────────────────────┴──────── enqueue ◀───────────────┘

Callers of `enqueue`, `settle`, `release` and `expedite` hold the complaints' locks.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Float,
    and_,
    bindparam,
    case,
    column,
    delete,
    func,
    literal_column,
    null,
    or_,
    select,
    true,
    update,
)

from thali.store.dialects import among_keys, given_rows, now, pack, prepared, upsert
from thali_schema.db.tables import jobs
from thali_schema.words import Modality, PartState, Pool

c = jobs.c


class Priority(IntEnum):
    """Lower goes first. Urgent backfill follows live work, or an import could starve it."""

    URGENT = 0
    LIVE = 1
    URGENT_BACKFILL = 2
    BACKFILL = 3
    RESCORE = 4


# Naming every priority lets the index be walked in claim order, past jobs that are not due.
_EVERY_PRIORITY = c.priority.in_([literal_column(str(int(each))) for each in Priority])
_STEP_SECONDS = 2  # a smaller step of the clock is simply waited out
_LONGEST_DELAY_SECONDS = 10  # of a part that was put off


@dataclass(slots=True)
class NewJob:
    complaint_key: int
    pool: Pool
    priority: Priority
    delay: float = 0
    state: PartState = PartState.PENDING
    error: str | None = None
    flow: str = ""  # with none, the job keeps the flow and the work that it had
    work: int = 1


@dataclass(frozen=True, slots=True)
class Lease:
    pool: Pool
    token: str
    priorities: Mapping[int, Priority]  # by complaint key
    complaint_ids: Mapping[int, str]  # likewise, for the log
    attempt: int  # above 1 only for a job claimed alone
    more_waiting: bool
    work: int

    @property
    def keys(self) -> list[int]:
        return list(self.priorities)


class Part(NamedTuple):
    """How far one part of a complaint has got."""

    state: PartState = PartState.ABSENT
    error: str | None = None


class Parts(dict[Modality, Part]):
    """Every modality of a complaint, and its voice notes, which become part of its text."""

    audio = Part()


NO_PARTS = dict.fromkeys(Modality, Part())


def is_pending() -> ColumnElement[bool]:
    # A literal: a parameter would not match the partial index.
    return c.state == literal_column("'pending'")


def is_waiting(pool: Pool | ColumnElement[str]) -> ColumnElement[bool]:
    return and_(is_pending(), _EVERY_PRIORITY, c.pool == pool, c.due_at <= now())


def _held(dialect: str) -> ColumnElement[bool]:
    return and_(
        among_keys(dialect, c.complaint_key),
        c.pool == bindparam("lease_pool"),
        c.token == bindparam("lease_token"),
    )


def _holding(lease: Lease) -> dict[str, object]:
    return {"keys": lease.keys, "lease_pool": lease.pool.value, "lease_token": lease.token}


def _build_enqueue(dialect: str, *, keep_deadline: bool) -> Executable:
    copied = (c.complaint_key, c.pool, c.priority, c.state, c.error, c.flow, c.work)
    given = given_rows(dialect, *copied, column("delay", Float))
    source = select(*(given.c[col.name] for col in copied), now(), now(given.c.delay))
    insert = upsert(dialect, jobs).from_select(
        [*copied, "queued_at", "due_at"], source.where(true())
    )
    new = insert.excluded
    unclaimed = and_(is_pending(), c.token.is_(None))
    stays_due = unclaimed if keep_deadline else and_(unclaimed, c.due_at < new.due_at)
    return insert.on_conflict_do_update(
        index_elements=[c.complaint_key, c.pool],
        set_={
            "state": new.state,
            "error": new.error,
            "priority": case(
                (and_(is_pending(), c.priority < new.priority), c.priority), else_=new.priority
            ),
            "queued_at": case((stays_due, c.queued_at), else_=new.queued_at),
            "due_at": case((stays_due, c.due_at), else_=new.due_at),
            "flow": case((new.flow == "", c.flow), else_=new.flow),
            "work": case((new.flow == "", c.work), else_=new.work),
            "token": null(),
            "attempts": 0,
        },
    )


_enqueue = prepared(partial(_build_enqueue, keep_deadline=False))
_enqueue_keeping_deadline = prepared(partial(_build_enqueue, keep_deadline=True))


def enqueue(
    connection: Connection, new_jobs: Collection[NewJob], *, keep_deadline: bool = False
) -> None:
    """Add jobs or start them afresh, which voids their leases.

    A waiting job is never made due later. With `keep_deadline`, its due time does not change.
    """
    if new_jobs:
        statement = _enqueue_keeping_deadline if keep_deadline else _enqueue
        connection.execute(statement(connection), pack(new_jobs))


@prepared
def _expedite(dialect: str) -> Executable:
    given = given_rows(dialect, c.complaint_key, c.priority)
    behind = and_(c.complaint_key == given.c.complaint_key, c.priority > given.c.priority)
    return update(jobs).where(behind, is_pending()).values(priority=given.c.priority)


def expedite(connection: Connection, priorities: Mapping[int, Priority]) -> None:
    """Bring all pending jobs of these complaints forward to at least these priorities."""
    if priorities:
        rows = ({"complaint_key": key, "priority": p} for key, p in priorities.items())
        connection.execute(_expedite(connection), pack(rows))


@prepared
def _best_held(dialect: str) -> Executable:
    return select(func.min(c.priority)).where(_held(dialect))


def best_priority(connection: Connection, lease: Lease) -> int | None:
    """The batch's best priority, which may have risen since the claim. None if it has no jobs."""
    best: int | None = connection.scalar(_best_held(connection), _holding(lease))
    return best


def renew(connection: Connection, lease: Lease, lease_seconds: float) -> None:
    # Locked jobs are skipped: waiting for one without its complaint's lock could deadlock.
    held = _held(connection.dialect.name)
    free = select(c.complaint_key).where(held).with_for_update(skip_locked=True)
    parameters = _holding(lease)
    parameters["keys"] = list(connection.scalars(free, parameters))
    connection.execute(update(jobs).where(held).values(due_at=now(lease_seconds)), parameters)


def release(connection: Connection, lease: Lease, *, attempts: int, delay: float = 0) -> None:
    """Give a batch back: at its old place in the queue, or after a delay.

    `attempts` is how many this one counts as: 0 if its jobs are not to blame.
    """
    due_at = now(delay) if delay else c.queued_at
    values = {"token": None, "due_at": due_at, "attempts": c.attempts - 1 + attempts}
    held = _held(connection.dialect.name)
    connection.execute(update(jobs).where(held).values(values), _holding(lease))


def follow_clock(connection: Connection, pool: Pool, lease_seconds: float) -> None:
    """After the database's clock has stepped back, no job waits for it to catch up."""
    from_the_future = or_(
        c.queued_at > now(_STEP_SECONDS),
        and_(c.token.is_not(None), c.due_at > now(2 * lease_seconds + _STEP_SECONDS)),
        and_(
            c.pool != Pool.FUSION.value, c.token.is_(None), c.due_at > now(_LONGEST_DELAY_SECONDS)
        ),
    )
    later = and_(is_pending(), _EVERY_PRIORITY, c.pool == pool.value, c.due_at > now())
    stranded = select(c.complaint_key).where(later, from_the_future)
    if keys := connection.scalars(stranded.with_for_update(skip_locked=True)).all():
        due_at = case((c.token.is_(None), now()), else_=now(lease_seconds))
        these = and_(among_keys(connection.dialect.name, c.complaint_key), c.pool == pool.value)
        moved = update(jobs).where(these).values(queued_at=now(), due_at=due_at)
        connection.execute(moved, {"keys": keys})


def mark_given_up(connection: Connection, lease: Lease, cause: str) -> None:
    """Mark fusions that could not be scored as failed, unless they were queued again since."""
    these = and_(c.complaint_key.in_(lease.keys), c.pool == lease.pool.value)
    same = and_(c.state == PartState.DONE.value, c.attempts == lease.attempt)
    values = {"state": PartState.FAILED.value, "error": cause}
    connection.execute(update(jobs).where(these, same).values(values))


@prepared
def _settle(dialect: str) -> Executable:
    return (
        update(jobs)
        .where(_held(dialect))
        .values(state=bindparam("new_state"), error=bindparam("new_error"), token=null())
        .returning(c.complaint_key, c.priority)
    )


def settle(
    connection: Connection, lease: Lease, outcomes: Mapping[int, Part]
) -> dict[int, Priority]:
    """Record each job's state and error. Gives the jobs that this lease still held."""
    alike = defaultdict(list)
    for key, outcome in outcomes.items():
        alike[outcome].append(key)
    settled = {}
    for (state, error), keys in alike.items():
        these = {**_holding(lease), "keys": keys, "new_state": state.value, "new_error": error}
        for key, priority in connection.execute(_settle(connection), these).all():
            settled[key] = Priority(priority)
    return settled


@prepared
def _parts(dialect: str) -> Executable:
    # Naming the whole primary key avoids a full scan of a table that has no statistics yet.
    pools = c.pool.in_([literal_column(f"'{pool}'") for pool in (*Modality, Pool.AUDIO)])
    of_these = and_(among_keys(dialect, c.complaint_key), pools)
    return select(c.complaint_key, c.pool, c.state, c.error).where(of_these)


def parts(connection: Connection, keys: Collection[int]) -> dict[int, Parts]:
    """The absent ones too."""
    found = {key: Parts(NO_PARTS) for key in keys}
    for key, pool, state, error in connection.execute(_parts(connection), {"keys": keys}):
        if pool == Pool.AUDIO:
            found[key].audio = Part(PartState(state), error)
        else:
            found[key][Modality(pool)] = Part(PartState(state), error)
    return found


def any_pending(parts: Parts) -> bool:
    return any(part.state is PartState.PENDING for part in (*parts.values(), parts.audio))


def unsettled(connection: Connection, keys: Collection[int]) -> set[int]:
    """The complaints that have a pending part."""
    return {key for key, own in parts(connection, keys).items() if any_pending(own)}


@prepared
def _first_waiting(_: str) -> Executable:
    waiting = select(c.complaint_key).where(is_waiting(bindparam("pool")))
    return waiting.order_by(c.priority, c.due_at).limit(1)


def any_waiting(connection: Connection, pool: Pool) -> bool:
    return connection.scalar(_first_waiting(connection), {"pool": pool.value}) is not None


def count_pending(connection: Connection, priority: Priority) -> int:
    query = select(func.count()).where(is_pending(), c.priority == int(priority))
    return connection.execute(query).scalar_one()


def remove(connection: Connection, key: int, pool: Pool) -> None:
    connection.execute(delete(jobs).where(c.complaint_key == key, c.pool == pool.value))
