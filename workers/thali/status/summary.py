"""The state of the whole service, as `thali status` shows it."""

from sqlalchemy import Connection

from thali.domain.errors import Unavailable
from thali.status import diagnosis
from thali.store import alerts, channel_work, counts, models, workers
from thali.store.database import Database
from thali.store.jobs import Priority
from thali.store.outages import DiskFull
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.status import ActiveModel, Finding, PoolStatus, Status
from thali_schema.words import Pool


def checked_status(
    database: Database, scope: Scope = EVERYWHERE, *, for_operator: bool = False
) -> Status:
    """Workers cannot report to a database that takes no writes, so that is named in their place."""
    with database.read() as connection:
        status = service_status(connection, scope, for_operator=for_operator)
    is_suspect = not all(own.workers for pool, own in status.pools.items() if pool != Pool.AUDIO)
    if finding := write_fault(database, try_one=is_suspect):
        if not for_operator:
            finding.cause = finding.cause.partition(":")[0]
        status.findings = [finding]
    return status


def write_fault(database: Database, *, try_one: bool = True) -> Finding | None:
    try:
        database.check_not_full()
        if try_one:
            with database.write(redoable=True) as connection:
                workers.try_beat(connection)
    except DiskFull as error:
        return Finding(cause=str(error), cure=diagnosis.MAKE_ROOM)
    except Unavailable as error:
        cure = "it can be read but not written: check its server, or its file's permissions"
        return Finding(cause=str(error), cure=cure)
    return None


def service_status(
    connection: Connection, scope: Scope = EVERYWHERE, *, for_operator: bool = False
) -> Status:
    """Only an operator is told the particulars of a fault, which name hosts and files."""
    backlogs, failed = counts.backlogs(connection), counts.failed(connection)
    live_backlogs = counts.backlogs(connection, Priority.LIVE)
    known, model = workers.recent(connection), models.active(connection)
    pools, findings = {}, []
    for pool in Pool:
        own = [worker for worker in known if worker.pool is pool]
        backlog, wait = backlogs.get(pool, (0, None))
        pools[pool] = PoolStatus(
            backlog=backlog,
            oldest_wait_seconds=wait,
            workers=sum(worker.works for worker in own),
            oldest_live_wait_seconds=live_backlogs.get(pool, (0, None))[1],
            failed=failed.get(pool, 0),
        )
        findings += diagnosis.of_pool(pool, pools[pool], own, model, for_operator=for_operator)
    findings += diagnosis.of_channels(channel_work.faults(connection))
    findings += diagnosis.of_alerts(alerts.health(connection), named=scope == EVERYWHERE)
    encoders = {modality: spec.source for modality, spec in model.encoders.items()}
    active = ActiveModel(name=model.name, encoders=encoders)
    return Status(
        pools=pools,
        model=active,
        rescoring=counts.rescoring(connection),
        unplaced=counts.unplaced(connection, scope),
        findings=findings,
    )
