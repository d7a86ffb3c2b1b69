import subprocess
import sys

import pytest

from tests.drill import faults
from tests.drill.traffic import Traffic
from tests.support.commands import ROOT, environment

pytestmark = pytest.mark.drill


def test_the_short_drill_loses_doubles_and_wrongly_fails_nothing():
    command = [sys.executable, "-m", "tests.drill", "--short"]
    run = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    rows = [line.split(" | ") for line in run.stdout.splitlines()[2:]]
    assert len(rows) == len(faults.CLUSTER) + len(faults.EMBEDDED)
    assert all(int(row[1]) > 0 and row[2:5] == ["0", "0", "0"] for row in rows)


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
