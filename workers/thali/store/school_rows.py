"""What the queries of the school list share."""

from dataclasses import fields

from sqlalchemy import ColumnElement, FromClause, bindparam, literal_column

from thali.domain.places.school import School
from thali_schema.db.tables import schools

COLUMNS = [schools.c[field.name] for field in fields(School)]


def area(state: str | None, district: str | None, block: str | None = None) -> dict[str, str]:
    """The parameters of `within`: only what is known."""
    given = {"state_key": state, "district_key": district, "block_key": block}
    return {column: name for column, name in given.items() if name}


def within(table: FromClause, known: tuple[str, ...]) -> list[ColumnElement[bool]]:
    """A school whose state, district or block the list does not give may be in any."""
    return [table.c[column].in_([bindparam(column), literal_column("''")]) for column in known]
