"""Delivers the outbox. Each rule has a thread of its own, so a receiver delays only itself."""

import logging
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby

from sqlalchemy import Connection

from thali.lanes import Lane, LaneRunner
from thali.server.alerts import destinations, wording
from thali.server.alerts.destinations import NotDelivered
from thali.server.console.language import Language
from thali.store import alert_rules, alerts, unread_timers
from thali.store.alert_rules import Rule
from thali.store.alerts import Alert, Delivery
from thali.store.dialects import now
from thali.store.store import Store
from thali.triage.alerts import due, of_cases
from thali.triage.alerts.due import Notice

log = logging.getLogger(__name__)
_THREADS = 1000  # only rules with something to send have one
# A round is short, so that live alerts never wait long behind an import's.
_CALLS_A_ROUND, _ALERTS_A_MESSAGE = 20, 1000
_ROUND_SECONDS = 0.5
# After so many messages in so many seconds, a person gets one a minute.
_BURST, _BURST_SECONDS, _PACE = 5, 600, timedelta(minutes=1)
_QUICK_ATTEMPTS, ATTEMPTS = 320, 460  # which last over a day, and then a week
_WEEK = timedelta(days=7)


class Dispatcher(LaneRunner):
    work = "alerts"
    pause_seconds = 0.1
    chore_seconds = 1.0

    def __init__(self, store: Store, own_url: str = "") -> None:
        super().__init__(store, [Lane(alert_rules.BACKLOG, self._deliver, _THREADS)])
        self._console = store.settings.console_url(own_url)

    def chore(self) -> None:
        with self._store.read() as connection:
            keys, stranded = unread_timers.due(connection), alerts.stranded(connection)
        for alert in stranded:
            with self._store.write(redoable=True) as connection:
                alerts.follow_clock(connection, alert)
        if keys:
            with self._store.write() as connection:
                of_cases.raise_unread(connection, keys)

    def _deliver(self, key: int) -> None:
        with self._store.write(redoable=True) as connection:
            if (rule := alert_rules.find(connection, key)) is None:
                return
            most = _CALLS_A_ROUND if rule.is_webhook else _ALERTS_A_MESSAGE
            notices, moment = due.take(connection, rule, most)
            if not rule.is_webhook:
                notices = _paced(connection, notices, moment)
        deadline = time.monotonic() + _ROUND_SECONDS
        for some in [[each] for each in notices] if rule.is_webhook else filter(None, [notices]):
            if not self._send(rule, some, moment) or time.monotonic() > deadline:
                break
        with self._store.write(redoable=True) as connection:
            alert_rules.release(connection, key)

    def _send(self, rule: Rule, notices: Sequence[Notice], moment: datetime) -> bool:
        first, fault = notices[0], None
        try:
            if rule.secret:
                body = wording.as_json(first, self._console)
                destinations.post(rule.url, rule.secret, first.alert.id, body)
            else:
                t = Language(rule.language)
                destinations.tell(rule.url, *wording.as_message(notices, t, self._console, moment))
        except NotDelivered as failure:
            fault = str(failure)
            log.warning("an alert waits: %s", fault, extra={"facts": {"rule": rule.name}})
        # One at a time, since an officer's action may be locking them in another order.
        for notice in notices:
            with self._store.write(redoable=True) as connection:
                _note(connection, notice.alert, moment, fault)
        if not fault:
            with self._store.write(redoable=True) as connection:
                alerts.retry_now(connection, rule.key)
        return not fault


def _paced(connection: Connection, notices: Sequence[Notice], moment: datetime) -> list[Notice]:
    """Those of the first priority that may be sent now, gravest first.

    Imports use up none of the messages for live alerts, nor lesser cases those for grave ones.
    """
    in_order = sorted(notices, key=lambda each: (each.alert.priority, -each.alert.gravity))
    for _, alike in groupby(in_order, key=lambda each: each.alert.priority):
        own = list(alike)
        sent = alerts.last_messages(connection, own[0].alert, _BURST_SECONDS, _BURST)
        if len(sent) < _BURST or sent[0] + _PACE <= moment:
            return own
        alerts.change(connection, [each.alert.key for each in own], due_at=sent[0] + _PACE)
    return []


def _note(connection: Connection, alert: Alert, moment: datetime, fault: str | None) -> None:
    tried = {"attempts": alert.attempts + 1, "tried_at": moment, "fault": fault}
    # Others' successes bring retries forward, and the API may have been down: so both count.
    is_hopeless = alert.attempts >= ATTEMPTS and moment - alert.raised_at > _WEEK
    if fault is None or is_hopeless:
        outcome = Delivery.FAILED if fault else Delivery.SENT
        alerts.change(connection, [alert.key], due_at=None, outcome=outcome, **tried)
    else:
        alerts.change(connection, [alert.key], due_at=now(back_off(alert.attempts)), **tried)


def back_off(failures: int) -> float:
    """Seconds until the next attempt: doubling up to five minutes, and at last an hour."""
    return min(2.0**failures, 300) if failures < _QUICK_ATTEMPTS else 3600
