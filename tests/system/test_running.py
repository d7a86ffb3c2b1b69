"""Separate processes on Postgres, Redis and S3, as an operator sees them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.drill.site import Site, await_ready
from tests.drill.traffic import complaint
from tests.support.commands import ROOT, THALI, environment, eventually, free_port, thali
from tests.support.servers import Redis

pytestmark = pytest.mark.system

WATCH = os.pathsep.join([str(Path(__file__).with_name("watch")), os.environ.get("PYTHONPATH", "")])
HUB = "huggingface.co:443"  # looked up, and refused by the watch: the encoders are fetched


@pytest.fixture(scope="module")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="module")
def fetched():
    run = thali("fetch", "--no-speech")
    assert run.returncode == 0, run.stderr
    assert all(Path(folder).is_dir() for folder in run.stdout.splitlines())


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, redis, s3, fetched):
    folder = tmp_path_factory.mktemp("site")
    env = {
        "THALI_DATABASE_URL": postgres.new_database(),
        "THALI_BROKER_URL": redis.url,
        "THALI_PHOTO_STORE": s3.new_store(),
        "THALI_MAX_BACKLOG": 3,
        "PYTHONPATH": WATCH,
        "CONTACTS": folder / "contacts",
    }
    with Site(folder, env | s3.env) as site:
        site.start_cluster(["text", "metadata", "fusion"])
        with site.http() as site.api:
            site.refusals = fill_the_backlog(site.api)
            eventually(lambda: not metric(site, "thali_photo_store_backlog"))
            site.without_image = site.api.get("/v1/status").json(), metrics(site)
            await_ready(site.keep("image", "worker", "image"))
            for n in range(4):
                site.api.get(f"/v1/complaints/c-{n}?wait=120")
            yield site


def fill_the_backlog(api):
    def batch(numbers, backfill):
        body = {"complaints": [complaint(n) for n in numbers], "backfill": backfill}
        return api.post("/v1/batches", json=body)

    return [batch(range(3), True), batch([9], True), batch([3], False)]


def metrics(site):
    families = text_string_to_metric_families(site.api.get("/metrics").raise_for_status().text)
    return [sample for family in families for sample in family.samples]


def metric(site, name, samples=None, **labels):
    found = [s for s in samples or metrics(site) if s.name == name]
    assert found, name
    return sum(sample.value for sample in found if labels.items() <= sample.labels.items())


def test_past_the_stated_backlog_an_import_gets_429_and_live_work_does_not(site):
    first, refused, live = site.refusals
    assert (first.status_code, refused.status_code, live.status_code) == (202, 429, 202)
    assert int(refused.headers["Retry-After"]) > 0
    assert site.api.get("/v1/complaints/c-9").status_code == 404
    again = {"complaints": [complaint(0)], "backfill": True}
    assert site.api.post("/v1/batches", json=again).status_code == 202


def test_a_worker_that_shares_no_folder_with_the_api_reads_photos_from_s3(site, s3):
    assert len(s3.names(site.env["THALI_PHOTO_STORE"])) == 4
    result = site.api.get("/v1/complaints/c-0").json()["result"]
    assert result["modalities"]["image"]["state"] == "done"
    assert site.api.get("/v1/complaints/c-0/photos/0").headers["content-type"] == "image/jpeg"


def test_status_and_metrics_show_a_pool_without_workers(site):
    status, samples = site.without_image
    assert [finding["cure"] for finding in status["findings"]] == ["start 'thali worker image'"]
    assert metric(site, "thali_backlog", samples, pool="image") == 4
    assert metric(site, "thali_oldest_wait_seconds", samples, pool="image") > 0
    assert metric(site, "thali_workers", samples, pool="image") == 0


def test_metrics_count_batches_and_results(site):
    eventually(lambda: metric(site, "thali_batch_size_sum", pool="image") == 4)
    eventually(lambda: metric(site, "thali_results") == 4)
    assert metric(site, "thali_results", severity="critical") > 0
    assert metric(site, "thali_batch_seconds_sum", pool="text") > 0
    assert metric(site, "thali_backlog") == metric(site, "thali_failures_total") == 0


def test_metrics_need_a_key_that_may_read_everything(site):
    keys = ("nonsense", site.new_key("a", "ingest"), site.new_key("b", "read", state="Bihar"))
    replies = [site.api.get("/metrics", headers={"Authorization": f"Bearer {k}"}) for k in keys]
    assert [reply.status_code for reply in replies] == [401, 403, 403]


def test_alerts_and_scalers_use_only_numbers_that_exist(site):
    rules = (ROOT / "deploy/prometheus/alerts.yml").read_text()
    thali("alerts", "add", "desk", f"http://127.0.0.1:{free_port()}", env=site.env, check=True)
    names = {sample.name for sample in metrics(site)}
    thali("alerts", "remove", "desk", env=site.env, check=True)
    assert set(re.findall(r"thali_[a-z_]+", rules)) <= names
    status = site.api.get("/v1/status").json()
    scalers = yaml.safe_load_all((ROOT / "deploy/kubernetes/scaling.yaml").read_text())
    places = [
        t["metadata"]["valueLocation"] for s in scalers for t in s["spec"].get("triggers", [])
    ]
    assert [status[a][b][c] for a, b, c in (place.split(".") for place in places)] == [0] * 5


def test_logs_are_json_with_the_complaints_id_and_none_of_its_content(site):
    for name, process in site.running.items():
        lines = [json.loads(line) for line in process.output.splitlines() if line.startswith("{")]
        assert any("c-0" in line.get("complaint_ids", []) for line in lines), name
        assert not re.search("watery|Saran", process.output)


def test_the_doctor_and_the_probe_pass_and_the_probe_fails_once_the_worker_is_gone(site):
    env = site.env | {"THALI_HOME": site.folder / "home-metadata"}
    examined = thali("doctor", env=env)
    assert examined.returncode == 0, examined.stdout
    assert "voice notes would wait for 'thali worker audio'" in examined.stdout
    assert thali("health", env=env).returncode == 0
    site.drop("metadata")
    assert thali("health", "--live", env=env).returncode == 1
    told = thali("status", env={"THALI_URL": site.url, "THALI_API_KEY": site.key})
    assert "no metadata worker is alive: start 'thali worker metadata'" in told.stderr


def test_the_processes_contact_only_what_was_configured_and_the_hub(site, redis, s3):
    contacts = set(site.env["CONTACTS"].read_text().splitlines()) - {HUB}
    assert contacts == {f"127.0.0.1:{redis.port}", f"127.0.0.1:{s3.port}"}


def test_after_fetch_the_default_model_scores_with_no_network_at_all(fetched, tmp_path):
    """Python's audit hook cannot see native libraries, so strace looks on too where it exists."""
    contacts, calls = tmp_path / "contacts", tmp_path / "calls"
    contacts.touch(), calls.touch()
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg", "-o", calls]
    command = [THALI, "score", ROOT / "docs/examples/complaints.csv", "--format", "jsonl"]
    env = {"THALI_HOME": tmp_path, "HF_HUB_OFFLINE": 1, "PYTHONPATH": WATCH, "CONTACTS": contacts}
    run = subprocess.run(
        [*(tracer if shutil.which("strace") else []), *command],
        env=environment(env),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert '"image":{"state":"done"' in run.stdout.replace(" ", "")
    assert contacts.read_text() == ""
    assert "AF_INET" not in calls.read_text()
