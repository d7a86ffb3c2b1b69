"""What open pages are told of the criticals that nobody has acknowledged."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from sqlalchemy import Engine, event

from tests.support.forms import hidden_in
from thali.domain.errors import Unavailable
from thali.server.console import alarm_board, session
from thali.server.console.alarm_board import Board
from thali.store.scope import Scope
from thali.triage import unacknowledged

ILL = "Twenty children are vomiting after lunch"
on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


@pytest.fixture
def send(rig):
    def file(name, text=ILL, district="Gaya", school_id=None, **more):
        rig.send(name, text=text, metadata={"district": district, "school_id": school_id}, **more)
        rig.work()

    return file


@pytest.fixture
def told(rig):
    board = Board()

    def tell(*place):
        with rig.store.read() as connection:
            board.update(connection)
        return json.loads(board.summary(tuple(Scope(*place).folded.values())).document)

    tell()
    return tell


def paths(summary):
    return [each["path"] for each in summary["news"]]


def test_it_follows_a_case_that_rises_is_handled_comes_back_and_moves(rig, send, told):
    send("a", "The lunch was very tasty")
    assert told("Bihar", "Gaya")["count"] == ""
    rig.label("a", "critical")
    risen = told("Bihar", "Gaya")
    assert (risen["count"], paths(risen)) == ("1", ["/complaints/a"])
    assert told() == told("Bihar") == risen
    assert paths(told("Bihar", "Saran")) == paths(told("Bihar", "Gaya", "Atri")) == []

    rig.act("a", "acknowledge")
    assert (told()["count"], paths(told())) == ("", [])
    rig.act("a", "reopen")
    assert told()["news"][0]["mark"] != risen["news"][0]["mark"]
    rig.place("a", state="Bihar", district="Saran")
    assert (told("Bihar", "Gaya")["count"], paths(told("Bihar", "Gaya"))) == ("", [])
    assert (told("Bihar")["count"], paths(told("Bihar", "Saran"))) == ("1", ["/complaints/a"])


def test_an_archive_and_a_handled_case_with_an_unread_message_count_but_are_no_news(
    rig, send, told
):
    long_ago = datetime.now(UTC) - timedelta(days=40)
    send("old", school_id="1", reported_at=long_ago)
    send("older", "Ten pupils fainted and are in hospital", school_id="1", reported_at=long_ago)
    send("a")
    rig.act("a", "acknowledge")
    rig.send("a", messages=[{"text": "thank you sir"}])
    assert (told()["count"], paths(told())) == ("3", [])


def test_an_incident_is_news_only_in_its_own_place_and_while_it_is_new(send, told, visitor):
    send("a", school_id="1")
    send("b", "Ten pupils fainted and are in hospital", school_id="1")
    kinds = sorted(each["kind"] for each in told("Bihar", "Gaya")["news"])
    assert kinds == ["complaint", "complaint", "incident"]
    assert paths(told("Bihar", "Saran")) == []
    [incident] = (path for path in paths(told()) if path.startswith("/incidents/"))
    officer = visitor()
    officer.submit(incident, "acknowledge")
    assert paths(told()) == []
    officer.submit(incident, "reopen")
    assert incident in paths(told())


def test_behind_a_long_backlog_a_case_placed_late_is_above_the_floor_and_the_backlog_is_not(
    rig, send, told, monkeypatch
):
    monkeypatch.setattr(alarm_board, "LISTED", 2)
    send("stray", district="Saran")
    for name in "abc":
        send(name)
        floor = told("Bihar", "Gaya")["floor"]
    rig.place("stray", state="Bihar", district="Gaya")
    rig.act("b", "acknowledge")
    rig.act("c", "acknowledge")
    is_above = {each["path"]: each["at"] > floor for each in told("Bihar", "Gaya")["news"]}
    assert is_above == {"/complaints/stray": True, "/complaints/a": False}


@pytest.fixture
def tab(site):
    with httpx.Client(base_url=site.url, timeout=40) as client:
        client.post("/sign-in", data=hidden_in(client.get("/sign-in")) | {"key": site.key()})
        yield client


def hold(pool, site, tab, count=1):
    seen = {"seen": tab.get("/alarm").json()["version"]}
    held = [pool.submit(tab.get, "/alarm", params=seen) for _ in range(count)]
    waiters = site.app.state.alarm._waiters
    while sum(map(len, list(waiters.values()))) < count:
        time.sleep(0.02)
    return held


@on_sqlite
def test_waiting_pages_share_the_queries_and_all_hear(site, tab, send):
    queries = []

    def note(*call):
        queries.append(call[2])

    with ThreadPoolExecutor(30) as pool:
        held = hold(pool, site, tab, 30)
        event.listen(Engine, "before_cursor_execute", note)
        time.sleep(1)
        event.remove(Engine, "before_cursor_execute", note)
        assert len(queries) < len(held) and not any(each.done() for each in held)
        send("a")
        assert {paths(each.result().json())[0] for each in held} == {"/complaints/a"}


@on_sqlite
def test_a_session_that_ends_while_it_waits_hears_nothing(site, tab, send):

    with ThreadPoolExecutor() as pool:
        [held] = hold(pool, site, tab)
        site.expire_sessions()
        send("a")
        assert held.result().status_code == 303 and not held.result().text


@on_sqlite
def test_a_page_that_leaves_as_it_asks_is_not_logged_as_a_lost_upload(tab, caplog):
    cookie = f"{session.SESSION_COOKIE}={tab.cookies[session.SESSION_COOKIE]}"
    with socket.create_connection((tab.base_url.host, tab.base_url.port)) as page:
        page.sendall(f"GET /alarm HTTP/1.1\r\nHost: x\r\nCookie: {cookie}\r\n\r\n".encode())
    assert tab.get("/alarm").status_code == 200
    assert "cut off" not in caplog.text


@on_sqlite
def test_a_database_that_fails_is_no_silence(site, tab, monkeypatch):
    def fail(_):
        raise Unavailable("the database cannot be reached")

    with ThreadPoolExecutor() as pool, monkeypatch.context() as patch:
        [held] = hold(pool, site, tab)
        patch.setattr(unacknowledged, "checksum", fail)
        assert held.result().status_code == 503
    assert tab.get("/alarm").status_code == 200


@on_sqlite
def test_a_clerk_who_may_only_file_hears_nothing(visitor):
    clerk = visitor("ingest")
    assert clerk.get("/alarm").status_code == 403
    assert "alarm.js" not in clerk.get("/new").text
