"""Changing the active model and changing it back, each in one transaction."""

from sqlalchemy import Connection, delete, insert, select, update

from thali.domain.errors import Conflict
from thali.store import audit, models
from thali_schema.db.tables import deployment, earlier_models

c = earlier_models.c


def promote(connection: Connection, name: str, replacing: str, actor: str, grounds: str) -> None:
    """`replacing` is the model that `name` was judged against; it must still be the active one."""
    active = _lock_active(connection)
    if active != replacing:
        raise Conflict(f"'{active}' became the active model meanwhile: try again")
    connection.execute(insert(earlier_models).values(model=active))
    models.activate(connection, name)
    audit.record(connection, actor, "promote", name, f"in place of {active}: {grounds}")


def roll_back(connection: Connection, actor: str) -> str:
    """Undo the last promotion that still stands, and give the name that is active again."""
    active = _lock_active(connection)
    last = connection.execute(select(earlier_models).order_by(c.key.desc()).limit(1)).first()
    if last is None:
        raise Conflict(f"no model was active before '{active}'")
    name: str = last.model
    connection.execute(delete(earlier_models).where(c.key == last.key))
    models.activate(connection, name)
    audit.record(connection, actor, "rollback", name, f"in place of {active}")
    return name


def earlier_model(connection: Connection) -> str | None:
    """The one that `roll_back` would make active."""
    found: str | None = connection.scalar(select(c.model).order_by(c.key.desc()).limit(1))
    return found


def next_model(connection: Connection) -> str | None:
    found: str | None = connection.scalar(select(deployment.c.next_model))
    return found


def set_next_model(connection: Connection, name: str) -> None:
    connection.execute(update(deployment).values(next_model=name))


def clear_next_model(connection: Connection, name: str) -> None:
    own = update(deployment).where(deployment.c.next_model == name)
    connection.execute(own.values(next_model=None))


def _lock_active(connection: Connection) -> str:
    name: str = connection.execute(select(deployment.c.model).with_for_update()).scalar_one()
    return name
