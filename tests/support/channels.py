"""Local stand-ins for Meta and Kobo, and an API that talks to them."""

import hmac
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from sqlalchemy import select, update

from tests.support.rig import open_rig
from tests.support.visitor import Visitor
from thali.channels.courier import Courier
from thali.store.dialects import now
from thali_schema.db import tables

PHONE = "919876543210"
HANG = "hang"


class StandIn(ThreadingHTTPServer):
    """`faults` has, by path, what to do before it behaves: a status, an address, or HANG."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.sent, self.asked = {}, {}, [], []
        self.token, self.hanging, self.released = "token", threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def media(self, kind, data, **more):
        self.files[name := uuid4().hex] = data
        return {"type": kind, kind: {"id": name, **more}}

    @property
    def replies(self):
        return [each["text"]["body"] for each in self.sent]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.rpartition("/")[2]
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.asked.append((self.path, self.headers.get("authorization")))
        fault = (server.faults.get(self.path) or [None]).pop(0)
        if self.headers.get("authorization", "").partition(" ")[2] != server.token:
            return self.answer(401, {"error": {"code": 190}})
        if isinstance(fault, int):
            return self.answer(fault, {})
        if fault not in (None, HANG):
            return self.answer(302, {}, Location=fault)
        if body:
            server.sent.append(json.loads(body))
        if fault:
            server.hanging.set()
            return server.released.wait(60)
        if self.path.startswith("/files/"):
            return self.answer(200, server.files[name])
        return self.answer(200, {"url": f"{server.url}/files/{name}"})

    do_POST = do_GET

    def answer(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def message(content, ago=0, phone=PHONE, **more):
    if isinstance(content, str):
        content = {"type": "text", "text": {"body": content}}
    sender = {"from": phone} if phone else {}
    at = str(int(time.time() - ago))
    return {"id": f"wamid.{phone}{uuid4().hex}", "timestamp": at, **sender, **content, **more}


def signed(*messages, secret="secret", **more):
    """The arguments of a POST, with each message in an entry of its own."""
    values = [{"messages": [each]} for each in messages] + [more]
    number = {"metadata": {"phone_number_id": "555"}}
    entries = [{"changes": [{"field": "messages", "value": number | each}]} for each in values]
    body = json.dumps({"object": "whatsapp_business_account", "entry": entries}).encode()
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {"content": body, "headers": {"X-Hub-Signature-256": f"sha256={signature}"}}


def settings_for(remote):
    return {
        "whatsapp_app_secret": "secret",
        "whatsapp_verify_token": "verify",
        "whatsapp_access_token": "token",
        "whatsapp_graph_url": f"{remote.url}/v1",
        "whatsapp_media_hosts": remote.url,
        "kobo_secret": "secret",
        "kobo_url": remote.url,
        "kobo_token": "token",
    }


class Line:
    """A test decides when the courier makes its rounds."""

    def __init__(self, rig, remote):
        self.rig, self.remote, self.web = rig, remote, Visitor(rig)
        self.courier = Courier(rig.store, rig.wake)

    def post(self, *messages, **more):
        self.web.post("/v1/channels/whatsapp", **signed(*messages, **more)).raise_for_status()

    def make_due(self, *, end_leases=False):
        changes = {"due_at": now(-1)} | ({"leased_until": None} if end_leases else {})
        with self.rig.store.write() as connection:
            for table in (tables.chats, tables.downloads):
                connection.execute(update(table).where(table.c.due_at.is_not(None)).values(changes))

    def work(self, rounds=1):
        for _ in range(rounds):
            self.make_due()
            for thread in self.courier.start_due():
                thread.join()

    def rows(self, table):
        with self.rig.store.read() as connection:
            return connection.execute(select(table).order_by(*table.primary_key)).all()

    @property
    def complaints(self):
        return [self.rig.complaint(r.id) for r in self.rows(tables.complaints) if not r.erased]


@contextmanager
def open_line(folder, database_url):
    with StandIn() as remote, open_rig(folder, database_url, **settings_for(remote)) as rig:
        yield Line(rig, remote)
