"""What is wrong with a pool, and what to do about it. No I/O."""

from collections.abc import Iterator, Mapping, Sequence

from thali.domain.modalities import KIND_OF_POOL, fingerprint_for
from thali.store.alerts import Health
from thali.store.workers import KnownWorker, State
from thali_schema.models import ModelSpec
from thali_schema.status import Finding, PoolStatus
from thali_schema.words import Pool

_LONG_WAIT_SECONDS = 60
MAKE_ROOM = "free some space there, or raise its quota; the work then goes on by itself"


def of_pool(
    pool: Pool,
    status: PoolStatus,
    known: Sequence[KnownWorker],
    model: ModelSpec,
    *,
    for_operator: bool,
) -> list[Finding]:
    """`known` are the pool's recent workers, last heard first."""

    def cause_of(worker: KnownWorker) -> str:
        cause = worker.report.cause or worker.report.state.value
        return f"{cause} ({worker.name})" if for_operator else cause.partition(":")[0]

    def found() -> Iterator[tuple[str, str]]:
        alive = [worker for worker in known if worker.alive]
        if pool.is_optional and not status.backlog:
            return
        start = f"start 'thali worker {pool}'"
        if not alive and known and known[0].report.state is State.FAILED:
            cause = f"no {pool} worker is alive; the last one ended because {cause_of(known[0])}"
            yield cause, f"run 'thali doctor' on its machine, then {start}"
        elif not alive:
            yield f"no {pool} worker is alive", start
        for worker in alive:
            if worker.report.state is State.BLOCKED:
                cure = "run 'thali doctor' with its settings; it goes on once that is mended"
                yield f"a worker of the {pool} pool cannot work: {cause_of(worker)}", cure
            elif worker.report.state is State.DEAF:
                cure = "check Redis and THALI_BROKER_URL; if they are right, restart the worker"
                yield f"a worker of the {pool} pool is reduced to polling: {cause_of(worker)}", cure
        yield from _about_the_model(pool, alive, model)
        if status.workers and (status.oldest_live_wait_seconds or 0) > _LONG_WAIT_SECONDS:
            cause = (
                f"a live complaint has waited {status.oldest_live_wait_seconds:,.0f} s for {pool}"
            )
            kind = KIND_OF_POOL.get(pool)
            if kind and kind.runs_network and all(worker.device == "cpu" for worker in alive):
                cause += ", whose workers have no GPU"
                yield cause, f"{start} on more machines, or on a GPU"
            else:
                yield cause, f"{start} on more machines"

    return [Finding(pool=pool, cause=cause, cure=cure) for cause, cure in dict.fromkeys(found())]


def of_channels(faults: Mapping[str, int]) -> list[Finding]:
    """Each fault is a cause and its cure, with the number of files and replies that it holds up."""
    parts = ((*fault.partition("; ")[::2], count) for fault, count in faults.items())
    return [
        Finding(cause=f"{cause} (files and replies that wait: {count:,})", cure=cure)
        for cause, cure, count in parts
    ]


def of_alerts(rules: Sequence[Health], *, named: bool) -> list[Finding]:
    """A narrowed key is not told the names of other places' rules."""
    found = []
    for each in rules:
        rule = f"the alert rule '{each.name}'" if named else "an alert rule"
        if each.fault:
            cause = f"{rule} cannot deliver, as {each.fault} (alerts that wait: {each.waiting:,})"
            cure = "they are retried; check its address with 'thali alerts test'"
            found.append(Finding(cause=cause, cure=cure))
        if each.given_up:
            cause = (
                f"{rule} has given up on alerts after a week (in the last day: {each.given_up:,})"
            )
            found.append(Finding(cause=cause, cure="look at the queue, and replace the rule"))
    return found


def _about_the_model(
    pool: Pool, alive: Sequence[KnownWorker], model: ModelSpec
) -> Iterator[tuple[str, str]]:
    needed = fingerprint_for(pool, model)
    loaded = {worker.report.fingerprint for worker in alive}
    if not alive or needed in loaded:
        return
    cure = "wait; a first start downloads the encoder, which 'thali fetch' does ahead"
    if old := sorted(filter(None, loaded)):
        cause = f"the {pool} workers have fingerprint {', '.join(old)}; {model.name} needs {needed}"
        yield cause, f"they load it by themselves: {cure}; or run 'thali models rollback'"
    else:
        yield f"the {pool} workers are still loading {model.name}", cure
