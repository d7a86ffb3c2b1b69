"""Celery's configuration. A message is only a wake-up: it carries nothing, and may be lost."""

import ssl
import threading
from dataclasses import dataclass
from queue import Empty
from typing import Any
from uuid import uuid4

from celery import Celery
from kombu.transport import memory

from thali.settings import IN_PROCESS_BROKER, Settings
from thali_schema.words import Pool

TASK = "thali.work"
_ARRIVAL = threading.Condition()
_SOCKET_SECONDS = 3  # without a time-out, publishing to a frozen Redis hangs


@dataclass(frozen=True, repr=False)
class Broker:
    url: str
    prefix: str

    @classmethod
    def of(cls, settings: Settings) -> "Broker":
        # The in-process transport is one per process, whatever the number of installations.
        shared = settings.broker_url != IN_PROCESS_BROKER
        return cls(settings.broker_url, "thali" if shared else f"thali-{uuid4().hex}")

    def queue(self, pool: Pool) -> str:
        return f"{self.prefix}.{pool}"

    def new_app(self) -> Celery:
        """Each thread that talks to the broker needs an app of its own."""
        app = Celery("thali", set_as_current=False, fixups=[])
        transport: dict[str, object] = {
            "socket_timeout": _SOCKET_SECONDS,
            "socket_connect_timeout": _SOCKET_SECONDS,
            "socket_keepalive": True,
            "ack_emulation": False,  # else Redis keeps a copy of each message until it is taken
            "priority_steps": [0],  # jobs are ordered in the database
        }
        if self.url == IN_PROCESS_BROKER:
            app.conf.broker_transport = f"{__name__}:Transport"
            transport = {"polling_interval": 0.01}
        app.conf.update(
            # These two outrank CELERY_BROKER_URL, which may be another program's.
            broker_read_url=self.url,
            broker_write_url=self.url,
            broker_transport_options=transport,
            broker_connection_timeout=_SOCKET_SECONDS,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            accept_content=["json"],
            task_ignore_result=True,
            task_acks_late=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
        )
        if self.url.startswith("rediss://") and "ssl_cert_reqs" not in self.url:
            app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
        return app


class Channel(memory.Channel):
    """For embedded mode: kombu's in-memory transport, but its consumers sleep and do not poll."""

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
