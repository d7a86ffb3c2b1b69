"""From a user's folder to a serving model, and back, while complaints keep coming."""

import csv
import itertools
import threading
from contextlib import closing

import pytest
from sqlalchemy import literal_column, select

from tests.support.checkpoints import save_bert
from tests.support.commands import eventually, thali
from tests.support.services import Cluster
from thali.store import models
from thali_schema.db.tables import vectors

pytestmark = pytest.mark.system

TEXTS = {"low": "tasty food and good rice", "critical": "children vomited in hospital"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis):
    folder, plain = tmp_path_factory.mktemp("swap"), {"THALI_PRECISION": "float32"}
    with Cluster(folder, postgres.new_database(), redis.new_database(), plain) as cluster:
        yield cluster


def run(cluster, *args):
    done = thali(*args, env=cluster.env)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def trained(cluster, bert, tmp_path_factory):
    """Two models whose text vectors are equally wide and mean nothing to each other's head."""
    folder = tmp_path_factory.mktemp("labels")
    with (folder / "a.csv").open("w", newline="") as file:
        rows = [(f"{text} {n}", level) for n in range(20) for level, text in TEXTS.items()]
        csv.writer(file).writerows([("text", "severity"), *rows])
    other = save_bert(folder / "other", seed=1)
    for name, source in (("first", bert), ("second", other)):
        pair = ["--text-encoder", source, "--text-encoder", f"{source},pooling=mean"]
        done = run(cluster, "train", folder / "a.csv", "--name", name, "--strategy=average", *pair)
        assert "chosen" in done.stderr
    other.rename(folder / "gone")  # workers get the weights from the database
    run(cluster, "models", "promote", "first", "--force")
    cluster.start(pools=("text", "fusion"))


def test_swapping_encoders_under_load_and_back_loses_and_mixes_nothing(cluster, trained):
    sent, enough = {}, threading.Event()

    def send():
        with cluster.http() as api:
            for n, level in enumerate(itertools.cycle(TEXTS)):
                body = {"id": str(n), "text": f"{TEXTS[level]} {n % 20}"}
                api.post("/v1/complaints", json=body).raise_for_status()
                sent[str(n)] = level
                if enough.wait(0.05):
                    return

    def settled():
        status = api.get("/v1/status").json()
        return not status["rescoring"] and not any(p["backlog"] for p in status["pools"].values())

    def scored_by(model):
        body = {"text": TEXTS["critical"]}
        result = api.post("/v1/complaints?wait=60", json=body).json()["result"]
        sent[result["complaint_id"]] = "critical"
        return result["model"] == model

    def vectors_of(model):
        with closing(cluster.store()) as store, store.read() as connection:
            own = (
                vectors.c.fingerprint
                == models.named(connection, model).encoders["text"].fingerprint
            )
            # xmin changes whenever Postgres writes a row again.
            written = select(vectors.c.complaint_key, literal_column("xmin::text")).where(own)
            return set(connection.execute(written))

    sender = threading.Thread(target=send)
    sender.start()
    with cluster.http() as api:
        try:
            assert scored_by("first")
            promoted = run(cluster, "models", "promote", "second", "--force")
            assert "workers to load 'second'" in promoted.stderr
            assert scored_by("second")
            eventually(lambda: not api.get("/v1/status").json()["rescoring"])
            before = vectors_of("first")
            assert {key for key, _ in before} <= {key for key, _ in vectors_of("second")}
            run(cluster, "models", "rollback")
            assert scored_by("first")
        finally:
            enough.set()
            sender.join()
        eventually(settled)
        for complaint_id, level in sent.items():
            api.get(f"/v1/complaints/{complaint_id}?wait=60")
            revisions = api.get(f"/v1/complaints/{complaint_id}/results").json()["results"]
            assert [r["severity"] for r in revisions if r["status"] == "complete"] == [level]
    assert before < vectors_of("first")


def test_a_model_that_a_worker_cannot_load_is_not_promoted(cluster, trained):
    with closing(cluster.store()) as store, store.write() as connection:
        good = models.active(connection)
        models.add(connection, good.model_copy(update={"name": "odd", "kind": "odd"}), bytes)
    refused = thali("models", "promote", "odd", "--force", env=cluster.env)
    assert (refused.returncode, "cannot load 'odd'" in refused.stderr) == (2, True)
    with cluster.http() as api:
        result = api.post("/v1/complaints?wait=60", json={"text": TEXTS["low"]}).json()["result"]
    assert (result["model"], result["severity"]) == (good.name, "low")
