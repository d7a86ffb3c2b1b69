"""A copy in memory of what nobody has acknowledged, by place. All open pages are told from it."""

import heapq
import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, TypeAlias

from sqlalchemy import Connection

from thali.server.console.pages import complaint_path
from thali.store import feed
from thali.triage import unacknowledged
from thali.triage.unacknowledged import Waiting

Place: TypeAlias = tuple[str | None, ...]  # a key's, folded
_Name: TypeAlias = int | Waiting  # a case's key, or an incident's share
LISTED = 50
_COUNTED = 250  # as on the queue's front page


class _Entry(NamedTuple):
    noticed: float  # a case that is placed or scored late is news, however long it has waited
    waiting: Waiting


class Summary(NamedTuple):
    version: str
    document: str


def _places_around(waiting: Waiting) -> Iterator[Place]:
    return product(*({None, name} for name in waiting.area))


class Board:
    """One thread updates it, while another may read it."""

    def __init__(self) -> None:
        self._head: int | None = None
        self._cases: dict[int, Waiting] = {}
        self._shares: set[Waiting] = set()
        self._shares_checksum: object = None
        self._counts: defaultdict[Place, int] = defaultdict(int)
        self._news: defaultdict[Place, dict[_Name, _Entry]] = defaultdict(dict)
        self._changed: set[Place] = set()
        self._has_read = False

    def doubt(self) -> None:
        """After a gap in the updates, the next one reads everything."""
        self._head = self._shares_checksum = None

    def update(self, connection: Connection) -> set[Place]:
        """Gives the places for which something has changed."""
        head, noticed = feed.head(connection), time.time() if self._has_read else None
        if self._head is None or head < self._head:
            revised = list(unacknowledged.keys(connection))
        else:
            revised = list(feed.changed_keys(connection, self._head, head))
        self._put_cases(unacknowledged.cases(connection, revised), noticed)
        # Officers' actions are not in the feed.
        if unacknowledged.checksum(connection) != (len(self._cases), sum(self._cases)):
            keys = unacknowledged.keys(connection)
            self._put_cases(unacknowledged.cases(connection, keys - self._cases.keys()), noticed)
            for key in self._cases.keys() - keys:
                self._replace(key, self._cases.pop(key), None, noticed)
        if (checksum := unacknowledged.incidents_checksum(connection)) != self._shares_checksum:
            self._put_shares(unacknowledged.recent_incidents(connection), noticed)
        changed, self._changed = self._changed, set()
        self._head, self._shares_checksum, self._has_read = head, checksum, True
        return changed

    def _put_shares(self, found: set[Waiting], noticed: float | None) -> None:
        for share in found - self._shares:
            self._replace(share, None, share, noticed)
        for share in self._shares - found:
            self._replace(share, share, None, noticed)
        self._shares = found

    def _put_cases(self, found: dict[int, Waiting], noticed: float | None) -> None:
        for key, case in found.items():
            if (old := self._cases.get(key)) != case:
                self._replace(key, old, case, noticed)
                self._cases[key] = case

    def _replace(
        self, name: _Name, old: Waiting | None, new: Waiting | None, noticed: float | None
    ) -> None:
        before, after = (set(_places_around(each) if each else ()) for each in (old, new))
        self._changed |= before | after
        entry = _Entry(noticed or new.since.timestamp(), new) if new and new.is_news else None
        for place in before | after:
            if isinstance(name, int):
                self._counts[place] += (place in after) - (place in before)
            if entry and place in after:
                self._news[place][name] = entry
            else:
                self._news[place].pop(name, None)

    def summary(self, place: Place) -> Summary:
        """The latest news. What is no later than `floor` may have been left out before."""
        entries = list(self._news.get(place, {}).values())
        latest = heapq.nlargest(LISTED, entries, key=lambda entry: entry.noticed)
        listed = {_mark(each.waiting): each for each in reversed(latest)}
        count = min(self._counts.get(place, 0), _COUNTED + 1)
        # It leaves out the times, which differ between API processes.
        version = f"{zlib.crc32(json.dumps([count, sorted(listed)]).encode()):x}"
        document = {
            "version": version,
            "count": f"{_COUNTED}+" if count > _COUNTED else str(count or ""),
            "floor": latest[-1].noticed if len(entries) > LISTED else 0,
            "news": [
                {"mark": mark, "at": at, "kind": it.kind, "path": _path(it), "where": it.where}
                for mark, (at, it) in listed.items()
            ],
        }
        return Summary(version, json.dumps(document))


def _path(waiting: Waiting) -> str:
    return f"/incidents/{waiting.id}" if waiting.kind == "incident" else complaint_path(waiting.id)


def _mark(waiting: Waiting) -> str:
    """A case that comes back has a new one. An incident that only grows does not."""
    since = waiting.since if waiting.kind == "complaint" else ""
    return f"{zlib.crc32(f'{_path(waiting)} {since}'.encode()):x}"
