"""The state of the whole service, as `thali status` shows it."""

from sqlalchemy import Connection

from thali.status import diagnosis
from thali.store import counts, models, workers
from thali.store.jobs import Priority
from thali_schema.status import ActiveModel, PoolStatus, Status
from thali_schema.words import Pool


def service_status(connection: Connection, *, for_operator: bool = False) -> Status:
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
    encoders = {modality: spec.source for modality, spec in model.encoders.items()}
    active = ActiveModel(name=model.name, encoders=encoders)
    return Status(
        pools=pools, model=active, rescoring=counts.rescoring(connection), findings=findings
    )
