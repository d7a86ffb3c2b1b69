"""What earlier releases stored must open, whole."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

from tests.support.rig import jpeg, open_rig
from thali.domain.errors import Erased
from thali.domain.evidence import Content
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.registry.archive import read_archive
from thali.store import complaints, keys
from thali.training.data.embedding import Embedder
from thali_schema.db.migrate import HEAD

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def holds(found, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


def test_todays_schema_has_a_fixture():
    assert FOLDERS[-1].name == HEAD


@each_release
def test_its_database_opens_whole_and_goes_on_working(folder, empty_database_url, tmp_path):
    if empty_database_url.startswith("sqlite"):
        kind = "sqlite"
        (tmp_path / "thali.db").write_bytes(gzip.decompress((folder / "sqlite.db.gz").read_bytes()))
    else:
        kind = "postgres"
        with closing(psycopg2.connect(empty_database_url)) as connection, connection:
            connection.cursor().execute(gzip.decompress((folder / "postgres.sql.gz").read_bytes()))
    expected = json.loads((folder / "expected.json").read_text("utf-8"))[kind]
    with open_rig(tmp_path, empty_database_url) as rig:
        assert holds(rig.complaint("whole/१").model_dump(mode="json"), expected["complaint"])
        assert holds([result.model_dump(mode="json") for result in rig.feed()], expected["feed"])
        with rig.store.read() as connection:
            assert keys.find(connection, expected["key_digest"]).role == "admin"
            key = complaints.find(connection, "whole/१").key
            assert rig.store.photos.numbered(connection, key, 0)[:20] == jpeg()[:20]
        assert isinstance(rig.send("erased", text="again"), Erased)

        rig.send("whole/१", metadata={"cooks": 2})
        rig.work("metadata", "fusion")  # so the photo's and the text's stored vectors must serve
        assert (rig.result("pending").model, rig.result("pending").severity) == ("fridges", "high")
        revised = rig.result("whole/१")
        assert (revised.revision, revised.status, revised.label) == (4, "complete", "medium")


@each_release
def test_its_model_file_scores_as_it_did(folder):
    spec, files = read_archive(folder / "model.thali")
    contents = [Content(metadata={"fridge": state}) for state in ("works", "broken")]
    evidence = Embedder(spec.encoders, files.__getitem__, pick_device("cpu")).embed(contents)
    verdicts = load_scorer(spec, files.__getitem__).score(list(evidence))
    assert [verdict.severity for verdict in verdicts] == ["low", "high"]
