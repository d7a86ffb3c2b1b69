"""Faults that one row, file or sender causes by itself, with no saboteur in any process."""

import base64
import json
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psutil
import psycopg2

from tests.drill.traffic import ILL
from tests.support.commands import eventually
from tests.support.hard_photos import slow_jpeg
from thali.domain.photos import TOO_SLOW

_MOST_API_BYTES = 2**30


@contextmanager
def _harmless(scene):
    """Gives a client. None of the installation's processes may end."""
    before = dict(scene.site.running)
    scene.strike()
    with scene.site.http() as api:
        yield api
    assert scene.site.running == before, "a process was started again"


def _is_scored_critical(api, **complaint):
    reply = api.post("/v1/complaints?wait=100", json={"text": ILL, **complaint}, timeout=120)
    assert reply.raise_for_status().json()["result"]["severity"] == "critical"


def _sql(scene, statement):
    url = scene.site.env["THALI_DATABASE_URL"]
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.rowcount


def send_stuck_photo(scene):
    traffic = scene.traffic
    with _harmless(scene):
        traffic.bad_photos.add(stuck := traffic.send(slow_jpeg()))
        eventually(lambda: stuck in traffic.completed_at, 120, "the stuck photo's result")
        assert TOO_SLOW in traffic.revisions[stuck][-1]["modalities"]["image"]["error"]


def send_longest_names(scene):
    dice, names = random.Random(0), ("state", "district", "school_id", "kitchen_id")
    place = {n: "".join(chr(dice.randint(0x4E00, 0x9FFF)) for _ in range(256)) for n in names}
    with _harmless(scene) as api:
        _is_scored_critical(api, metadata=place)


def send_refused_row(scene):
    _sql(scene, "ALTER TABLE summaries ADD CHECK (district <> 'refused') NOT VALID")
    with _harmless(scene) as api:
        _is_scored_critical(api, metadata={"district": "refused"})
        assert api.get("/v1/status").json()["pools"]["fusion"]["failed"] == 1


def send_again_after_a_refusal(scene):
    junk = [base64.b64encode(b"junk %d" % n).decode() for n in range(10)]
    first = {"id": "again", "text": ILL, "photos": junk, "photo_errors": ["not found"]}
    with _harmless(scene) as api:
        assert api.post("/v1/complaints", json=first).status_code == 413
        _is_scored_critical(api, id="again")


def send_messages_twice(scene):
    said = [{"id": n, "text": text} for n, text in enumerate(("namaste sir", ILL, "dhanyavad"))]

    def send(message):
        api.post("/v1/complaints", json={"id": "talk", "messages": [message]}).raise_for_status()

    with _harmless(scene) as api, ThreadPoolExecutor(6) as threads:
        list(threads.map(send, said * 2))
        complaint = api.get("/v1/complaints/talk?wait=100").json()
        assert (len(complaint["messages"]), complaint["result"]["severity"]) == (3, "critical")


def step_the_clock_back(scene):
    """The jobs are made to look as they would after the step, which itself needs root."""
    scene.site.drop("metadata")
    for _ in range(3):
        scene.traffic.send()
    later = "queued_at = queued_at + interval '1 day', due_at = due_at + interval '1 day'"
    free = "SELECT complaint_key, pool FROM jobs WHERE state = 'pending' FOR UPDATE SKIP LOCKED"
    assert _sql(scene, f"UPDATE jobs SET {later} WHERE (complaint_key, pool) IN ({free})") >= 3
    scene.site.keep("metadata", "worker", "metadata")
    scene.strike()


def flood(scene):
    """The critical must be scored while most of the flood still waits."""
    copies = [{"text": f"Nobody fell ill on day {n}"} for n in range(1000)]
    long = [{"text": "The rice was cold that day. " * 700}] * 4
    with _harmless(scene) as api:
        for complaints in (copies, long):
            api.post("/v1/batches", json={"complaints": complaints}).raise_for_status()
        _is_scored_critical(api)
        assert api.get("/v1/status").json()["pools"]["text"]["backlog"] > 100


def crowd_the_api(scene):
    """Sixteen of the largest uploads at once, beside uploads that are cut off."""

    def upload(n):
        photo = base64.b64encode(bytes([n]) * 22 * 10**6).decode()
        body = json.dumps({"text": "🙏", "photos": [photo, photo]}, ensure_ascii=False)
        return api.post("/v1/complaints", content=body, timeout=120).status_code

    with _harmless(scene) as api, ExitStack() as sockets, ThreadPoolExecutor(16) as threads:
        head = f"HTTP/1.1\r\nHost: x\r\nAuthorization: {api.headers['authorization']}\r\n"
        cut_off = f"POST /v1/complaints {head}Content-Length: 60000000\r\n\r\n{{"
        for _ in range(50):
            address = (api.base_url.host, api.base_url.port)
            sockets.enter_context(socket.create_connection(address)).sendall(cut_off.encode())
        uploads = [threads.submit(upload, n) for n in range(16)]
        server, peak = psutil.Process(scene.site.running["api"].pid), 0
        while not all(each.done() for each in uploads):
            peak = max(peak, server.memory_info().rss)
            time.sleep(0.01)
        assert {each.result() for each in uploads} == {202}
        assert peak < _MOST_API_BYTES, f"the API took {peak / 2**20:.0f} MB"
