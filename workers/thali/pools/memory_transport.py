"""Celery's in-memory transport, but its consumers sleep until a message comes, and do not poll."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_ARRIVAL = threading.Condition()


class Channel(memory.Channel):
    def _put(self, queue: str, message: object, **options: Any) -> None:
        with _ARRIVAL:
            super()._put(queue, message, **options)
            _ARRIVAL.notify_all()

    def _get_many(self, queues: list[str], timeout: float | None = None) -> None:
        """kombu calls this in place of polling each queue."""
        with _ARRIVAL:
            waiting = _ARRIVAL.wait_for(lambda: next(filter(self._size, queues), None), timeout)
            if waiting is None:
                raise Empty
            message = self._get(waiting)
        self.connection._deliver(message, waiting)


class Transport(memory.Transport):
    Channel = Channel
