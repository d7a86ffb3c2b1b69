"""Gives complaints their places: on arrival, by an officer's choice, and when more is known."""

import time
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Protocol

from sqlalchemy import Connection

from thali.domain.days import is_long_before
from thali.domain.errors import BadInput
from thali.domain.places import rule
from thali.domain.places.area import Area, listed
from thali.domain.places.rule import Place, Placement, Stated
from thali.pipeline import publish
from thali.store import audit, complaint_lists, complaints, feed, unread_timers
from thali.store.complaint_rows import ComplaintRow
from thali.store.directory import StoredDirectory, forget_offices
from thali.store.keys import CACHE_SECONDS, Caller
from thali.store.scope import EVERYWHERE, Scope
from thali.store.store import Store
from thali.triage import summaries, views, workflow
from thali.triage.alerts.of_cases import CaseChanges
from thali_schema.complaints import Complaint
from thali_schema.places import Candidate, PlaceChoice, Unplaced
from thali_schema.values import Scalar
from thali_schema.words import Pool

_CHUNK = 1000


class Placeable(Protocol):
    @property
    def metadata(self) -> Mapping[str, Scalar]: ...

    @property
    def home(self) -> Area: ...

    @property
    def chosen(self) -> Place | None: ...


def placements(connection: Connection, found: Collection[Placeable]) -> list[Placement]:
    cases = [(Stated.of(each.metadata), each.home, each.chosen) for each in found]
    codes = [(chosen and chosen.school_id) or stated.school_id for stated, _, chosen in cases]
    directory = StoredDirectory(connection, codes)

    @cache
    def resolve(stated: Stated, home: Area, chosen: Place | None) -> Placement:
        if chosen:
            return rule.resolve_chosen(stated, chosen, directory)
        return rule.resolve(stated, home, directory)

    return [resolve(*case) for case in cases]


def candidates(connection: Connection, row: ComplaintRow) -> list[Candidate]:
    """The schools and districts that it may be from, where that is in doubt."""
    [found] = placements(connection, [row])
    schools = [each.as_candidate() for each in found.schools]
    districts = found.districts if found.unplaced else ()
    return schools + [Candidate(state=state or None, district=name) for state, name in districts]


def choose(store: Store, caller: Caller, complaint_id: str, choice: PlaceChoice) -> Complaint:
    """The metadata stays as it was sent. The same choice again is a repeat."""
    with store.write() as connection:
        row = complaints.find(connection, complaint_id, caller.scope, locked=True)
        if (chosen := _checked(connection, choice)) != row.chosen:
            workflow.check_seen(choice.seen, row.case_version)
            row.chosen_place = chosen._asdict()
            names = ", ".join(filter(None, reversed(chosen[:3])))
            audit.record(connection, caller.name, "place", complaint_id, names)
            _move(connection, [(row, placements(connection, [row])[0])], by_officer=True)
        # Unscoped: she may just have moved it out of her own district.
        return views.whole_complaint(connection, complaint_id)


def _checked(connection: Connection, choice: PlaceChoice) -> Place:
    stated = Stated.of(choice.model_dump(exclude={"seen"}, exclude_none=True))
    found = rule.resolve(stated, EVERYWHERE, StoredDirectory(connection, [stated.school_id]))
    if found.unplaced in (Unplaced.AMBIGUOUS, Unplaced.CONFLICT):
        cause = f"this could be {listed(found.districts)}: give that one's state and district"
        raise BadInput(cause, "district")
    if found.unplaced is Unplaced.UNKNOWN_NAME or not (found.place.state or found.place.district):
        field = "district" if stated.district else "state" if stated.state else "school_id"
        raise BadInput("no such place is known; a name of your own needs a key first", field)
    # The school list supplies the rest each time, so that a later list still counts.
    return Place(*found.place[:2], stated.block and found.place.block, stated.school_id)


def place_again(store: Store, scope: Scope = EVERYWHERE) -> int:
    """After the school list or the keys have changed. Gives the number of complaints that did."""
    forget_offices()
    time.sleep(CACHE_SECONDS)  # until no API process goes by what it knew before
    after = count = 0
    while True:
        with store.read() as connection:
            keys = complaints.keys_after(connection, after, _CHUNK, scope)
            if not keys:
                return count
            keys = [*complaint_lists.fitting(connection, keys)]
            outdated = [row.key for row, _ in _outdated(connection, keys)]
        after, moves = keys[-1], []
        if outdated:
            with store.write(redoable=True) as connection:
                complaints.lock(connection, outdated)
                _move(connection, moves := _outdated(connection, outdated), by_officer=False)
        count += len(moves)


def _outdated(connection: Connection, keys: Sequence[int]) -> list[tuple[ComplaintRow, Placement]]:
    rows = [row for row in complaints.load(connection, keys) if not row.erased]
    pairs = zip(rows, placements(connection, rows), strict=True)
    return [(row, new) for row, new in pairs if (row.resolved, row.unplaced) != new[:2]]


def _move(
    connection: Connection, moves: Sequence[tuple[ComplaintRow, Placement]], *, by_officer: bool
) -> None:
    """The rows must be locked. It is the transaction's last write."""
    rows, moved = [row for row, _ in moves], []
    changes = CaseChanges(rows, by_officer=by_officer)
    if not by_officer:  # a school list may place years of complaints
        changes.quiet = {row.key for row in rows if is_long_before(row.first_reported, row.now)}
    for row, placement in moves:
        old, new = row.area, Scope(*placement.place[:3])
        if old.folded != new.folded:
            feed.note_move(connection, row, new)
            moved.append(row)
        workflow.take_place(connection, row, old, new, by_officer=by_officer)
        row.put_at(placement)
    complaints.save_derived(connection, rows)
    summaries.try_refresh(connection, [row.key for row in rows])
    changes.announce(connection)
    unscored = {row.key for row in moved if row.level is None} - changes.quiet
    unread_timers.start(connection, Pool.TEXT, unscored)  # for the rules of their new places
    publish.again(connection, moved)
