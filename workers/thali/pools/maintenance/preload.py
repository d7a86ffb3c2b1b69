"""Loads the next model while the worker goes on with the active one, ahead of a promotion."""

from thali.domain.errors import Unavailable
from thali.logs import describe
from thali.pipeline.step import AnyStep
from thali.store import models
from thali.store.store import Store
from thali.store.workers import Readiness


class Preloader:
    def __init__(self, store: Store, step: AnyStep) -> None:
        self.readiness: Readiness | None = None
        self._store = store
        self._step = step

    def run(self) -> None:
        with self._store.read() as connection:
            wanted = models.next_model(connection)
            if wanted == (self.readiness and self.readiness.model):
                return
            model = models.named(connection, wanted) if wanted else models.active(connection)
        if wanted is None:
            if self._step.is_prepared_for(model):  # else it still needs the preloaded model
                self._step.preload(None)
                self.readiness = None
            return
        try:
            if not self._step.is_prepared_for(model):
                self._step.preload(model)
        except Unavailable:
            raise
        except Exception as error:  # a model that does not load must not end a working worker
            self.readiness = Readiness(model=wanted, error=describe(error))
        else:
            self.readiness = Readiness(model=wanted)
