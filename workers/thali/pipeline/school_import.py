"""Loads a school list in short transactions, so that intake goes on meanwhile."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

from thali.domain.places import school_listing
from thali.domain.places.school import School
from thali.domain.places.school_listing import DETAILS, Listed
from thali.store import school_loading, schools
from thali.store.database import Database, allow_pauses
from thali_schema.values import Scalar

_CHUNK = 500


@dataclass
class Summary:
    new: int = 0
    changed: int = 0
    same: int = 0
    unplaced: int = 0
    unknown: defaultdict[str, Counter[str | None]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    """Each name that the gazetteer lacks, and how many of its schools went to which district."""
    disagreements: defaultdict[tuple[str, str], list[str]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """The lines, by the place that they state and the place of their code."""


class SchoolImport:
    """`state` and `district` are for rows that have none. `refuse` gets a line and the cause."""

    def __init__(
        self,
        database: Database,
        refuse: Callable[[str, str], None],
        state: str | None = None,
        district: str | None = None,
    ) -> None:
        self._database = database
        self._refuse = refuse
        self._state, self._district = state, district
        self._summary = Summary()
        self._seen: dict[str, tuple[str, frozenset[str]]] = {}

    def load(self, rows: Iterable[tuple[str, Mapping[str, Scalar]]]) -> Summary:
        refresh_terms(self._database)
        read = ((line, school) for line, cells in rows if (school := self._read(line, cells)))
        while chunk := list(islice(read, _CHUNK)):
            self._load_chunk(chunk)
        with self._database.write() as connection:
            school_loading.analyse(connection)
        return self._summary

    def _read(self, line: str, cells: Mapping[str, Scalar]) -> School | None:
        try:
            row = school_listing.read_row(cells)
        except ValueError as error:
            self._refuse(line, str(error))
            return None
        return replace(row, state=row.state or self._state, district=row.district or self._district)

    def _load_chunk(self, chunk: list[tuple[str, School]]) -> None:
        with self._database.read() as connection:
            current = schools.by_id(connection, (row.id for _, row in chunk))
        changed = {}
        for line, row in chunk:
            before = current.get(row.id)
            listed = school_listing.updated(before, row)
            if self._accept(line, row, before, listed) and listed.school != before:
                current[row.id] = changed[row.id] = listed.school
        if changed:
            rows = school_loading.packed(list(changed.values()))
            with self._database.write() as connection:
                school_loading.save(connection, rows)

    def _accept(self, line: str, row: School, before: School | None, listed: Listed) -> bool:
        """A second row of one school may add to the first, but not contradict it."""
        given = frozenset(name for name in DETAILS if getattr(row, name))
        if row.id in self._seen:
            first_line, earlier = self._seen[row.id]
            for name in sorted(given & earlier):
                if getattr(before, name, None) != getattr(listed.school, name):
                    cause = f"{first_line} has the same code, {row.id}, with another {name}"
                    self._refuse(line, cause)
                    return False
            self._seen[row.id] = first_line, _shared(given | earlier)
        else:
            self._seen[row.id] = line, _shared(given)
            self._count(before, listed.school)
        school = listed.school
        for name in listed.unknown:
            self._summary.unknown[name][school.district] += 1
        if listed.code_says:
            stated = school.district or school.state or ""
            self._summary.disagreements[stated, listed.code_says].append(line)
        return True

    def _count(self, before: School | None, school: School) -> None:
        self._summary.new += before is None
        self._summary.same += before == school
        self._summary.changed += before not in (None, school)
        self._summary.unplaced += not school.district


@cache
def _shared(names: frozenset[str]) -> frozenset[str]:
    """One copy for a million rows."""
    return names


def refresh_terms(database: Database) -> None:
    """Indexes the list anew if another release's rules of spelling indexed it."""
    with database.read() as connection:
        if school_loading.terms_are_current(connection):
            return
    last_id = ""
    while True:
        with database.write() as connection:
            allow_pauses(connection)
            if not (listed := school_loading.after(connection, last_id, _CHUNK)):
                school_loading.stamp_terms(connection)
                return
            school_loading.save(connection, listed)
        last_id = listed[-1].id
