"""Which complaints a key may see."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, FromClause, and_, true

from thali.domain.text import fold
from thali_schema.db.tables import complaints


@dataclass(frozen=True, slots=True)
class Scope:
    state: str | None = None
    district: str | None = None

    def condition(self, table: FromClause = complaints) -> ColumnElement[bool]:
        """Null equals nothing, so a complaint with no place is hidden from narrowed keys."""
        places = ((table.c.state, self.state), (table.c.district, self.district))
        return and_(true(), *(column == fold(name) for column, name in places if name is not None))

    def holds(self, state: str | None, district: str | None) -> bool:
        """The same test, for a place that is folded already."""
        places = ((state, self.state), (district, self.district))
        return all(place == fold(name) for place, name in places if name is not None)


EVERYWHERE = Scope()
