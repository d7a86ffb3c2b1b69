import io
import json
import os
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from PIL import Image

from thali_client import Client


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    for name in ("THALI_URL", "THALI_API_KEY"):
        monkeypatch.delitem(os.environ, name, raising=False)
    monkeypatch.setenv("THALI_HOME", str(tmp_path))


@pytest.fixture
def client(service):
    with Client(service.url, service.key) as client:
        yield client


@pytest.fixture
def name():
    """For IDs and districts that no other test uses."""
    return uuid.uuid4().hex[:12]


@pytest.fixture(scope="session")
def jpeg():
    encoded = io.BytesIO()
    Image.new("RGB", (64, 48), "orange").save(encoded, "JPEG")
    return encoded.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(path=self.path, size=len(body), json=json.loads(body or "null"))
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None:
            return
        status, document, *headers = reply
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def stub():
    """A server for faults. Set `answer`: request → (status, JSON, *headers), or None to hang up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
