import json
import subprocess
import sys

import pytest

from tests.support.commands import THALI, Process, free_port, thali


@pytest.fixture
def env(service):
    """As on the server's own machine: the address and the key come from the home."""
    return {"THALI_HOME": service.env["THALI_HOME"]}


def test_importing_again_adds_nothing_and_changes_are_reported(env, client, name, jpeg, tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("id,text,photo\n1,Worms in the dal,a.jpg\n2,No egg,\n3,Late,\n")
    command = "import", file, "--id-prefix", name
    first = thali(*command, "--wait", "--format", "jsonl", env=env)
    assert first.returncode == 0, first.stderr
    assert "line 2: photo 'a.jpg' was not found" in first.stderr
    results = [json.loads(line) for line in first.stdout.splitlines()]
    assert [result["complaint_id"] for result in results] == [name + n for n in "123"]
    assert results[0]["modalities"]["image"]["state"] == "failed"

    (tmp_path / "a.jpg").write_bytes(jpeg)
    file.write_text("id,text,photo\n1,Worms in the dal,a.jpg\n2,No milk,\n3,Late,\n4,a,b,c\n")
    second = thali(*command, env=env)
    assert (second.returncode, second.stdout) == (1, "")
    assert f"line 2: '{name}1' was updated" in second.stderr
    assert f"line 3: refused: '{name}2': text" in second.stderr
    assert "0 new, 1 updated, 1 already there, 2 refused" in second.stderr
    assert client.get(f"{name}2").text == "No egg"

    assert f"line 3: '{name}2' was edited: text" in thali(*command, "--update", env=env).stderr
    assert client.get(f"{name}2").text == "No milk"


def test_a_growing_export_brings_its_edits_with_an_ingest_key(env, service, client, name, tmp_path):
    env["THALI_API_KEY"] = service.new_key(name, "ingest")
    odk, register = tmp_path / "odk.csv", tmp_path / "register.csv"
    days = [("Thin dal", "", "open", "uuid:a"), ("Children vomited", 4, "visited", "uuid:b")]
    for text, ill, status, version in days:
        row = f"2026-11-03T07:35:00Z,{text},{ill},{version},uuid:a"
        odk.write_text(f"SubmissionDate,g-complaint,g-children_ill,meta-instanceID,KEY\n{row}\n")
        register.write_text(f"ID,Complaint,Children ill,Status\n7,No egg,{ill},{status}\n")
        said = [thali("import", file, "--id-prefix", name, env=env) for file in (odk, register)]
    assert [each.returncode for each in said] == [0, 0]
    assert "was edited: text" in said[0].stderr and "was edited: Status" in said[1].stderr
    found = [client.get(name + each) for each in ("uuid:a", "7")]
    assert [(c.text, c.metadata["children_ill"]) for c in found] == [
        ("Children vomited", 4),
        ("No egg", 4),
    ]


def test_labels_come_only_when_asked_for_and_replace_none(env, service, client, name, tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("id,text,severity\n1,Worms,P2\n2,No egg,low\n3,Late,\n4,Raw rice,grave\n")
    command = "import", file, "--id-prefix", name
    env["THALI_API_KEY"] = service.new_key(name, "review")
    assert thali(*command, env=env).returncode == 0
    assert client.get(f"{name}1").label is None

    client.label(f"{name}2", "medium")
    first, again = (thali(*command, "--labels", "--label-map", "P2=high", env=env) for _ in "12")
    assert first.returncode == 1
    assert f"line 3: label refused: '{name}2' is labelled medium already" in first.stderr
    assert "line 5: label refused: the severity 'grave'" in first.stderr
    assert "labels: 1 new, 0 already there, 2 refused" in first.stderr
    assert "labels: 0 new, 1 already there, 2 refused" in again.stderr
    labels = [client.get(name + n).label for n in "1234"]
    assert [label and label.severity for label in labels] == ["high", "medium", None, None]
    [entry] = client.actions(f"{name}1")
    assert (entry.actor, entry.action, entry.note) == (name, "label", "imported from a.csv, line 2")


def test_a_rows_label_does_not_lower_what_the_row_lacks(env, client, name, tmp_path):
    client.submit(id=f"{name}1", text="Late", metadata={"children_ill": 12}, wait=60)
    (tmp_path / "a.csv").write_text("id,text,severity\n1,Late,low\n2,Late,low\n")
    done = thali("import", tmp_path / "a.csv", "--id-prefix", name, "--labels", env=env)
    assert f"'{name}1' holds more than this row" in done.stderr
    assert [client.get(name + n).case.level for n in "12"] == ["critical", "low"]


@pytest.mark.parametrize("option", ["--wait", "--labels"])
def test_a_key_that_can_only_send_sends_nothing(option, env, service, client, name, tmp_path):
    (tmp_path / "a.csv").write_text(f"text,district,severity\nNo egg,{name},low\n")
    env["THALI_API_KEY"] = service.new_key(name, "ingest")
    done = thali("import", tmp_path / "a.csv", option, env=env)
    assert (done.returncode, "needs a key with the role" in done.stderr) == (2, True)
    assert not list(client.complaints(district=name))


def test_a_dry_run_needs_no_server_and_exits_2_if_no_row_is_usable(tmp_path):
    (tmp_path / "a.csv").write_text("id,Said\n1,\n")
    done = thali("import", tmp_path / "a.csv", "--dry-run", "--map", "text=Said")
    assert done.returncode == 2
    assert "line 2: refused: a complaint needs a text" in done.stderr


def test_an_import_that_is_cut_off_says_how_to_go_on(stub, tmp_path):
    def answer(request):
        if request.json is None:
            return 200, {}
        if len(stub.requests) > 2:
            return 401, ""
        return 202, {
            "outcomes": [{"id": "a", "outcome": "created"}] * len(request.json["complaints"])
        }

    stub.answer = answer
    (tmp_path / "a.csv").write_text("text\n" + "No egg\n" * 1001)
    done = thali("import", tmp_path / "a.csv", env={"THALI_URL": stub.url, "THALI_API_KEY": "k"})
    assert done.returncode == 1
    assert "run the same command again" in done.stderr
    assert stub.requests[1].json["backfill"] is True


def test_results_follow_the_feed_and_resume_from_a_file(env, service, client, name, tmp_path):
    place = {"state": "Bihar", "district": name}
    env["THALI_API_KEY"] = service.new_key(name, "read", **place)
    command = "results", "--cursor-file", tmp_path / "cursor"
    follower = Process([THALI, *command, "--follow"], tmp_path / "log", env)
    try:
        client.submit(id=f"{name}-1", text="No egg", metadata=place)
        follower.wait_until(lambda: f"{name}-1" in follower.output, 60)
        head = list(client.feed())[-1].cursor
        client.label(f"{name}-1", "low")
        cursor = tmp_path / "cursor"
        follower.wait_until(lambda: '"label":"low"' in follower.output, 60)
        follower.wait_until(lambda: int(cursor.read_text()) > int(head), 60)
    finally:
        follower.stop()
    client.submit(id=f"{name}-2", text="Late", metadata=place, wait=60)
    lines = thali(*command, env=env).stdout.splitlines()
    assert {json.loads(line)["complaint_id"] for line in lines} == {f"{name}-2"}


def test_status_shows_every_pool(env):
    lines = thali("status", env=env).stdout.splitlines()
    workers = {line.split()[0]: line.split()[-1] for line in lines[1:6]}
    assert workers == dict.fromkeys(["image", "text", "metadata", "fusion", "audio"], "1")


def test_a_server_that_is_not_there_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    done = thali("status", env={"THALI_URL": url, "THALI_API_KEY": "k"})
    assert done.returncode == 2
    assert f"cannot reach thali at {url}" in done.stderr


def test_help_and_errors_load_no_heavy_library():
    code = (
        "import sys, thali_client.errors, thali.cli.remote;"
        "print({'httpx', 'pydantic', 'openpyxl', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_count_that_returns_to_an_earlier_value_is_reported(env, name, tmp_path):
    file = tmp_path / "register.csv"
    for ill in (5, 0, 5):
        file.write_text(f"ID,Complaint,Children ill\n7,The dal smelled,{ill}\n")
        said = thali("import", file, "--id-prefix", name, env=env).stderr
    assert f"line 2: '{name}7' keeps its children_ill" in said and "PATCH" in said
