"""What the work of every pool has in common: loading a model, and doing a batch in two halves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

from thali.store.jobs import Lease
from thali.store.store import Store
from thali_schema.models import ModelSpec
from thali_schema.words import Pool

Spec = TypeVar("Spec")
Loaded = TypeVar("Loaded")
Finish: TypeAlias = Callable[[], set[Pool]]
"""Does and stores a batch. Gives the pools that now have work."""


class Step(ABC, Generic[Spec, Loaded]):
    """`Spec` describes this pool's share of a model, and `Loaded` is its encoder or scorer."""

    def __init__(self, store: Store, pool: Pool, load: Callable[[Spec], Loaded]) -> None:
        self.pool = pool
        self.on_progress: Callable[[], None] = lambda: None  # a long batch shows that it is alive
        self._store = store
        self._load = load
        self._current: tuple[Spec, Loaded] | None = None
        self._preloaded: tuple[Spec, Loaded] | None = None

    @property
    def _spec(self) -> Spec:
        assert self._current, "no model was prepared"
        return self._current[0]

    @property
    def _loaded(self) -> Loaded:
        assert self._current, "no model was prepared"
        return self._current[1]

    def is_prepared_for(self, model: ModelSpec) -> bool:
        return self._current is not None and self._spec == self._spec_of(model)

    def prepare(self, model: ModelSpec) -> None:
        """Load what this pool needs of a model. No lease is held meanwhile."""
        spec, ahead, self._preloaded = self._spec_of(model), self._preloaded, None
        self._current = ahead if ahead and ahead[0] == spec else (spec, self._load(spec))

    def preload(self, model: ModelSpec | None) -> None:
        """From another thread: load and try a model for a later `prepare`. None unloads it."""
        self._preloaded = None
        if model is not None:
            spec = self._spec_of(model)
            self._preloaded = spec, (loaded := self._load(spec))
            self._try(loaded)

    def check(self) -> None:
        """Run a known good input, to tell a broken machine from a bad complaint."""
        self._try(self._loaded)

    @property
    @abstractmethod
    def batch_limit(self) -> int: ...

    @abstractmethod
    def start(self, lease: Lease) -> Finish:
        """Read a batch's inputs. Another thread may still be finishing the last batch."""

    @abstractmethod
    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        """Fail a job visibly."""

    @abstractmethod
    def _spec_of(self, model: ModelSpec) -> Spec: ...

    @abstractmethod
    def _try(self, loaded: Loaded) -> None: ...


AnyStep: TypeAlias = Step[Any, Any]
