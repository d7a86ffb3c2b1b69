import threading
from uuid import uuid4

import pytest
import uvicorn

from tests.support.site import Site
from thali.server.app import listen
from thali.store import keys


@pytest.fixture
def api(service):
    with service.http() as client:
        yield client


@pytest.fixture
def new_id():
    return uuid4().hex


@pytest.fixture
def site(rig, monkeypatch):
    monkeypatch.setattr(keys, "CACHE_SECONDS", 0)
    site = Site(rig)
    listener, site.url = listen("127.0.0.1", 0)
    server = uvicorn.Server(uvicorn.Config(site, lifespan="off", log_config=None))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield site
    site.may_reply.set()
    server.should_exit = True
    thread.join()
