"""A server of a later release has pools, fields and states that this client has never heard of."""

import csv
import io
import json

from tests.support.commands import thali
from thali_client import Client
from thali_schema.words import Modality, PartState, Pool

RESULT = {
    "complaint_id": "a",
    "revision": 2,
    "status": "complete",
    "severity": "critical",
    "probabilities": {"low": 0, "medium": 0, "high": 0.1, "critical": 0.9},
    "needs_review": True,
    "urgent": True,
    "label": None,
    "reasons": ["a voice note could not be read"],
    "modalities": {
        "text": {"state": "done", "influence": 1, "language": "hi"},
        "image": {"state": "fetching"},
        "smell": {"state": "failed", "error": "too faint"},
    },
    "model": "default-9",
    "scored_at": "2027-01-04T08:31:02Z",
    "violations": [{"category": "fumes", "severity": "high", "modality": "smell", "quote": "gas"}],
    "boxes": [],
}
HANDLING = {"progress": "escalated", "reopened": False, "version": 3, "outcome": "fined"}
HANDLING |= {"owner": None, "closed_at": None}
COMPLAINT = {
    "id": "a",
    "sender": "helpline",
    "received_at": "2027-01-04T08:31:00Z",
    "text": None,
    "photos": [{"n": 0, "error": None, "boxes": []}],
    "metadata": {},
    "urgent": True,
    "label": {"severity": "high", "note": None, "author": "officer"},
    "edits": [],
    "result": RESULT,
    "result_is_current": True,
    "case": HANDLING | {"level": "critical", "due_at": None, "escalations": 2},
}
POOL = {"backlog": 7, "oldest_wait_seconds": 3, "workers": 0, "gpus": 0}
STATUS = {
    "pools": {"text": POOL, "smell": POOL},
    "model": {"name": "default-9", "encoders": {"text": "t", "smell": "s"}},
    "findings": [{"pool": "smell", "cause": "no smell worker is alive", "cure": "start one"}],
}


def test_a_complaint_keeps_all_that_the_client_knows(stub):
    stub.answer = lambda _: (200, COMPLAINT)
    client = Client(stub.url, "k")
    assert client.get("a").label.severity == "high"
    assert (client.get("a").case.progress, client.get("a").case.outcome) == ("escalated", "fined")
    result = client.wait("a")
    assert result.severity == "critical"
    assert result.modalities[Modality.TEXT].state is PartState.DONE
    assert result.modalities["image"].state == "fetching"
    assert result.modalities["smell"].error == "too faint"
    assert [(each.category, each.quote) for each in result.violations] == [("fumes", "gas")]


def test_the_feed_goes_on_past_a_result_in_an_unknown_state(stub):
    page = {"results": [RESULT | {"status": "withheld"}, RESULT], "cursor": "9", "head": 9}
    stub.answer = lambda _: (200, page)
    [fetched] = Client(stub.url, "k").feed()
    assert [result.status for result in fetched.results] == ["withheld", "complete"]


def test_an_unknown_outcome_and_kind_of_incident_come_through(stub):
    client = Client(stub.url, "k")
    stub.answer = lambda _: (202, {"id": "a", "outcome": "queued"})
    assert client.submit(text="No egg").outcome == "queued"
    lists = dict.fromkeys(("school_ids", "reporting_school_ids", "complaint_ids", "districts"), ())
    lists |= {"schools": (), "blocks": ()}
    days = dict.fromkeys(("first_day", "last_day"), "2027-01-04")
    blanks = dict.fromkeys(("kitchen_id", "days_without_meal", "state"))
    incident = {"kind": "theft", "severity": "high", "reports": 3, "open_complaints": 3, "id": "1"}
    incident |= HANDLING | {"complaints_elsewhere": 0, "alerts": []}
    stub.answer = lambda _: (
        200,
        {"incidents": [incident | lists | days | blanks], "earlier": None},
    )
    assert [found.kind for found in client.incidents()] == ["theft"]


def test_the_commands_print_it(stub):
    page = {"results": [RESULT], "cursor": "9"}

    def answer(request):
        if "/results" in request.path:
            return 200, page | {"results": []} if "after=9" in request.path else page
        return 200, STATUS

    stub.answer = answer
    assert next(iter(Client(stub.url, "k").status().pools)) is Pool.TEXT
    env = {"THALI_URL": stub.url, "THALI_API_KEY": "k"}
    status = thali("status", env=env)
    assert (status.returncode, status.stderr) == (0, "no smell worker is alive: start one\n")
    assert "smell" in status.stdout

    printed = {f: thali("results", "--format", f, env=env) for f in ("csv", "jsonl", "table")}
    [row] = csv.DictReader(io.StringIO(printed["csv"].stdout))
    assert (row["image_state"], row["errors"]) == ("fetching", "smell: too faint")
    assert json.loads(printed["jsonl"].stdout)["modalities"]["smell"]["state"] == "failed"
    assert "smell: too faint" in printed["table"].stdout
    assert {done.stderr for done in printed.values()} == {"continue with --after 9\n"}
