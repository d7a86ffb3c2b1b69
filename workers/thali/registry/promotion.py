"""Changing the active model: what a new one must show first, and the switch without a pause."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Protocol

from thali.domain.errors import Conflict, SetupError
from thali.store import models, workers
from thali.store.store import Store

_POLL_SECONDS = 0.2
Say = Callable[[str], None]


class Judgement(Protocol):
    """The outcome of comparing the new model with the active one on labelled complaints."""

    @property
    def verdict(self) -> str: ...
    @property
    def because(self) -> str: ...


def grounds_for(name: str, active: str, judgement: Judgement | None, advice: str) -> str:
    """Only a model that was shown to be no worse is promoted, unless it is forced (`None`)."""
    if judgement and judgement.verdict != "no worse":
        raise Conflict(
            f"'{name}' does not replace '{active}', as {judgement.because}. "
            f"Use --force to promote it anyway, or {advice}"
        )
    return judgement.because if judgement else "forced"


def promote(store: Store, name: str, active: str, actor: str, grounds: str, say: Say) -> None:
    with loaded_everywhere(store, name, say), store.write() as connection:
        models.promote(connection, name, active, actor, grounds)


def roll_back(store: Store, actor: str, say: Say) -> str:
    """Gives the name of the model that is active again."""
    with store.read() as connection:
        earlier = models.earlier_model(connection)
    loaded = loaded_everywhere(store, earlier, say) if earlier else nullcontext()
    with loaded, store.write() as connection:
        return models.roll_back(connection, actor)


@contextmanager
def loaded_everywhere(store: Store, name: str, say: Say) -> Iterator[None]:
    """Enters once every worker has preloaded the model. Raises if one cannot load it."""
    with store.write() as connection:
        models.set_next_model(connection, name)
    try:
        said = None
        while waiting := _still_loading(store, name):
            if waiting != said:
                say(f"Waiting for {', '.join(said := waiting)} workers to load '{name}'")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        with store.write() as connection:
            models.clear_next_model(connection, name)


def _still_loading(store: Store, name: str) -> list[str]:
    with store.read() as connection:
        if models.next_model(connection) != name:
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
