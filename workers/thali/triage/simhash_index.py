"""Every complaint's SimHash codes in memory, about 110 bytes each, kept current from the feed."""

import itertools
import threading
import time
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from sqlalchemy import Connection

from thali.domain.simhash import BITS
from thali.store import complaints, feed, jobs, models, vectors
from thali.store.jobs import Priority
from thali.store.scope import Scope
from thali_schema.words import Modality

_WORDS = BITS // 64
_REBUILD_SECONDS = 60
_CHUNK = 5000


class SimhashIndex:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reset(())

    def candidates(
        self,
        connection: Connection,
        fingerprints: Collection[str],
        wanted: Mapping[Modality, tuple[bytes, float]],
        scope: Scope,
        count: int,
    ) -> list[int]:
        """Keys of the complaints that seem nearest to these codes, with their weights."""
        cosines = np.cos(np.linspace(0, np.pi, BITS + 1, dtype=np.float32))
        with self._lock:
            self._catch_up(connection, tuple(fingerprints))
            slots = self._slots_in(scope)
            keys = self._keys[slots]
            nearness = np.zeros(len(keys), np.float32)
            for modality, (code, weight) in wanted.items():
                differing = np.zeros(len(keys), np.uint16)
                for stored, word in zip(
                    self._words[modality], np.frombuffer(code, np.uint64), strict=True
                ):
                    differing += np.bitwise_count(stored[slots] ^ word)
                nearness += (weight * cosines).take(differing) * self._has[modality][slots]
            best = np.argpartition(-nearness, count)[:count] if len(keys) > count else slice(None)
            return [int(key) for key in keys[best][nearness[best] > 0]]

    def _reset(self, fingerprints: tuple[str, ...]) -> None:
        self._fingerprints = fingerprints
        self._seen: int | None = None
        self._rebuild_at = float("inf")
        self._size = 0
        self._place_numbers: dict[tuple[str | None, str | None, str | None], int] = {}
        self._keys = np.zeros(0, np.int64)
        self._places = np.zeros(0, np.int32)
        self._has = {modality: np.zeros(0, bool) for modality in Modality}
        self._words = {modality: np.zeros((_WORDS, 0), np.uint64) for modality in Modality}

    def _slots_in(self, scope: Scope) -> slice | np.typing.NDArray[np.intp]:
        if scope == Scope():
            return slice(self._size)
        state, district, block = scope.folded.values()
        inside = [
            district in (None, d) and state in (None, s) and block in (None, b)
            for s, d, b in self._place_numbers
        ]
        return np.flatnonzero(np.array(inside, bool)[self._places[: self._size]])

    def _catch_up(self, connection: Connection, fingerprints: tuple[str, ...]) -> None:
        head = feed.head(connection)
        restored = head < (self._seen or 0)
        if fingerprints != self._fingerprints or restored or time.monotonic() > self._rebuild_at:
            self._reset(fingerprints)
        if self._seen is None:
            # History that is being embedded again gets vectors that the feed does not announce.
            rescoring = models.rescored_to(connection) is not None
            if rescoring or jobs.count_pending(connection, Priority.RESCORE):
                self._rebuild_at = time.monotonic() + _REBUILD_SECONDS
            last = 0
            while keys := complaints.keys_after(connection, last, _CHUNK):
                self._load(connection, keys)
                last = keys[-1]
        else:
            for start in range(self._seen, head, _CHUNK):
                end = min(start + _CHUNK, head)
                self._load(connection, feed.changed_keys(connection, start, end))
        self._seen = head

    def _load(self, connection: Connection, keys: Sequence[int]) -> None:
        rows = vectors.simhashes(connection, keys, self._fingerprints)
        known = self._keys[: self._size]
        slots = np.flatnonzero(np.isin(known, keys))
        slot_of = dict(zip(known[slots].tolist(), slots.tolist(), strict=True))
        for has in self._has.values():
            has[slots] = False
        self._make_room(len(keys))
        if not rows:
            return
        found, *_, modalities, codes = zip(*rows, strict=True)
        numbers = self._place_numbers
        places = [numbers.setdefault(row[1:4], len(numbers)) for row in rows]
        new = [key for key in dict.fromkeys(found) if key not in slot_of]
        slot_of.update(zip(new, itertools.count(self._size), strict=False))
        self._size += len(new)
        slots = np.array([slot_of[key] for key in found])
        self._keys[slots], self._places[slots] = found, places
        words = np.frombuffer(b"".join(codes), np.uint64).reshape(-1, _WORDS)
        for modality in Modality:
            own = np.array([each == modality for each in modalities])
            self._has[modality][slots[own]] = True
            self._words[modality][:, slots[own]] = words[own].T

    def _make_room(self, more: int) -> None:
        if self._size + more > len(self._keys):
            extra = (0, more + self._size // 4)
            self._keys, self._places = np.pad(self._keys, extra), np.pad(self._places, extra)
            for modality in Modality:
                self._has[modality] = np.pad(self._has[modality], extra)
                self._words[modality] = np.pad(self._words[modality], ((0, 0), extra))
