"""Keeps IDs apart that several sheets use for different complaints."""

import hashlib
import weakref
from collections.abc import Sequence

from thali_client.files.headers import fold
from thali_client.files.rows import Record, as_text
from thali_client.files.scratch import scratch_database
from thali_client.files.table_reader import TableReader

_FACTS = ("text", "district", "school_id", "meal_date")
_DIFFER = " OR ".join(f"a.{fact} != b.{fact}" for fact in _FACTS)  # a blank differs from nothing


class TabIds:
    """Show it each row with `observe`, call `settle`, then ask for each `id_of`.

    The same complaint on two sheets, such as "All" and "Pending", keeps its one ID.
    """

    def __init__(self, tabs: Sequence[TableReader]) -> None:
        self._numbers = {tab: n for n, tab in enumerate(tabs)} if len(tabs) > 1 else {}
        self._first_ids: dict[int, str] = {}
        self._restarting: set[int] = set()
        self._seen = scratch_database(f"""
            CREATE TABLE ids (id, tab, {", ".join(_FACTS)}, PRIMARY KEY (id, tab)) WITHOUT ROWID;
        """)
        weakref.finalize(self, self._seen.close)

    def observe(self, tab: TableReader, record: Record) -> None:
        if tab in self._numbers and (given := tab.role("id", record)):
            facts = {fact: as_text(record.cell(n)) for n, fact in tab.fields.items()}
            facts["text"] = tab.role("text", record)
            facts.setdefault("district", tab.district or "")
            facts["school_id"] = facts.get("school_id", "").lstrip("0")
            row = given, self._numbers[tab], *(_digest(facts.get(fact)) for fact in _FACTS)
            self._seen.execute("INSERT OR IGNORE INTO ids VALUES (?, ?, ?, ?, ?, ?)", row)
            self._first_ids.setdefault(self._numbers[tab], given)

    def settle(self) -> None:
        """All the IDs of a sheet that counts anew get its name, so that none changes later."""
        for tab, n in self._numbers.items():
            if not (n and (first := self._first_ids.get(n))):
                continue
            is_taken = self._is_taken(first, n)
            # An earlier district may have no rows yet.
            if is_taken or (is_taken is None and tab.district and first.lstrip("0") == "1"):
                self._restarting.add(n)
                tab.notes.append(f"its IDs count anew, so they begin with '{tab.name}/'")

    def id_of(self, tab: TableReader, given: str) -> str:
        n = self._numbers.get(tab)
        if n and (n in self._restarting or self._is_taken(given, n)):
            return f"{tab.name}/{given}"
        return given

    def _is_taken(self, given: str, tab: int) -> bool | None:
        """By another complaint, on the first sheet that has the ID. None if none has."""
        query = f"""
            SELECT {_DIFFER} FROM ids a JOIN ids b USING (id)
            WHERE id = ? AND a.tab = ? AND b.tab < a.tab ORDER BY b.tab LIMIT 1"""
        found = self._seen.execute(query, (given, tab)).fetchone()
        return bool(found[0]) if found else None


def _digest(fact: str | None) -> bytes | None:
    return hashlib.sha256(fold(fact).encode()).digest()[:8] if fact else None
