"""The values that edits replaced."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, insert, select

from thali.store.dialects import now
from thali_schema.complaints import OldValue
from thali_schema.db.tables import edits
from thali_schema.values import Scalar

c = edits.c


def add(connection: Connection, key: int, old_values: Iterable[tuple[str, Scalar]]) -> None:
    rows = [{"field": field, "old_value": json.dumps(value)} for field, value in old_values]
    if rows:
        connection.execute(insert(edits).values(complaint_key=key, replaced_at=now()), rows)


def load(connection: Connection, keys: Collection[int]) -> defaultdict[int, list[OldValue]]:
    found = defaultdict(list)
    for row in connection.execute(select(edits).where(c.complaint_key.in_(keys)).order_by(c.key)):
        value = json.loads(row.old_value)
        found[row.complaint_key].append(
            OldValue(field=row.field, value=value, replaced_at=row.replaced_at)
        )
    return found
