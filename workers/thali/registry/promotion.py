"""Changing the active model: what a new one must show first, and the switch without a pause."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Literal, Protocol

from thali.domain.errors import Conflict, SetupError
from thali.store import models, workers
from thali.store.store import Store
from thali_schema.words import Severity

_FEWEST_CRITICAL = 20
_NAMED_CASES = 5
_POLL_SECONDS = 0.2
Outcome = Literal["no worse", "worse"]
Say = Callable[[str], None]


class Paired(Protocol):
    """One figure of the active model and of the new one, on the same labelled complaints."""

    old: float
    new: float

    @property
    def is_clearly_lower(self) -> bool: ...


def judge(
    critical: int, figures: Mapping[str, Paired], failed: Mapping[str, Severity | None]
) -> tuple[Outcome, str]:
    """The promotion check. `critical` is the number of complaints with that label.

    `failed` are the plain cases that only the new model gets wrong, with its levels.
    """
    recall, f1 = figures.get("critical recall"), figures.get("macro-F1")
    moves = ", ".join(
        f"{name} goes from {figure.old:.3f} to {figure.new:.3f}"
        for name, figure in (("critical recall", recall), ("macro-F1", f1))
        if figure
    )
    faults = [_failures(failed)] if failed else []
    if recall and recall.new < recall.old:
        faults.append(f"it is worse on critical recall: {moves}")
    elif f1 and f1.is_clearly_lower:  # as a model that called everything critical would be
        faults.append(f"it is clearly worse on macro-F1: {moves}")
    if faults:
        return "worse", ", and ".join(faults)
    grounds = ["it passes the plain cases", moves]
    if critical < _FEWEST_CRITICAL:
        grounds.append(f"with {critical} complaints labelled critical, the labels say little")
    return "no worse", "; ".join(filter(None, grounds))


def _failures(failed: Mapping[str, Severity | None]) -> str:
    named = [f"'{name}' gets {level or 'no level'}" for name, level in failed.items()]
    more = [f"{len(named) - _NAMED_CASES} more"] if len(named) > _NAMED_CASES else []
    return f"it fails plain cases ({', '.join(named[:_NAMED_CASES] + more)})"


def grounds_for(name: str, active: str, judged: tuple[Outcome, str] | None) -> str:
    """Refuses a model that was not shown to be no worse, unless the check was skipped (`None`)."""
    outcome, because = judged or ("no worse", "forced")
    if outcome != "no worse":
        raise Conflict(
            f"'{name}' does not replace '{active}', as {because}. "
            f"Use --force to promote it anyway, or see 'thali models compare'"
        )
    return because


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
