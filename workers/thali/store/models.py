"""The models and their files, which one is active, and which were before it."""

from functools import lru_cache

from sqlalchemy import Connection, delete, exists, insert, select, update

from thali.domain.errors import Conflict, NotFound, SetupError
from thali.domain.evidence import FileSource
from thali.store import audit
from thali.store.dialects import now, upsert
from thali_schema.db.tables import deployment, earlier_models, model_files, models
from thali_schema.models import ModelSpec, file_digest, is_default_name

_CHUNK_BYTES = 8 * 2**20
_ACTIVE = select(models.c.spec).join(deployment, deployment.c.model == models.c.name)


def names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(models.c.name).order_by(models.c.created_at)))


def add(connection: Connection, spec: ModelSpec, files: FileSource) -> None:
    row = {"name": spec.name, "spec": spec.model_dump_json(), "created_at": now()}
    new = upsert(connection.dialect.name, models).values(row).on_conflict_do_nothing()
    if connection.scalar(new.returning(models.c.name)) is None:
        raise Conflict(f"a model named '{spec.name}' exists, and models never change")
    for digest in sorted(spec.digests):
        if not connection.scalar(select(exists().where(model_files.c.digest == digest))):
            data = files(digest)
            for chunk, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
                piece = {
                    "digest": digest,
                    "chunk": chunk,
                    "data": data[start : start + _CHUNK_BYTES],
                }
                connection.execute(insert(model_files), piece)


def read_file(connection: Connection, digest: str) -> bytes:
    chunks = select(model_files.c.data).where(model_files.c.digest == digest)
    data = b"".join(connection.scalars(chunks.order_by(model_files.c.chunk)))
    if file_digest(data) != digest:
        raise SetupError(f"the model file {digest[:12]} is missing from the database or damaged")
    return data


@lru_cache(maxsize=8)
def _parse(spec: str) -> ModelSpec:
    return ModelSpec.model_validate_json(spec)


def named(connection: Connection, name: str) -> ModelSpec:
    spec = connection.scalar(select(models.c.spec).where(models.c.name == name))
    if spec is None:
        raise NotFound(f"no model is named '{name}'; there are: {', '.join(names(connection))}")
    return _parse(spec)


def active(connection: Connection) -> ModelSpec:
    return _parse(connection.execute(_ACTIVE).scalar_one())


def activate_if_first(connection: Connection, name: str) -> None:
    first = upsert(connection.dialect.name, deployment).values(id=1, model=name)
    connection.execute(first.on_conflict_do_nothing())


def activate(connection: Connection, name: str) -> None:
    """Workers switch at their next batch; fusion workers then score the history again."""
    connection.execute(update(deployment).values(model=name, rescored_to=0))


def rescored_to(connection: Connection, *, locked: bool = False) -> int | None:
    query = select(deployment.c.rescored_to)
    key: int | None = connection.scalar(
        query.with_for_update(skip_locked=True) if locked else query
    )
    return key


def set_rescored_to(connection: Connection, key: int | None) -> None:
    connection.execute(update(deployment).values(rescored_to=key))


def promote(connection: Connection, name: str, replacing: str, actor: str, grounds: str) -> None:
    """`replacing` is the model that `name` was judged against; it must still be the active one."""
    active = _lock_active(connection)
    if active != replacing:
        raise Conflict(f"'{active}' became the active model meanwhile: try again")
    connection.execute(insert(earlier_models).values(model=active))
    activate(connection, name)
    audit.record(connection, actor, "promote", name, f"in place of {active}: {grounds}")


def replace_default(connection: Connection, name: str) -> None:
    """A new default takes an earlier one's place, unless a model of the operator's was promoted.

    It counts as a promotion, so that it can be rolled back.
    """
    active = _lock_active(connection)
    chosen = [active, *connection.scalars(select(earlier_models.c.model))]
    if active != name and all(map(is_default_name, [name, *chosen])):
        promote(connection, name, active, "thali", "it is the default model of this release")


def roll_back(connection: Connection, actor: str) -> str:
    """Undo the last promotion that still stands, and give the name that is active again."""
    active = _lock_active(connection)
    last = connection.execute(
        select(earlier_models).order_by(earlier_models.c.key.desc()).limit(1)
    ).first()
    if last is None:
        raise Conflict(f"no model was active before '{active}'")
    name: str = last.model
    connection.execute(delete(earlier_models).where(earlier_models.c.key == last.key))
    activate(connection, name)
    audit.record(connection, actor, "rollback", name, f"in place of {active}")
    return name


def earlier_model(connection: Connection) -> str | None:
    """The one that `roll_back` would make active."""
    found: str | None = connection.scalar(
        select(earlier_models.c.model).order_by(earlier_models.c.key.desc()).limit(1)
    )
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
