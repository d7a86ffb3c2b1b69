"""Prometheus metrics. All come from the database, so any one API speaks for the whole service."""

import time
from collections.abc import Iterator, Mapping, Sequence

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import Forbidden
from thali.server import access
from thali.server.service import Shared
from thali.status.summary import service_status
from thali.store import alerts, counts, feed, workers
from thali.store.media import blobs
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali.store.workers import KnownWorker, State
from thali_schema.status import Status
from thali_schema.words import LEVELS, Pool, Severity

router = APIRouter(tags=["health"])
_BY_POOL = {
    "backlog": ("backlog", "Complaints waiting for this pool or in its hands."),
    "oldest_wait_seconds": ("oldest_wait_seconds", "How long the oldest of them has waited."),
    "oldest_live_wait_seconds": ("oldest_live_wait_seconds", "The same, without backfill."),
    "failed_parts": ("failed", "Parts that failed for good."),
}
_BY_RULE = {
    "waiting": "Alerts that are due, and not yet delivered.",
    "failing": "Those of them that have been tried in vain.",
    "given_up": "Alerts that were given up in the last day.",
}
_HISTOGRAMS = {
    "batch_size": "Complaints in a batch.",
    "batch_seconds": "The time to read, encode or score, and store a batch.",
}
_LIVING = (State.LOADING, State.READY, State.DEAF, State.BLOCKED)
_SCAN_SHARE = 0.02  # of the time, at most, goes to counting every complaint


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._severities: Mapping[tuple[Severity | None, bool], int] = {}
        self._next_scan = 0.0

    def collect(self) -> list[Metric]:
        with self._store.read() as connection:
            known = workers.recent(connection)
            found = [*_of_pools(service_status(connection)), *_of_workers(known)]
            found += _of_alerts(alerts.health(connection))
            found.append(self._of_severities(connection))
            head = feed.head(connection)
            found.append(CounterMetricFamily("thali_revisions", "Revisions published.", head))
            if self._store.photos.uploader:
                meaning = "Photos still to be moved to the bucket, or deleted from it."
                count = blobs.count(connection)
                found.append(GaugeMetricFamily("thali_photo_store_backlog", meaning, count))
        return found

    def _of_severities(self, connection: Connection) -> Metric:
        if (started := time.monotonic()) >= self._next_scan:
            self._severities = counts.by_severity(connection)
            self._next_scan = started + (time.monotonic() - started) / _SCAN_SHARE
        meaning = "Complaints by their newest result."
        family = GaugeMetricFamily("thali_results", meaning, labels=["severity", "needs_review"])
        for level in (*LEVELS, None):
            for review in (False, True):
                count = self._severities.get((level, review), 0)
                family.add_metric([level or "none", str(review).lower()], count)
        return family


def _of_pools(status: Status) -> Iterator[Metric]:
    for name, (field, meaning) in _BY_POOL.items():
        family = GaugeMetricFamily(f"thali_{name}", meaning, labels=["pool"])
        for pool, state in status.pools.items():
            family.add_metric([pool], getattr(state, field) or 0)
        yield family
    model = GaugeMetricFamily("thali_model_info", "The active model.", labels=["model"])
    model.add_metric([status.model.name], 1)
    yield model
    meaning = "Open complaints whose district is in doubt."
    yield GaugeMetricFamily("thali_unplaced", meaning, status.unplaced)


def _of_alerts(rules: Sequence[alerts.Health]) -> Iterator[Metric]:
    for name, meaning in _BY_RULE.items():
        family = GaugeMetricFamily(f"thali_alerts_{name}", meaning, labels=["rule"])
        for rule in rules:
            family.add_metric([rule.name], getattr(rule, name))
        yield family


def _of_workers(known: Sequence[KnownWorker]) -> Iterator[Metric]:
    living = GaugeMetricFamily("thali_workers", "Live workers.", labels=["pool", "state"])
    for pool in Pool:
        states = [worker.report.state for worker in known if worker.pool is pool and worker.alive]
        for state in _LIVING:
            living.add_metric([pool, state], states.count(state))
    yield living
    # Each worker has its own series, because a sum would fall when a worker stops.
    labels = ["pool", "worker"]
    for name, meaning in _HISTOGRAMS.items():
        family = HistogramMetricFamily(f"thali_{name}", meaning, labels=labels)
        for worker in known:
            if histogram := worker.report.histograms.get(name):
                buckets = [(b.replace("inf", "+Inf"), n) for b, n in histogram.counts.items()]
                family.add_metric([worker.pool, worker.name], buckets, histogram.total)
        yield family
    meaning = "Batches that went wrong, by kind."
    failures = CounterMetricFamily("thali_failures", meaning, labels=[*labels, "kind"])
    for worker in known:
        for kind, count in worker.report.failures.items():
            failures.add_metric([worker.pool, worker.name, kind], count)
    yield failures


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request, service: Shared) -> Response:
    """In Prometheus's text format. It needs a key that may read, and is not narrowed to a place."""
    await service.check_schema_once()
    caller = await service.keyring.from_digest(
        access.digest_in(request.headers.get("authorization", ""))
    )
    if access.permit(caller, access.READERS).scope != EVERYWHERE:
        raise Forbidden("the metrics cover every place, so they need a key that is not narrowed")
    page = await run_in_threadpool(generate_latest, request.app.state.metrics)
    return Response(page, media_type=CONTENT_TYPE_PLAIN_0_0_4)
