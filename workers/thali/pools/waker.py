"""Wakes pools from a thread of its own, so that no broker can fail or slow its caller."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from kombu import Connection, Producer

from thali.logs import describe
from thali.pools.broker import TASK, Broker
from thali_schema.words import Pool

log = logging.getLogger(__name__)
_RETRY_SECONDS = 1
# The pause after a wake-up grows with the number of calls that it merged. So a stream of
# complaints fills larger batches, while a lone complaint does not wait.
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.01, 0.05


class Waker:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._app = broker.new_app()
        self._message = self._app.amqp.as_task_v2(uuid4().hex, TASK, ignore_result=True)
        self._wanted: Counter[Pool] = Counter()
        self._quiet_until = dict.fromkeys(Pool, 0.0)
        self._closed = False
        self.reachable = True
        """Whether the last wake-up got to the broker."""
        self._change = threading.Condition()
        threading.Thread(target=self._run, name="waker", daemon=True).start()

    def __call__(self, pools: Iterable[Pool]) -> None:
        """Wake-ups that arrive while one is being sent merge."""
        with self._change:
            before = len(self._wanted)
            self._wanted.update(pools)
            if len(self._wanted) > before:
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
                        for pool in pools:
                            self._send(connection, pool)
                        self.reachable = True
            except Exception as error:  # workers look for jobs by themselves too
                if self.reachable:
                    log.warning("cannot reach the broker (%s); workers will poll", describe(error))
                self.reachable = False
                with self._change:
                    self._change.wait_for(lambda: self._closed, _RETRY_SECONDS)

    def _next(self) -> set[Pool]:
        """Waits for the wanted pools that were not woken a moment ago. Empty once closed."""
        with self._change:
            while not self._closed:
                clock = time.monotonic()
                waits = {pool: self._quiet_until[pool] - clock for pool in self._wanted}
                if pools := {pool for pool, wait in waits.items() if wait <= 0}:
                    for pool in pools:
                        pause = min(_PAUSE_SECONDS * self._wanted.pop(pool), _LONGEST_PAUSE_SECONDS)
                        self._quiet_until[pool] = clock + pause
                    return pools
                self._change.wait(min(waits.values(), default=None))
            return set()

    def _send(self, connection: Connection, pool: Pool) -> None:
        name = self._broker.queue(pool)
        channel: Any = connection.default_channel
        # One waiting message is enough. This keeps a stopped pool's queue from growing.
        if not channel.queue_declare(name).message_count:
            # `send_task` would spend a millisecond on building the same message each time.
            message = self._message
            Producer(channel).publish(
                message.body, routing_key=name, headers=message.headers, serializer="json"
            )
