"""Wakes pools from a thread of its own, so that no broker can fail or slow its caller."""

import logging
import threading
import time
from collections.abc import Iterable
from typing import Any

from kombu import Connection, Queue

from thali.logs import describe
from thali.pools.broker import TASK, Broker
from thali_schema.words import Pool

log = logging.getLogger(__name__)
_RETRY_SECONDS = 1
_GAP_SECONDS = 0.02  # between wake-ups: a trickle of complaints then shares its batches too


class Waker:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._app = broker.new_app()
        self._wanted: set[Pool] = set()
        self._closed = False
        self.reachable = True
        """Whether the last wake-up got to the broker."""
        self._change = threading.Condition()
        threading.Thread(target=self._run, name="waker", daemon=True).start()

    def __call__(self, pools: Iterable[Pool]) -> None:
        """Wake-ups that arrive while one is being sent merge."""
        with self._change:
            self._wanted.update(pools)
            if self._wanted:
                self._change.notify()

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify()

    def _run(self) -> None:
        while not self._closed:
            try:
                with self._app.connection_for_write() as connection:
                    while pools := self._next():
                        connection.ensure_connection(max_retries=0)
                        self._send(connection, pools)
                        self.reachable = True
                        time.sleep(_GAP_SECONDS)
            except Exception as error:  # the sweepers make up for any wake-up that is dropped
                if self.reachable:
                    log.warning("cannot reach the broker (%s); workers will poll", describe(error))
                self.reachable = False
                with self._change:
                    self._change.wait_for(lambda: self._closed, _RETRY_SECONDS)

    def _next(self) -> set[Pool]:
        with self._change:
            self._change.wait_for(lambda: self._wanted or self._closed)
            pools, self._wanted = self._wanted, set()
            return set() if self._closed else pools

    def _send(self, connection: Connection, pools: set[Pool]) -> None:
        for pool in pools:
            name = self._broker.queue(pool)
            # One waiting message will do, so a stopped pool's queue does not grow.
            declared: Any = Queue(name)(connection.default_channel).queue_declare()
            if not declared.message_count:
                self._app.send_task(
                    TASK, queue=name, connection=connection, retry=False, ignore_result=True
                )
