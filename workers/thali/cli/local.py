"""For commands that work on the database directly."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thali.store.store import Store


def ready_store() -> "Store":
    from thali.settings import Settings
    from thali.store.store import Store

    store = Store(Settings.from_environment())
    store.make_ready()
    return store
