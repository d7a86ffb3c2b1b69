"""Whether a worker gets its wake-ups and can reach its stores, and so which state it reports."""

import math
import time

from thali.domain.errors import PhotoOutOfReach, Unavailable
from thali.store.workers import State

_POLL_AFTER_SECONDS = 2
_DEAF_AFTER_SECONDS = 5
_PING_SECONDS = 10
_BLOCKED_SECONDS = 8  # longer than the pause before a photo is tried again
_LOG_SECONDS = 30
NO_BROKER = "the broker cannot be reached"
NOT_CONSUMING = "work is waiting, and no wake-up arrives"


class Liveness:
    def __init__(self) -> None:
        self.monitored_at = time.monotonic()
        self._connected = False
        self._pinged_at = time.monotonic()
        self._unheard_since: float | None = None
        self._outage: tuple[Unavailable, float] | None = None
        self._logged_at = -math.inf

    def note_connected(self) -> None:
        self._connected = True

    def note_wake_up(self) -> None:
        self._unheard_since = None

    def note_queue(self, *, neglected: bool) -> None:
        """`neglected` means that jobs wait while the worker is idle. A wake-up ends polling."""
        if neglected:
            self._unheard_since = self._unheard_since or time.monotonic()
        elif not self.polling:
            self._unheard_since = None

    @property
    def polling(self) -> bool:
        return self._unheard_for() > _POLL_AFTER_SECONDS

    def wants_a_wake_up(self) -> bool:
        """True now and then even with no work, to test whether the broker is reachable."""
        if time.monotonic() - self._pinged_at > _PING_SECONDS:
            self._pinged_at = time.monotonic()
            return True
        return self.polling or not self._connected

    def note_outage(self, outage: Unavailable) -> bool:
        """Say whether it is worth a line in the log."""
        clock = time.monotonic()
        self._outage = outage, clock
        if is_news := clock - self._logged_at > _LOG_SECONDS:
            self._logged_at = clock
        return is_news

    def note_success(self) -> None:
        """Ends an outage of the database, but not one of the photo store."""
        if (last := self._outage) and not isinstance(last[0], PhotoOutOfReach):
            self._outage = None

    def state(self, *, broker_reachable: bool) -> tuple[State, str | None]:
        if (last := self._outage) and time.monotonic() - last[1] < _BLOCKED_SECONDS:
            return State.BLOCKED, str(last[0])
        if not broker_reachable:
            return State.DEAF, NO_BROKER
        if self._unheard_for() > _DEAF_AFTER_SECONDS:
            return State.DEAF, NOT_CONSUMING
        return State.READY, None

    def _unheard_for(self) -> float:
        since = self._unheard_since
        return 0 if since is None else time.monotonic() - since
