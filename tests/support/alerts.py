"""Receivers of alerts, and a rig's dispatcher, which delivers only when a test says so."""

import email
import email.policy
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import perf_counter
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from sqlalchemy import select, update

from tests.support.commands import free_port
from tests.support.rig import OFFICER
from thali.server.alerts import rules
from thali.server.alerts.dispatcher import Dispatcher
from thali.store.scope import Scope
from thali_schema.db import tables
from thali_schema.words import Severity

CONSOLE = "https://thali.example"


class Receiver:
    """A webhook on this machine. `status` is its answer; while `awake` is clear, it hangs."""

    def __init__(self):
        self.calls, self.status, self.awake = [], 204, threading.Event()
        self.awake.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                call = SimpleNamespace(path=self.path, headers=dict(self.headers), body=body)
                call.at, call.status = perf_counter(), receiver.status
                receiver.calls.append(call)
                receiver.awake.wait(60)
                self.send_response(call.status)
                self.send_header("location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a sender may have given up, or been killed
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.awake.set()
        self._server.shutdown()
        self._server.server_close()

    def events(self, path=None):
        """The bodies that it has accepted."""
        taken = (each for each in self.calls if each.status < 300 and path in (None, each.path))
        return [json.loads(each.body) for each in taken]


class Mailbox:
    """A real SMTP server on this machine."""

    def __init__(self):
        self.mails = []
        self._server = Controller(self, hostname="127.0.0.1", port=free_port())
        self.url = (
            f"mailto://127.0.0.1:{self._server.port}?from=thali@example.org&to=dm@example.org"
        )

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        text = mail.get_body(("plain",)).get_content()
        html = (part := mail.get_body(("html",))) and part.get_content()
        self.mails.append(SimpleNamespace(subject=str(mail["subject"]), text=text, html=html or ""))
        return "250 OK"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()


class Alerting:
    """Each rule's webhook is the path of its name at one receiver."""

    def __init__(self, rig, receiver):
        self.rig, self.receiver = rig, receiver
        self.dispatcher, self._heard = Dispatcher(rig.store, CONSOLE), 0

    def add(self, name, *place, url=None, least="critical", after=0, language="en"):
        url = url or f"{self.receiver.url}/{name}"
        wanted = rules.Wanted(name, url, Severity(least), Scope(*place), after, language)
        return rules.add(self.rig.store, OFFICER, wanted)[0]

    def deliver(self):
        while threads := self.dispatcher.start_due():
            for thread in threads:
                thread.join()

    def news(self):
        """Delivers, and gives what is new since the last call, as "RULE TYPE [ID] LEVEL"."""
        self.deliver()
        calls, self._heard = self.receiver.calls[self._heard :], len(self.receiver.calls)
        return sorted(_in_short(each) for each in calls if each.status < 300)

    def wait(self, seconds):
        """As if that much time had passed, for alerts and timers."""
        moments = {
            tables.alerts: ("raised_at", "due_at", "ended_at", "tried_at"),
            tables.unread_timers: ("due_at",),
        }
        with self.rig.store.write() as connection:
            for table, names in moments.items():
                for row in connection.execute(select(table)).mappings().all():
                    own = [column == row[column.name] for column in table.primary_key]
                    earlier = {n: row[n] and row[n] - timedelta(seconds=seconds) for n in names}
                    connection.execute(update(table).where(*own).values(earlier))


def _in_short(call):
    event = json.loads(call.body)
    said = call.path[1:], event["type"], event["data"].get("complaint_id"), event["data"]["level"]
    return " ".join(filter(None, said))
