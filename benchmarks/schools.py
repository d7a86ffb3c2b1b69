"""How often a school is found by its name, and how long loading and finding take.

python -m benchmarks.schools accuracy [--misses]
python -m benchmarks.schools speed [--schools 100000]
python -m benchmarks.schools intake [--schools 100000]

The list is the real one of Saran and Dahod. `school_queries.csv` is model-written: a random sample
of its public schools, as parents might write them. The "reworded" queries are made by rule from
every fifth school, and keep the list's spelling. The long list is made of the real one's syllables.
"""

import csv
import os
import random
import re
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import openpyxl
from sqlalchemy import Connection

from tests.support.commands import ROOT, thali
from tests.support.servers import Postgres
from thali.domain.places import gazetteer
from thali.domain.places.school import Match, School
from thali.domain.text import fold
from thali.pipeline.intake import Arrival, accept
from thali.settings import Settings, sqlite_url
from thali.store import school_loading, schools
from thali.store.database import Database
from thali.store.store import Store
from thali_schema.complaints import Submission

LIST = ROOT.parent / "shared" / "data" / "places" / "schools-saran-dahod.csv"
_IN_FULL = {
    r"^(NEW )?N?PS\b": "primary school",
    r"^U?MS\b": "middle school",
    r"\bKANYA\b": "girls",
    r"\bPR[IA]\. ?SHALA\b": "primary school",
}


class Query(NamedTuple):
    code: str
    name: str
    village: str | None


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _queries() -> dict[str, list[Query]]:
    queries = defaultdict(list)
    for row in _rows(Path(__file__).with_name("school_queries.csv")):
        code, name, village, own_name, own_village = row.values()
        queries["Latin"].append(Query(code, name, village))
        script = "Devanagari" if code.startswith("10") else "Gujarati"
        queries[script].append(Query(code, own_name, own_village))
    for n, row in enumerate(_rows(LIST)[::5]):
        name = row["name"]
        for short, full in _IN_FULL.items():
            name = re.sub(short, full, name)
        queries["reworded"].append(Query(row["udise_code"], name, row["village"] * (n % 2)))
    return queries


