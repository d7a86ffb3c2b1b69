"""Whether the service is up, and how its pools are doing."""

from fastapi import APIRouter

from thali.domain.errors import MachineFault
from thali.server.service import Reader, Shared
from thali.status.summary import checked_status
from thali_schema.status import Status
from thali_schema.words import Role

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "alive"}


@router.get("/readyz")
def ready(service: Shared) -> dict[str, str]:
    """The database is up and migrated; under `thali serve`, the models are loaded too."""
    service.store.check_schema()
    service.store.photos.start_uploading()  # resumes the uploads of an API that was killed
    if not service.models_ready():
        raise MachineFault("the models are still loading")
    return {"status": "ready"}


@router.get("/v1/status")
def status(service: Shared, caller: Reader) -> Status:
    """Backlog, oldest wait and live workers for each pool; the model; what needs attention."""
    return checked_status(service.store, caller.scope, for_operator=caller.role is Role.ADMIN)
