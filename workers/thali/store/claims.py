"""Chooses a worker's next batch: the best priority, each of its flows in turn, by amount of work.

A flow is one sender's single complaints or its batches, either the short or the long ones. So no
flood holds up anybody else.
"""

import random
from collections.abc import Collection, Container
from itertools import accumulate, chain, zip_longest
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import Connection, Executable, Float, Select, and_, bindparam, func, select, update

from thali.store.dialects import among_keys, now, prepared
from thali.store.jobs import Lease, Priority, is_pending, is_waiting
from thali_schema.db.tables import complaints, jobs
from thali_schema.words import Pool

c = jobs.c
_LINES_IN_A_BATCH = 8
SHORT = 16  # units of work: ten photos, or a few pages


class Line(NamedTuple):
    """Where a job waits."""

    priority: Priority
    flow: str


class _Job(NamedTuple):
    key: int
    priority: int
    attempts: int
    flow: str
    work: int
    complaint_id: str

    @property
    def line(self) -> Line:
        return Line(Priority(self.priority), self.flow)


class Turns:
    """One worker's memory of whose turn it is. A flood is a line that it left with more to do."""

    def __init__(self) -> None:
        self._floods: dict[Line, None] = {}  # served longest ago first
        self._floods_are_due = False

    def next(self, lines: list[Line], *, in_a_pause: bool) -> list[Line]:
        """The others get every second batch, a short one of their own."""
        best = min(lines).priority
        floods = [line for line in self._floods if line.priority == best and line in lines]
        others = [line for line in lines if line not in self._floods]
        if floods and not (others and (in_a_pause or not self._floods_are_due)):
            return floods if in_a_pause else floods[:1]
        random.shuffle(others)
        return sorted(others, key=lambda line: line.priority)[:_LINES_IN_A_BATCH]

    def note(self, served: Collection[Line], unfinished: Container[Line]) -> None:
        self._floods_are_due = not any(
            line in self._floods or line in unfinished for line in served
        )
        for line in served:
            self._floods.pop(line, None)
            if line in unfinished:
                self._floods[line] = None


def _first(query: Select[*tuple[Any, ...]]) -> Executable:
    return query.limit(bindparam("limit")).with_for_update(skip_locked=True)


_ID = select(complaints.c.id).where(complaints.c.key == c.complaint_key).scalar_subquery()
_JOBS = select(c.complaint_key, c.priority, c.attempts, c.flow, c.work, _ID)
_OF_PRIORITY = and_(is_pending(), c.priority == bindparam("priority"), c.pool == bindparam("pool"))
_OLDEST = _first(_JOBS.where(is_waiting(bindparam("pool"))).order_by(c.priority, c.due_at))
_OF_FLOW = _first(
    _JOBS.where(_OF_PRIORITY, c.flow == bindparam("flow"), c.due_at <= now()).order_by(c.due_at)
)


@prepared
def _flows(_: str) -> Executable:
    """The flows that have a job due. It skips along the index, however long each of them is."""
    least = select(func.min(c.flow)).where(_OF_PRIORITY)
    found = select(least.scalar_subquery().label("flow")).cte("flows", recursive=True)
    following = least.where(c.flow > found.c.flow).scalar_subquery()
    found = found.union_all(select(following).where(found.c.flow.is_not(None)))
    due = select(func.min(c.due_at)).where(_OF_PRIORITY, c.flow == found.c.flow).scalar_subquery()
    return select(found.c.flow).where(due <= now())


@prepared
def _take(dialect: str) -> Executable:
    chosen = and_(among_keys(dialect, c.complaint_key), c.pool == bindparam("lease_pool"))
    until = now(bindparam("seconds", type_=Float))
    values = {"token": bindparam("lease_token"), "due_at": until, "attempts": c.attempts + 1}
    return update(jobs).where(chosen).values(values)


def claim(
    connection: Connection,
    pool: Pool,
    limit: int,
    lease_seconds: float,
    second_batch_of: Collection[int] | None = None,
    turns: Turns | None = None,
    paused: int | None = None,
) -> Lease | None:
    """Lease up to `limit` units of work, or one job that is larger.

    A job that was tried before is claimed alone, as it may have killed its last worker. A worker
    that already holds a batch never gets such a job, and gets only priorities in `second_batch_of`.
    Unless they are more urgent than the batch that it has `paused`, it gets only short jobs.
    """
    found = _read(connection, _OLDEST, pool=pool.value, limit=limit)
    if not found or (second_batch_of is not None and found[0].priority not in second_batch_of):
        return None
    turns, in_a_pause = turns or Turns(), paused is not None and found[0].priority >= paused
    is_cut = len(found) == limit or sum(job.work for job in found) > limit
    heads = [found]
    # Only if more is waiting than fits does the order matter.
    if is_cut and len(lines := _lines(connection, pool, found[0].priority)) > 1:
        served = turns.next(lines, in_a_pause=in_a_pause)
        own = (
            _read(connection, _OF_FLOW, pool=pool.value, limit=limit, **line._asdict())
            for line in served
        )
        heads = list(filter(None, own)) or heads
    ordered = [job for job in chain.from_iterable(zip_longest(*heads)) if job]
    ordered.sort(key=lambda job: job.priority)
    if in_a_pause:
        ordered = [job for job in ordered if job.work <= SHORT]
    if not ordered or (second_batch_of is not None and ordered[0].attempts):
        return None
    chosen = _batch(ordered, limit)
    unfinished = {head[-1].line for head in heads if len(head) == limit}
    unfinished |= {job.line for job in set(ordered) - set(chosen)}
    turns.note({job.line for job in chosen}, unfinished)
    lease = Lease(
        pool=pool,
        token=uuid4().hex,
        priorities={job.key: Priority(job.priority) for job in chosen},
        complaint_ids={job.key: job.complaint_id for job in chosen},
        attempt=chosen[0].attempts + 1,
        more_waiting=is_cut or len(chosen) < len(found),
        work=sum(job.work for job in chosen),
    )
    held = {"keys": lease.keys, "lease_pool": pool.value, "lease_token": lease.token}
    connection.execute(_take(connection), {**held, "seconds": lease_seconds})
    return lease


def _lines(connection: Connection, pool: Pool, best: int) -> list[Line]:
    """Not every poisoning has an urgent word, so a flood of those must let other live work by."""
    return [
        Line(Priority(priority), flow)
        for priority in range(best, max(best, Priority.LIVE) + 1)
        for flow in connection.scalars(
            _flows(connection), {"pool": pool.value, "priority": priority}
        )
    ]


def _read(connection: Connection, query: Executable, **values: object) -> list[_Job]:
    return list(map(_Job._make, connection.execute(query, values)))


def _batch(ordered: list[_Job], limit: int) -> list[_Job]:
    first = ordered[0]
    if first.attempts or first.work > limit:
        return [first]
    # Live work shares no batch with backfill, which would only make it wait.
    last_priority = Priority.LIVE if first.priority <= Priority.LIVE else Priority.RESCORE
    fresh = [job for job in ordered if not job.attempts and job.priority <= last_priority]
    totals = accumulate(job.work for job in fresh)
    return [job for job, total in zip(fresh, totals, strict=True) if total <= limit]
