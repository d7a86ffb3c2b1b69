"""Heartbeats. A solo Celery worker answers no ping while it is busy, so it reports here."""

import secrets
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel
from sqlalchemy import Connection, delete, select

from thali.store.dialects import now, upsert
from thali_schema.db.tables import workers
from thali_schema.words import Pool

c = workers.c
SILENCE_SECONDS = 15
_RECENT_SECONDS = 600
_FORGET_SECONDS = 24 * 3600
_TRIAL_BYTES = 32_768


class State(StrEnum):
    LOADING = "loading"
    READY = "ready"  # idle or busy
    DEAF = "deaf"  # gets no wake-ups, and polls
    BLOCKED = "blocked"  # by an outage of the database or the photo store
    STOPPED = "stopped"
    FAILED = "failed"


class Histogram(BaseModel):
    counts: dict[str, int] = {}  # upper bound → observations up to it
    total: float = 0


class Readiness(BaseModel):
    """The model that a worker has loaded ahead of a promotion, or could not."""

    model: str
    error: str | None = None


class Report(BaseModel):
    """What a worker says of itself. Its counts run from its start."""

    state: State = State.READY
    cause: str | None = None
    fingerprint: str | None = None  # of its encoder; for fusion, the model's name
    next_model: Readiness | None = None
    histograms: dict[str, Histogram] = {}
    failures: dict[str, int] = {}  # batches, by kind


@dataclass(frozen=True, slots=True)
class KnownWorker:
    name: str
    pool: Pool
    device: str
    silent_seconds: float
    report: Report

    @property
    def alive(self) -> bool:
        ended = self.report.state in (State.STOPPED, State.FAILED)
        return not ended and self.silent_seconds < SILENCE_SECONDS

    @property
    def works(self) -> bool:
        return self.alive and self.report.state in (State.READY, State.DEAF)


def beat(connection: Connection, name: str, pool: Pool, device: str, report: Report) -> None:
    news = {"seen_at": now(), "report": report.model_dump(mode="json")}
    insert = upsert(connection.dialect.name, workers).values(
        name=name, pool=pool.value, device=device, **news
    )
    connection.execute(insert.on_conflict_do_update(index_elements=[c.name], set_=news))


def try_beat(connection: Connection) -> None:
    """Leaves no row, but needs more room than a heartbeat: it fails wherever those do."""
    name = secrets.token_hex()
    beat(connection, name, Pool.FUSION, "cpu", Report(cause=secrets.token_hex(_TRIAL_BYTES)))
    connection.execute(delete(workers).where(c.name == name))


def forget_old(connection: Connection) -> None:
    connection.execute(delete(workers).where(c.seen_at < now(-_FORGET_SECONDS)))


def recent(connection: Connection) -> list[KnownWorker]:
    """Last heard first. Those that ended lately are there too, with the cause."""
    query = select(workers, now().label("now")).where(c.seen_at > now(-_RECENT_SECONDS))
    return [
        KnownWorker(
            row.name,
            Pool(row.pool),
            row.device,
            abs(row.now - row.seen_at).total_seconds(),  # the clock may have stepped back
            Report.model_validate(row.report or {}),
        )
        for row in connection.execute(query.order_by(c.seen_at.desc()))
    ]
