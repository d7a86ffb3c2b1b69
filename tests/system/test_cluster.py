"""The API and each worker as processes of their own, on Postgres and Redis."""

import base64
import itertools
from pathlib import Path

import psutil
import pytest
from sqlalchemy import select

from tests.support.commands import ROOT, eventually
from tests.support.rig import jpeg
from tests.support.servers import Postgres, Redis
from tests.support.services import Cluster
from thali_schema.db.tables import jobs

pytestmark = pytest.mark.system

ILL = "Twenty children vomited after lunch and were taken to hospital."
MEAL = base64.b64encode((ROOT / "docs/examples/photos/meal.jpg").read_bytes()).decode()
PARTS = {
    "image": {"photos": [MEAL]},
    "text": {"text": ILL},
    "metadata": {"metadata": {"days_without_meal": 6}},
}


@pytest.fixture(scope="module")
def servers():
    with Postgres() as postgres, Redis() as redis:
        yield postgres, redis


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, servers):
    postgres, redis = servers
    folder, quick = tmp_path_factory.mktemp("cluster"), {"THALI_DEADLINE_SECONDS": 1}
    with Cluster(folder, postgres.new_database(), redis.url, quick) as cluster:
        yield cluster.start()


@pytest.fixture
def api(cluster):
    with cluster.http() as client:
        yield client


def send(api, complaint_id, wait=120, **parts):
    reply = api.post(f"/v1/complaints?wait={wait}", json={"id": complaint_id, **parts})
    assert reply.status_code == 202, reply.text
    return reply.json()["result"]


def states(result):
    return {modality: part["state"] for modality, part in result["modalities"].items()}


@pytest.mark.parametrize(
    "given", [given for n in (1, 2, 3) for given in itertools.combinations(PARTS, n)], ids="+".join
)
def test_every_combination_of_modalities_is_scored(api, given):
    result = send(api, "+".join(given), **{k: v for m in given for k, v in PARTS[m].items()})
    assert result["status"] == "complete"
    assert states(result) == {m: "done" if m in given else "absent" for m in PARTS}
    gravest = "critical" if "text" in given else "high" if "metadata" in given else "low"
    assert result["severity"] == gravest


def test_the_order_of_the_parts_does_not_matter(api):
    chances = []
    for order in itertools.permutations(PARTS):
        for modality in order:
            result = send(
                api, ">".join(order), 120 if modality == order[-1] else 0, **PARTS[modality]
            )
        assert set(states(result).values()) == {"done"}
        chances.append(result["probabilities"])
    assert all(each == pytest.approx(chances[0], abs=0.01) for each in chances)


def test_a_stopped_image_pool_gives_a_provisional_result_and_its_return_a_revision(api, cluster):
    assert cluster.workers["image"].pop().stop() == 0
    assert api.get("/v1/status").json()["pools"]["image"]["workers"] == 0
    send(api, "late", 0, text=ILL, photos=[MEAL])

    def scored():
        result = api.get("/v1/complaints/late").json()["result"]
        return result and result["severity"] and result

    early = eventually(scored)
    assert (early["status"], early["severity"]) == ("provisional", "critical")
    assert (states(early)["image"], early["needs_review"]) == ("pending", True)
    assert api.get("/v1/status").json()["pools"]["image"]["backlog"] == 1

    cluster.start_worker("image")
    late = api.get("/v1/complaints/late?wait=120").json()["result"]
    assert (late["status"], late["revision"]) == ("complete", early["revision"] + 1)
    assert states(late)["image"] == "done"


def test_two_workers_on_one_queue_do_no_part_twice(api, cluster):
    cluster.start_worker("text")
    first, second = (psutil.Process(worker.pid) for worker in cluster.workers["text"])
    before = [process.cpu_times().user for process in (first, second)]
    batch = [{"id": f"many-{n}", "text": f"Lunch came {n} minutes late today"} for n in range(300)]
    api.post("/v1/batches", json={"complaints": batch, "backfill": True})
    for complaint in batch:
        result = api.get(f"/v1/complaints/{complaint['id']}?wait=120").json()["result"]
        assert (result["status"], result["revision"]) == ("complete", 1)
    with cluster.store().read() as connection:
        assert set(connection.scalars(select(jobs.c.attempts).where(jobs.c.pool == "text"))) == {1}
    spent = [p.cpu_times().user - was for p, was in zip((first, second), before, strict=True)]
    assert min(spent) > max(spent) / 20, "only one of the two did the work"


@pytest.mark.parametrize("photo", [b"no photo", jpeg(size=(640, 480))[:700]], ids=["junk", "cut"])
def test_a_corrupt_photo_fails_alone_and_its_text_is_still_scored(api, photo):
    result = send(api, f"corrupt-{len(photo)}", text=ILL, photos=[base64.b64encode(photo).decode()])
    assert states(result) == {"image": "failed", "text": "done", "metadata": "absent"}
    assert result["modalities"]["image"]["error"]
    assert (result["severity"], result["needs_review"]) == ("critical", True)


def test_metadata_with_no_facts_about_the_incident_gives_null(api):
    result = send(api, "no facts", metadata={"state": "Bihar", "school_type": "primary"})
    assert (result["severity"], result["probabilities"], result["needs_review"]) == (
        None,
        None,
        True,
    )


def test_the_api_loads_no_model_library_and_stays_small(api, cluster):
    send(api, "memory", photos=[MEAL])
    assert api.get("/v1/complaints/memory/photos/0").status_code == 200
    mapped = Path(f"/proc/{cluster.api.pid}/maps").read_text()
    assert "pydantic_core" in mapped
    assert "libtorch" not in mapped
    assert "onnxruntime" not in mapped
    assert psutil.Process(cluster.api.pid).memory_info().rss < 200 * 2**20


def test_intake_goes_on_without_redis_and_the_work_is_done_once_it_is_back(api, servers):
    _, redis = servers
    redis.stop()
    assert send(api, "no broker", 0, text=ILL) is None
    redis.start()
    assert api.get("/v1/complaints/no broker?wait=120").json()["result"]["severity"] == "critical"


def test_no_complaints_words_reach_redis_or_a_log(api, cluster, servers):
    with servers[1].client().monitor() as monitor:
        send(api, "private", text="Zarina found a pebble")
        servers[1].client().echo("that is all")
        seen = ""
        while "that is all" not in seen:
            seen += monitor.next_command()["command"]
    assert "thali.work" in seen
    assert "private" not in seen
    assert "Zarina" not in seen + "".join(process.output for process in cluster.processes)


def test_with_the_database_down_the_api_answers_503_and_all_recover(api, servers):
    postgres, _ = servers
    postgres.stop()
    try:
        for reply in (api.post("/v1/complaints", json={"text": ILL}), api.get("/readyz")):
            assert (reply.status_code, "retry-after" in reply.headers) == (503, True)
        assert api.get("/healthz").status_code == 200
    finally:
        postgres.start()
    assert send(api, "back", text=ILL)["severity"] == "critical"
