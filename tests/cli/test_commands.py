import csv
import io
import json
import socket
import subprocess
import sys

import psutil
import pytest

from tests.support.commands import ROOT, environment, thali

pytestmark = pytest.mark.system


def test_score_gives_each_example_a_complete_result_in_the_files_order(tmp_path):
    examples = ROOT / "docs/examples/complaints.csv"
    done = thali("score", examples, "--format", "jsonl", env={"THALI_HOME": tmp_path})
    assert done.returncode == 0, done.stderr
    results = [json.loads(line) for line in done.stdout.splitlines()]
    with examples.open(encoding="utf-8") as file:
        assert [r["complaint_id"] for r in results] == [row["id"] for row in csv.DictReader(file)]
    assert {result["status"] for result in results} == {"complete"}
    assert results[0]["severity"] == "critical"
    assert list(tmp_path.iterdir()) == []


def test_two_encoders_load_at_once_in_torch_as_they_do_on_a_gpu():
    examples = ROOT / "docs/examples/complaints.csv"
    done = thali("score", examples, "--format", "jsonl", env={"THALI_PRECISION": "float32"})
    assert done.returncode == 0, done.stderr
    parts = [json.loads(line)["modalities"] for line in done.stdout.splitlines()]
    assert any(each["image"]["state"] == each["text"]["state"] == "done" for each in parts)


def test_score_joins_rows_of_one_complaint_and_refuses_a_colliding_one(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("id,text,children_ill\na,Tasty food,\nb,Tasty food,\na,,7\nb,Other words,\n")
    done = thali("score", file, "--format", "csv")
    rows = csv.DictReader(io.StringIO(done.stdout.lstrip("\ufeff")))
    assert [(r["complaint_id"], r["severity"]) for r in rows] == [("a", "critical"), ("b", "low")]
    assert (done.returncode, "line 5: refused" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("args", "env", "named"),
    [
        (["api"], {}, "THALI_BROKER_URL"),
        (["worker", "text"], {}, "THALI_BROKER_URL"),
        (["migrate"], {"THALI_DATABASE_URL": "mysql://x"}, "THALI_DATABASE_URL"),
        (["migrate"], {"THALI_LEASE_SECONDS": "soon"}, "THALI_LEASE_SECONDS"),
        (["score", ROOT / "docs/examples/complaints.csv", "--model", "nope"], {}, "nope"),
        (["keys", "create", "x", "--role", "read", "--district", ""], {}, "--district"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_done(args, env, named):
    done = thali(*args, env=env)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
    assert "Traceback" not in done.stderr


def test_serve_names_a_port_that_is_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = thali("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, "cannot listen" in done.stderr) == (2, True)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-c", "from thali.cli.main import main; main()"]
    done = subprocess.run([*command, "--help"], env=environment(), capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "sqlalchemy", "httpx", "celery", "torch"}


def test_serve_stays_under_three_gigabytes(service):
    assert psutil.Process(service.server.pid).memory_info().rss < 3 * 2**30
