"""Which complaints a key may see."""

import unicodedata
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, true

from thali_schema.db.tables import complaints


def fold(name: object) -> str | None:
    """One spelling for names that differ only in case or spacing."""
    if name is None:
        return None
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


@dataclass(frozen=True, slots=True)
class Scope:
    state: str | None = None
    district: str | None = None

    @property
    def condition(self) -> ColumnElement[bool]:
        """Null equals nothing, so a complaint with no place is hidden from narrowed keys."""
        places = ((complaints.c.state, self.state), (complaints.c.district, self.district))
        return and_(true(), *(column == fold(name) for column, name in places if name is not None))


EVERYWHERE = Scope()
