import json
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

from tests.drill import faults
from tests.drill.paging import AT_ONCE, Paging
from tests.drill.traffic import Traffic
from tests.support.commands import ROOT, environment
from thali.server.alerts import destinations

pytestmark = pytest.mark.drill


def test_the_short_drill_loses_doubles_and_wrongly_fails_nothing_and_loses_no_alert():
    command = [sys.executable, "-m", "tests.drill", "--short"]
    run = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    rows = [line.split(" | ") for line in run.stdout.splitlines()[2:]]
    assert len(rows) == len(faults.CLUSTER) + len(faults.EMBEDDED)
    assert all(int(row[1]) > 0 and row[2:5] == ["0", "0", "0"] for row in rows)
    assert sum(int(row[5]) for row in rows) > len(rows)
    assert {row[6] for row in rows} == {"0"}


def test_the_drill_would_count_a_loss_a_double_and_a_wrong_failure():
    def result(complaint_id, revision, image="done"):
        states = {"image": image, "text": "done", "metadata": "done"}
        parts = {modality: {"state": state} for modality, state in states.items()}
        fixed = {"status": "complete", "severity": "low", "modalities": parts}
        return {"complaint_id": complaint_id, "revision": revision, **fixed}

    traffic = Traffic(site=None, per_second=1)
    traffic.revisions["twice"] = [result("twice", 1), result("twice", 2)]
    traffic.revisions["failed"] = [result("failed", 1, image="failed")]
    traffic.completed_at = dict.fromkeys(traffic.revisions, 0)
    count = traffic.count(["twice", "failed", "gone"])
    assert (count.lost, count.doubled, count.wrongly_failed) == (1, 1, 1)


@pytest.fixture
def paging(new_rig):
    """Over an API whose trails claim a delivery for every complaint, or a grouping for some."""

    def answer(request):
        action = "alert_grouped" if "grouped" in request.url.path else "alert"
        trail = [{"action": action, "detail": AT_ONCE}]
        return httpx.Response(200, json={"actions": trail, "complaint_ids": ["grouped"]})

    api = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(answer))
    with (
        new_rig() as rig,
        Paging(SimpleNamespace(store=lambda: rig.store, http=lambda: api)) as paging,
    ):
        yield paging


def call(paging, message_id, secret=None, **data):
    pager, body = paging.pagers[AT_ONCE], {"data": {"level": "critical", "url": "a"} | data}
    destinations.post(pager.url, secret or pager.secret, message_id, json.dumps(body))


def test_the_drill_would_count_an_alert_that_only_the_trail_tells_of(paging):
    call(paging, "1", complaint_id="told")
    assert paging.missed(AT_ONCE, ["told", "untold", "grouped"], 0) == {"untold", "grouped"}
    call(paging, "2", incident_id="outbreak")
    assert paging.missed(AT_ONCE, ["grouped", "wrongly-grouped"], 0) == {"wrongly-grouped"}


@pytest.mark.parametrize(
    ("second", "flaws"),
    [
        ({"message_id": "1"}, set()),
        ({"message_id": "2"}, {"a repeat has another ID"}),
        ({"message_id": "1", "url": "b"}, {"two alerts have one ID"}),
        ({"message_id": "1", "secret": "whsec_b3RoZXI="}, {"a signature is wrong"}),
        ({"message_id": "1", "about": "कीड़ा"}, {"an alert has a complaint's words"}),
    ],
)
def test_the_drill_would_notice_a_flawed_call(paging, second, flaws):
    call(paging, "1")
    call(paging, **second)
    paging.inspect()
    assert paging.flaws == flaws
