"""Whatever many clients do at once, the API's work and memory stay bounded."""

import asyncio
import errno
import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.support.commands import eventually
from thali.server import uploads
from thali.store import complaint_lists, feed, keys
from thali.triage import similar
from thali_schema import limits

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


@pytest.fixture
def api(site):
    with ExitStack() as clients:

        def connect(district=None):
            headers = {"Authorization": f"Bearer {site.key('admin', district)}"}
            return clients.enter_context(
                httpx.Client(base_url=site.url, headers=headers, timeout=60)
            )

        yield connect


def waiting(site):
    return sum(map(len, list(site.app.state.service.long_polls._waiters.values())))


def open_request(client, line, more=""):
    connection = socket.create_connection((client.base_url.host, client.base_url.port))
    head = f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: {client.headers['authorization']}\r\n"
    connection.sendall(f"{head}{more}\r\n".encode())
    return connection


def test_a_revision_wakes_only_the_polls_that_it_concerns_and_gone_clients_hold_nothing(
    rig, site, api, monkeypatch
):
    def read(*given, real=feed.read):
        looks.append(given[3].district)
        return real(*given)

    looks, agra, everyone = [], api("Agra"), api()
    monkeypatch.setattr(feed, "read", read)
    idle = [open_request(agra, "GET /v1/results?wait=300") for _ in range(20)]
    idle.append(open_request(everyone, "GET /v1/results?wait=300&min_severity=critical"))
    with ThreadPoolExecutor() as threads:
        own = threads.submit(api("Gaya").get, "/v1/results?wait=60")
        eventually(lambda: waiting(site) == 22)
        everyone.get("/v1/results?wait=0.5")  # by now each has had its first looks
        looks.clear()
        rig.send("c", metadata={"district": "Gaya", "days_without_meal": 1})
        rig.work()
        assert len(own.result().json()["results"]) == 1
    assert set(looks) == {"Gaya"}
    for connection in idle:
        connection.close()
    eventually(lambda: waiting(site) == 0)


def test_a_held_poll_delivers_nothing_once_its_key_is_revoked(rig, site, api):
    rig.send("c", metadata={"children_ill": 3})
    client = api()
    with ThreadPoolExecutor() as threads:
        held = [
            threads.submit(client.get, f"/v1/{path}?wait=60")
            for path in ("results", "complaints/c")
        ]
        eventually(lambda: waiting(site) == 2)
        with rig.store.write() as connection:
            keys.revoke(connection, "asha")
        rig.work()
        assert [each.result().status_code for each in held] == [401, 401]


def test_searches_that_wait_for_the_index_leave_intake_its_connections(rig, site, api):
    rig.send("c", metadata={"children_ill": 3})
    rig.work()
    client = api()
    client.get("/v1/complaints/c/similar").raise_for_status()
    with ThreadPoolExecutor(60) as threads:
        with similar._indexes[rig.store]._lock:  # as while it is loading
            searches = [threads.submit(client.get, "/v1/complaints/c/similar") for _ in range(60)]
            eventually(lambda: len(site.app.state.service._searches._waiters or ()) == 58)
            assert client.post("/v1/complaints", json={"text": "No egg"}).status_code == 202
        assert {each.result().status_code for each in searches} == {200}


@on_sqlite
def test_a_body_of_many_keys_or_values_gets_one_quick_refusal(api):
    client, unknown = api(), dict.fromkeys(map(str, range(100_000)), 1)
    for method, path in (("POST", "complaints"), ("POST", "batches"), ("PATCH", "complaints/c")):
        reply = client.request(method, f"/v1/{path}", json=unknown)
        assert (reply.status_code, len(reply.json()["errors"])) == (422, 1)
        vast = client.request(method, f"/v1/{path}", content="[" + "[]," * limits.JSON_VALUES)
        assert (vast.status_code, "commas" in vast.text) == (413, True)
    vast, as_form = "[" + "[]," * limits.JSON_VALUES, {"Content-Type": "multipart/form-data"}
    assert client.post("/v1/batches", content=vast, headers=as_form).status_code == 413
    assert client.post("/v1/complaints", files={"metadata": ("m", vast)}).status_code == 413
    fields = {str(n): "x" * 20_000 for n in range(11)}
    assert "200,000 characters" in client.post("/v1/complaints", json={"metadata": fields}).text


def test_large_complaints_make_pages_shorter_and_none_is_left_out(rig, visitor, monkeypatch):
    monkeypatch.setattr(complaint_lists, "_MOST_CHARACTERS", 50_000)
    for n in range(5):
        rig.send(str(n), metadata={"remark": "x" * 20_000, "children_ill": 2})
    rig.work()
    officer = visitor()
    pages = [officer.api("/complaints").json()]
    while pages[-1]["cursor"]:
        pages.append(officer.api("/complaints", after=pages[-1]["cursor"]).json())
    ids = [[each["id"] for each in page["complaints"]] for page in pages]
    assert ids == [["4", "3"], ["2", "1"], ["0"]]
    assert officer.queue() == {"critical": list("01234")}
    assert len(officer.get("/export.csv").text.splitlines()) == 6


@on_sqlite
def test_an_upload_that_stalls_holds_up_nobody_and_its_end_is_one_line(api, caplog):
    client = api()
    for size in (1000, limits.REQUEST_BYTES):
        with open_request(client, "POST /v1/complaints", f"Content-Length: {size}\r\n") as stalled:
            stalled.sendall(b'{"text": "')
            large = json.dumps({"text": "No egg", "photos": ["A" * 2**25]})
            assert client.post("/v1/complaints", content=large).status_code == 202
    eventually(lambda: caplog.text.count("an upload was cut off") == 2)
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


@on_sqlite
def test_an_upload_with_no_room_on_disk_is_asked_to_come_again(api, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(uploads, "_SPOOLED_BYTES", 0)
    monkeypatch.setattr(uploads.SpooledTemporaryFile, "rollover", full)
    reply = api().post("/v1/complaints", json={"photos": ["A" * 100_000]})
    assert (reply.status_code, reply.json()["detail"]) == (503, "the API has no room for an upload")


def test_large_bodies_are_parsed_in_turn_and_a_photo_passes_them():
    async def upload(name, megabytes):
        async def receive():
            return {"type": "http.request", "body": bytes(megabytes * 2**20)}

        async with room.admitted({}, receive, is_json=False) as again:
            inside.append(name)
            size = 0
            while (message := await again())["more_body"]:
                size += len(message["body"])
            assert size + len(message["body"]) == megabytes * 2**20
            await asyncio.sleep(0.01)
            together.append(list(inside))
            inside.remove(name)

    async def run():
        await asyncio.gather(upload("first", 58), upload("second", 58), upload("photo", 4))

    room, inside, together = uploads.Uploads(), [], []
    with ThreadPoolExecutor() as own_loop:
        own_loop.submit(asyncio.run, run()).result()
    assert ["first", "photo"] in together and ["second"] in together
    assert not any({"first", "second"} <= set(each) for each in together)
