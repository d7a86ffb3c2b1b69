"""What the work of any pool looks like to the loop that feeds it."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from thali.store.jobs import Lease
from thali_schema.models import ModelSpec
from thali_schema.words import Pool

Finish: TypeAlias = Callable[[], set[Pool]]
"""Does and stores a batch. Gives the pools that now have work."""


class Step(Protocol):
    pool: Pool

    @property
    def batch_limit(self) -> int: ...

    def is_prepared_for(self, model: ModelSpec) -> bool: ...

    def prepare(self, model: ModelSpec) -> None:
        """Load what this pool needs of a model. No lease is held meanwhile."""

    def prepare_ahead(self, model: ModelSpec | None) -> None:
        """From another thread: load and try it for a later `prepare`. None lets go of it."""

    def check(self) -> None:
        """Run a known good input, to tell a broken machine from a bad complaint."""

    def start(self, lease: Lease) -> Finish:
        """Read what can be read ahead. Another thread may be finishing the last batch."""

    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        """Fail a job visibly."""
