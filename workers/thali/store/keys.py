"""API keys. Only their hashes are stored; being long and random, they need no slow hash."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, func, insert, or_, select, update

from thali.store.dialects import now
from thali.store.scope import Scope
from thali.store.store import Store
from thali_schema.db.tables import keys
from thali_schema.words import Role

c = keys.c
CACHE_SECONDS = 1
"""How long an API process may go on trusting a key that it has looked up."""


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    scope: Scope


class KeyInfo(NamedTuple):
    id: str
    name: str
    role: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None


def _public_id() -> ColumnElement[str]:
    return func.substr(c.digest, 1, 8)


def digest_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(connection: Connection, caller: Caller) -> str:
    key = f"thali_{secrets.token_urlsafe(32)}"
    connection.execute(
        insert(keys).values(
            digest=digest_of(key),
            name=caller.name,
            role=caller.role.value,
            state=caller.scope.state,
            district=caller.scope.district,
            block=caller.scope.block,
            created_at=now(),
        )
    )
    return key


def ensure_first_key(store: Store) -> Path:
    """Embedded mode's key for its owner. It is made once: a restart does not undo revoking it."""
    file, owner = store.settings.first_key_file, Caller("owner", Role.ADMIN, Scope())
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with store.write() as connection:
        if all(key.name != owner.name for key in every(connection)):
            file.unlink(missing_ok=True)
            file.touch(mode=0o600)
            file.write_text(create(connection, owner) + "\n")
    return file


def find(connection: Connection, digest: str) -> Caller | None:
    row = connection.execute(select(keys).where(c.digest == digest, c.revoked_at.is_(None))).first()
    return Caller(row.name, Role(row.role), _scope(row)) if row else None


def _scope(row: Row[*tuple[Any, ...]]) -> Scope:
    return Scope(row.state, row.district, row.block)


def _info(row: Row[*tuple[Any, ...]]) -> KeyInfo:
    return KeyInfo(row.id, row.name, row.role, _scope(row), row.created_at, row.revoked_at)


def _listing() -> Select[*tuple[Any, ...]]:
    return select(_public_id().label("id"), keys).order_by(c.created_at)


def written_areas(connection: Connection) -> list[tuple[str | None, str | None, str | None]]:
    """Oldest first. Revoked keys count too, so that replacing a key moves no complaint."""
    tiers = c.state, c.district, c.block
    query = select(*tiers).group_by(*tiers).order_by(func.min(c.created_at))
    return [(state, district, block) for state, district, block in connection.execute(query)]


def areas(connection: Connection) -> list[Scope]:
    return [Scope(*names) for names in written_areas(connection)]


def every(connection: Connection) -> list[KeyInfo]:
    return [_info(row) for row in connection.execute(_listing())]


def _in_use(name_or_id: str) -> ColumnElement[bool]:
    return or_(c.name == name_or_id, _public_id() == name_or_id) & c.revoked_at.is_(None)


def named(connection: Connection, name_or_id: str) -> dict[str, KeyInfo]:
    """The keys in use with this name or ID, by digest, oldest first."""
    query = _listing().where(_in_use(name_or_id))
    return {row.digest: _info(row) for row in connection.execute(query)}


def revoke(connection: Connection, name_or_id: str) -> int:
    statement = update(keys).where(_in_use(name_or_id)).values(revoked_at=now())
    return connection.execute(statement).rowcount
