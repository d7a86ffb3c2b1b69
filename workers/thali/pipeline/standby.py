"""Changes the model without a pause: workers load the next one while they go on with the last."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from thali.errors import SetupError, Unavailable
from thali.logs import describe
from thali.pipeline.step import Step
from thali.store import models, promotions, workers
from thali.store.store import Store
from thali.store.workers import Readiness

Spec = TypeVar("Spec")
Loaded = TypeVar("Loaded")
_POLL_SECONDS = 0.2


class Loader(Generic[Spec, Loaded]):
    """Holds one encoder or scorer that was loaded ahead."""

    def __init__(self, load: Callable[[Spec], Loaded]) -> None:
        self._load = load
        self._ahead: tuple[Spec, Loaded] | None = None

    def load_ahead(self, spec: Spec) -> Loaded:
        self._ahead = ahead = spec, self._load(spec)
        return ahead[1]

    def take(self, spec: Spec) -> Loaded:
        ahead, self._ahead = self._ahead, None
        return ahead[1] if ahead and ahead[0] == spec else self._load(spec)

    def forget(self) -> None:
        self._ahead = None


class Standby:
    """The worker's side."""

    def __init__(self, store: Store, step: Step) -> None:
        self.readiness: Readiness | None = None
        self._store = store
        self._step = step

    def look(self) -> None:
        with self._store.read() as connection:
            wanted = promotions.next_model(connection)
            if wanted == (self.readiness and self.readiness.model):
                return
            model = models.named(connection, wanted) if wanted else models.active(connection)
        if wanted is None:
            if self._step.is_prepared_for(model):  # else it is about to take what was loaded
                self._step.prepare_ahead(None)
                self.readiness = None
            return
        try:
            if not self._step.is_prepared_for(model):
                self._step.prepare_ahead(model)
        except Unavailable:
            raise
        except Exception as error:  # a model that does not load must not end a working worker
            self.readiness = Readiness(model=wanted, error=describe(error))
        else:
            self.readiness = Readiness(model=wanted)


@contextmanager
def loaded_everywhere(store: Store, name: str, say: Callable[[str], None]) -> Iterator[None]:
    """The operator's side: activate the model inside. Raises if any worker cannot load it."""
    with store.write() as connection:
        promotions.set_next_model(connection, name)
    try:
        said = None
        while waiting := _still_loading(store, name):
            if waiting != said:
                say(f"Waiting for {', '.join(said := waiting)} workers to load '{name}'")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        with store.write() as connection:
            promotions.clear_next_model(connection, name)


def _still_loading(store: Store, name: str) -> list[str]:
    with store.read() as connection:
        if promotions.next_model(connection) != name:
            raise SetupError("another promotion or rollback began meanwhile: try again")
        working = [worker for worker in workers.recent(connection) if worker.works]
    pools = set()
    for worker in working:
        readiness = worker.report.next_model
        if readiness is None or readiness.model != name:
            pools.add(worker.pool.value)
        elif readiness.error:
            raise SetupError(f"{worker.name} cannot load '{name}': {readiness.error}")
    return sorted(pools)
