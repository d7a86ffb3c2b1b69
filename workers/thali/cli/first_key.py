"""The key that embedded mode makes for its owner."""

from pathlib import Path

from thali.store import keys
from thali.store.keys import Caller
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali_schema.home import first_key_file
from thali_schema.words import Role

_OWNER = Caller("owner", Role.ADMIN, EVERYWHERE)


def ensure_first_key(store: Store) -> Path:
    """Made once for a database: revoking it is not undone by the next start."""
    file = first_key_file(store.settings.home)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with store.write() as connection:
        if all(key.name != _OWNER.name for key in keys.every(connection)):
            file.unlink(missing_ok=True)
            file.touch(mode=0o600)
            file.write_text(keys.create(connection, _OWNER) + "\n")
    return file
