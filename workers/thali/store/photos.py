"""What is known about each photo. The files themselves are in the photo store."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, Executable, select

from thali.domain.photos import LOSS_FIELD, Loss
from thali.store.dialects import among_keys, insert_or_replace, pack, prepared
from thali_schema.db.tables import photos
from thali_schema.values import Scalar

c = photos.c


@dataclass(slots=True)
class PhotoRow:
    complaint_key: int
    digest: str
    position: int
    stored: bool
    withdrawn: bool = False
    error: str | None = None
    fields: Mapping[str, Scalar] | None = None

    @property
    def usable(self) -> bool:
        return not self.withdrawn and self.error is None

    @property
    def loss(self) -> Loss | None:
        """None unless it was read, and found to be cut short."""
        found = (self.fields or {}).get(LOSS_FIELD)
        return Loss(str(found)) if found else None


def shown(rows: Iterable[PhotoRow]) -> list[PhotoRow]:
    """The photos that count, in the order of their numbers."""
    return sorted((row for row in rows if not row.withdrawn), key=lambda row: row.position)


def readable(rows: Iterable[PhotoRow]) -> list[PhotoRow]:
    return [row for row in shown(rows) if row.usable]


def errors(rows: Iterable[PhotoRow]) -> str | None:
    return "; ".join(f"photo {n}: {r.error}" for n, r in enumerate(shown(rows)) if r.error) or None


_save = prepared(lambda dialect: insert_or_replace(dialect, photos))


def save(connection: Connection, rows: Collection[PhotoRow]) -> None:
    if rows:
        connection.execute(_save(connection), pack(rows))


@prepared
def _load(dialect: str) -> Executable:
    return select(photos).where(among_keys(dialect, c.complaint_key))


def load(connection: Connection, keys: Iterable[int]) -> defaultdict[int, list[PhotoRow]]:
    found = defaultdict(list)
    for row in connection.execute(_load(connection), {"keys": keys}):
        found[row.complaint_key].append(PhotoRow(*row))
    return found