def _import(path: Path, url: str) -> str:
    started, before = time.perf_counter(), os.times()
    done = thali("schools", "import", path, env={"THALI_DATABASE_URL": url}, check=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return f"{time.perf_counter() - started:.0f} s ({cpu:.0f} s of CPU) {done.stdout.strip()}"


def _ask(connection: Connection, query: Query, true: School | None) -> Match:
    state, district = (fold(true.state), fold(true.district)) if true else (None, None)
    return schools.match(connection, query.name, query.village, state, district, None)


@click.group()
def main() -> None: ...


@main.command()
@click.option("--misses", is_flag=True, help="Print each query that was not placed rightly.")
def accuracy(misses: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _import(LIST, url := sqlite_url(Path(folder)))
        with closing(Database(url)) as database, database.write() as connection:
            listed = schools.by_id(connection, (row["udise_code"] for row in _rows(LIST)))
            for knows_district in (True, False):
                print("With", "the district" if knows_district else "no district")
                for kind, queries in _queries().items():
                    ask = partial(_outcomes, connection, listed, knows_district, misses)
                    counts = Counter(outcome for query in queries for outcome in ask(query))
                    shares = (
                        f"{outcome} {counts[outcome] / len(queries):.1%}"
                        for outcome in ("right", "wrong", "offered", "stand-in", "elsewhere")
                    )
                    print(f"  {kind} ({len(queries)}):", ", ".join(shares))


def _outcomes(
    connection: Connection, listed: dict[str, School], knows: bool, show: bool, query: Query
) -> Iterator[str]:
    """A "stand-in" is taken for her school once that is off the list, maybe from "elsewhere"."""
    true = listed[query.code]
    ask = partial(_ask, connection, query, true if knows else None)
    found = ask()
    if found.school:
        outcome = "right" if found.school == true else "wrong"
    else:
        outcome = "offered" if true in found.candidates else "missed"
    yield outcome
    school_loading.remove(connection, [true.id])
    if stand_in := ask().school:
        yield "stand-in"
        if stand_in.id[:6] != true.id[:6]:  # another block
            yield "elsewhere"
    school_loading.save(connection, [true])
    if show and (outcome != "right" or stand_in):
        shown = [true, stand_in, found.school, *found.candidates[:3]]
        print(outcome, query[1:], [each and f"{each.name}, {each.village}" for each in shown])


def _long_list(count: int) -> list[list[str]]:
    """The real schools, and others whose village joins two real halves or repeats a real one."""
    chance, real = random.Random(0), _rows(LIST)
    districts = [
        district for state in gazetteer.states() for district in gazetteer.districts_of(state)
    ]
    rows = [
        [row[key] for key in ("udise_code", "name", "village", "district", "state")] for row in real
    ]
    while len(rows) < count:
        one, other = chance.sample(real, 2)
        old, end = one["village"], other["village"]
        village = old if chance.random() < 0.1 else old[: len(old) // 2] + end[len(end) // 2 :]
        name = one["name"].replace(old, village) if old in one["name"] else f"PS {village}"
        district = districts[len(rows) // 2600]
        rows.append([f"99{len(rows):09}", name, village, district.name, district.state])
    return [["UDISE Code", "School Name", "Village", "District", "State"], *rows]


def _timed(what: str, calls: Sequence[Callable[[], object]]) -> None:
    times = []
    for call in calls:
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    cuts = statistics.quantiles(times, n=100)
    print(f"  {what}: median {cuts[49]:.2f} ms, 90% {cuts[89]:.2f}, 99% {cuts[98]:.1f}")


def _time_queries(url: str) -> None:
    queries = [query for listed in _queries().values() for query in listed]
    with closing(Database(url)) as database, database.read() as connection:
        true = schools.by_id(connection, (query.code for query in queries))
        _timed("match, no district", [partial(_ask, connection, q, None) for q in queries])
        _timed("match", [partial(_ask, connection, q, true[q.code]) for q in queries])
        found = [(_ask(connection, q, None).school, q.code) for q in queries]
        right = Counter(school.id == code for school, code in found if school)
        print(f"  no district: {right[True]} right and {right[False]} wrong of {len(queries)}")
        typed = [(true[q.code].village or "")[: 2 + n % 8] for n, q in enumerate(queries[:300])]
        search = partial(schools.search, connection, state=None, block=None, limit=10)
        _timed("search, no district", [partial(search, each, district=None) for each in typed])
        _timed("search", [partial(search, each, district="saran") for each in typed])


@main.command()
@click.option("--schools", "count", default=100_000)
def speed(count: int) -> None:
    rows = _long_list(count)
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        text, workbook = Path(folder, "list.csv"), Path(folder, "list.xlsx")
        with text.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        book.save(workbook)
        for kind in ("SQLite", "Postgres"):
            for path in (workbook, text):
                url = sqlite_url(Path(folder, path.suffix[1:]))
                if kind == "Postgres":
                    url = postgres.new_database()
                    thali("migrate", env={"THALI_DATABASE_URL": url}, check=True)
                print(kind, path.name, _import(path, url), flush=True)
            _time_queries(url)


_WAYS = {
    "by code": ("school_id",),
    "by code and names": ("school_id", "district", "state"),
    "by school, village and district": ("school_name", "village", "district"),
}


@main.command()
@click.option("--schools", "count", default=100_000)
def intake(count: int) -> None:
    """Complaints committed a second on Postgres, with the list and without it, taking turns."""
    rows, chance = _long_list(count), random.Random(0)
    names = ("school_id", "school_name", "village", "district", "state")
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        with (text := Path(folder, "list.csv")).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        urls = [postgres.new_database() for _ in range(2)]
        for url in urls:
            thali("migrate", env={"THALI_DATABASE_URL": url}, check=True)
        print(_import(text, urls[1]), flush=True)
        stores = [Store(Settings.isolated(Path(folder), database_url=url)) for url in urls]
        for way, given in _WAYS.items():
            for size in (500, 1):
                seconds: list[list[float]] = [[], []]
                for _ in range(9 if size > 1 else 300):
                    places = (
                        dict(zip(names, row, strict=True)) for row in chance.sample(rows[1:], size)
                    )
                    sent = [{name: place[name] for name in given} for place in places]
                    arrivals = [Arrival("b", Submission(text="No egg", metadata=m)) for m in sent]
                    for store, own in zip(stores, seconds, strict=True):
                        started = time.perf_counter()
                        accept(store, lambda _: None, arrivals)
                        own.append(time.perf_counter() - started)
                without, listed = (size / statistics.median(own) for own in seconds)
                rates = f"{without:,.0f} a second, and {listed:,.0f} with the list"
                print(f"{way}, {size} at a time: {rates} ({listed / without:.2f})", flush=True)
        for store in stores:
            store.close()


if __name__ == "__main__":
    main()
