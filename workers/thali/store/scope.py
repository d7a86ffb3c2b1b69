"""Which complaints a key may see."""

from sqlalchemy import ColumnElement, FromClause, and_, true

from thali.domain.places.area import Area
from thali_schema.db.tables import complaints


class Scope(Area):
    __slots__ = ()

    def condition(self, table: FromClause = complaints) -> ColumnElement[bool]:
        """Null equals nothing, so a complaint with no place is hidden from narrowed keys."""
        named = (table.c[tier] == name for tier, name in self.folded.items() if name is not None)
        return and_(true(), *named)


EVERYWHERE = Scope()
