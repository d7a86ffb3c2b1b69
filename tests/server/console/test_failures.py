import logging
import re

import pytest
from fastapi.testclient import TestClient

from tests.support.forms import alert_in, hidden_fields, hidden_in
from thali.domain.errors import Unavailable
from thali.server.problems import MEDIA_TYPE
from thali_schema import limits

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])
TOO_LARGE = {"Content-Length": str(limits.REQUEST_BYTES + 1)}
BROKEN_FORM = {"content": b"nonsense", "headers": {"Content-Type": "multipart/form-data"}}


def is_a_hindi_page(reply):
    protected = "default-src 'none'" in reply.headers["content-security-policy"]
    kept_nowhere = reply.headers["cache-control"] == "no-store"
    return protected and kept_nowhere and not re.search("[a-z]", alert_in(reply))


@on_sqlite
def test_every_refusal_is_a_page_in_her_language(visitor):
    reader, officer = visitor("read"), visitor()
    for browser in (reader, officer):
        browser.get("/language/hi")
    replies = [
        (404, officer.get("/nowhere")),
        (404, officer.get("/static/nothing.css")),
        (404, officer.get("/complaints/unknown")),
        (404, officer.get("/complaints/%00")),
        (405, officer.get("/sign-out")),
        (400, officer.post("/new", **BROKEN_FORM)),
        (400, officer.post("/sign-in", **BROKEN_FORM)),
        (413, officer.post("/new", headers=TOO_LARGE)),
        (422, officer.get("/?since=yesterday&until=0001-01-01&level=x&after=-1&q=" + "x" * 300)),
        (422, officer.get("/language/fr")),
        (403, reader.get("/new")),
        (403, officer.post("/sign-out")),
    ]
    for status, reply in replies:
        assert (reply.status_code, is_a_hindi_page(reply)) == (status, True), reply.url


@on_sqlite
@pytest.mark.parametrize(("error", "status"), [(Unavailable("down: db"), 503), (KeyError(), 500)])
def test_a_fault_of_the_server_gives_the_note_back(rig, visitor, monkeypatch, error, status):
    def fail(_store):
        raise error

    officer = visitor()
    officer.get("/language/hi")
    browser = TestClient(officer.app, raise_server_exceptions=False, cookies=officer.cookies)
    monkeypatch.setattr(type(rig.store), "read", fail)
    replies = [browser.get("/"), browser.post("/complaints/c", data={"note": "called"})]
    assert [(each.status_code, is_a_hindi_page(each)) for each in replies] == [(status, True)] * 2
    assert ">called</textarea>" in replies[1].text


@on_sqlite
def test_programs_still_get_problem_documents(visitor):
    program = visitor()
    key = {"Authorization": f"Bearer {program.key}"}
    replies = [
        *(program.get(path) for path in ("/v1", "/v1/results", "/metrics")),
        *(program.post(path) for path in ("/healthz", "/readyz", "/docs", "/openapi.json")),
        program.post("/v1/complaints", headers=key | TOO_LARGE),
        program.get("/wrong/v1/results", headers=key),
    ]
    assert {reply.headers["content-type"] for reply in replies} == {MEDIA_TYPE}


def test_the_longest_note_outlives_a_session_and_reaches_no_log_or_header(rig, visitor, caplog):
    caplog.set_level(logging.DEBUG)
    rig.send("c", text="cold food")
    officer, note = visitor(), "private" + "क" * (limits.TEXT_CHARACTERS - 7)
    form = hidden_fields(officer, "/complaints/c") | {"note": note, "action": "close"}
    officer.post("/sign-out", data=form)
    refused = officer.post("/complaints/c", data=form)
    mistyped = officer.post("/sign-in", data=hidden_in(refused) | {"key": "wrong"})
    again = officer.post("/sign-in", data=hidden_in(mistyped) | {"key": officer.key})
    assert f">{note}</textarea>" in again.text
    assert "private" not in officer.get("/complaints/c").text
    saved = officer.post("/complaints/c", data=hidden_in(again) | {"note": note, "action": "note"})
    assert note in saved.text
    assert "private" not in caplog.text + str([r.headers for r in (refused, mistyped, again)])


@on_sqlite
def test_a_forged_form_never_comes_back_one_tap_from_acting(rig, visitor):
    rig.send("c", text="cold food")
    officer, forged = visitor(), {"note": "forged", "action": "close"}
    known = officer.post("/complaints/c", data=forged, headers={"Sec-Fetch-Site": "cross-site"})
    assert "forged" not in known.text
    # Over plain HTTP, browsers do not say where a form came from.
    assert 'value="close"' not in officer.post("/complaints/c", data=forged).text
    without_cookies = visitor(None).post("/complaints/c", data=forged)
    assert "thali_session" not in without_cookies.headers["set-cookie"]


def test_a_note_on_a_complaint_that_moved_away_is_given_back(rig, visitor):
    rig.send("c", text="cold food", metadata={"district": "Agra"})
    officer = visitor(district="Gaya")
    form = hidden_fields(officer, "/") | {"note": "called", "action": "note"}
    reply = officer.post("/complaints/c", data=form)
    assert "Nothing was saved yet. No complaint has this ID" in alert_in(reply)
    assert ">called</textarea>" in reply.text and "cold food" not in reply.text
