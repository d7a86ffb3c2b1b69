"""What the routes of one API process share."""

from collections.abc import Callable

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from thali.pipeline.intake import Wake
from thali.server.access import Keyring
from thali.server.group_commit import GroupCommit
from thali.server.long_polling import LongPolls
from thali.store.store import Store


class Service:
    def __init__(
        self, store: Store, wake: Wake, models_ready: Callable[[], bool] = lambda: True
    ) -> None:
        self.store = store
        self.wake = wake
        self.models_ready = models_ready
        self.keyring = Keyring(store)
        self.intake = GroupCommit(store, wake)
        self.long_polls = LongPolls(store)
        self._schema_checked = False

    async def check_schema_once(self) -> None:
        """Not at start-up: the API may well start before its database."""
        if not self._schema_checked:
            await run_in_threadpool(self.store.check_schema)
            self._schema_checked = True


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
