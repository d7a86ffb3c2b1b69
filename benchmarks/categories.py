"""How long the filter by category takes to find its complaints, on Postgres and on SQLite.

    python -m benchmarks.categories [--complaints N]

The tables are filled by SQL, and three cases in seven are closed. Only the queries that find
the keys are timed: a page of the list, and a page of each of the queue's open shelves.
"""

from functools import partial

import click
from sqlalchemy import Connection, text

from benchmarks import load
from benchmarks.scale import median_ms
from tests.support.rig import open_rig
from thali.settings import sqlite_url
from thali.store import complaint_lists
from thali.store.scope import EVERYWHERE, Scope
from thali.triage import officer_queue
from thali.triage.officer_queue import OPEN, Reading, Selection
from thali_schema.complaints import ComplaintFilter

# The share of all complaints that each has: none, 0.01%, 2% and 25%.
CATEGORIES = ("danger", "injury", "illness", "hygiene")
SCOPES = {"country": EVERYWHERE, "state": Scope("s7"), "district": Scope("s7", "d7")}
_FILL = (
    """INSERT INTO complaints (key, id, sender, received_at, waiting_since, text, metadata, urgent,
        state, district, progress, band, categories)
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count)
    SELECT n, 'c' || n, 'a', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP, :text, '{}', false,
        's' || (n / 100 % 36), 'd' || (n / 100 % 720),
        CASE WHEN n % 7 % 2 = 0 THEN 'new' ELSE 'closed' END,
        CASE WHEN n % 7 % 2 = 1 THEN 6 WHEN n % 100 < 3 THEN 0 WHEN n % 100 < 25 THEN 2
            WHEN n % 100 < 50 THEN 4 ELSE 5 END,
        CASE WHEN n % 10000 = 2 THEN 'injury' WHEN n % 100 < 2 THEN 'illness'
            WHEN n % 100 BETWEEN 3 AND 24 THEN 'spoiled'
            WHEN n % 100 BETWEEN 25 AND 49 THEN 'hygiene' ELSE '' END
    FROM numbers""",
    """INSERT INTO complaint_categories (complaint_key, category, band, progress, waiting_since)
    SELECT key, categories, band, progress, waiting_since FROM complaints WHERE categories <> ''""",
)


def read_list(connection: Connection, scope: Scope, wanted: ComplaintFilter) -> None:
    complaint_lists.page(connection, wanted, officer_queue.conditions(scope, wanted), None, 101)


def read_queue(connection: Connection, scope: Scope, wanted: ComplaintFilter) -> None:
    for shelf in OPEN:
        officer_queue.read(connection, Selection(scope, OPEN, wanted), Reading(shelf, 100))


def measure(connection: Connection) -> None:
    print(f"{connection.dialect.name + ', ms':<20}" + "".join(f"{name:>10}" for name in SCOPES))
    for name, read in (("list", read_list), ("queue", read_queue)):
        for category in (None, *CATEGORIES):
            wanted = ComplaintFilter(category=category)
            times = (median_ms(partial(read, connection, s, wanted), 5) for s in SCOPES.values())
            print(f"{name:<6}{category or 'no filter':<14}" + "".join(f"{t:>10.1f}" for t in times))


@click.command()
@click.option("--complaints", "count", default=1_000_000, show_default=True)
def main(count: int) -> None:
    with load.servers() as (folder, postgres, _):
        for url in (postgres.new_database(), sqlite_url(folder)):
            with open_rig(folder, url) as rig:
                with rig.store.write() as connection:
                    for statement in _FILL:
                        connection.execute(text(statement), {"count": count, "text": "dal " * 40})
                with rig.store.read() as connection:
                    if not rig.store.is_sqlite:  # thali never analyses a SQLite file
                        connection.execute(text("ANALYZE"))
                    measure(connection)


if __name__ == "__main__":
    main()
