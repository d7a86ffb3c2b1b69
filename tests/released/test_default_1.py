"""default-1, and a model that the first release trained on it, live on in users' databases.

The folder holds their files, and the answers that the first release gave in float32.
"""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.rig import Rig
from thali.domain.evidence import Content
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.pipeline import upgrade
from thali.pools.maintenance.rescoring import queue_rescoring
from thali.registry.lookup import find_model
from thali.settings import Settings
from thali.store import models
from thali.store.store import Store
from thali.training.data.embedding import Embedder
from thali_schema.models import ModelSpec, digested

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("plain_torch")]

FOLDER = Path(__file__).with_name("default-1")
DEFAULT_1, TRAINED = (
    ModelSpec.model_validate_json((FOLDER / name).read_bytes())
    for name in ("model.json", "trained.json")
)


@pytest.fixture(scope="module")
def files():
    plain = {path.name: path.read_bytes() for path in FOLDER.glob("*.safetensors")}
    packed = {path.name: gzip.decompress(path.read_bytes()) for path in FOLDER.glob("*.gz")}
    return digested(plain | packed)[1].__getitem__


@pytest.fixture
def store(tmp_path, empty_database_url, files):
    with closing(Store(Settings.isolated(tmp_path, database_url=empty_database_url))) as store:
        store.migrate(DEFAULT_1, files)
        yield store


@pytest.mark.parametrize("spec", [DEFAULT_1, TRAINED], ids=lambda spec: spec.name)
def test_it_scores_as_it_did(spec, files):
    expected = json.loads((FOLDER / "expected.json").read_text("utf-8"))[spec.name]
    evidence = Embedder(spec.encoders, files, pick_device("cpu")).embed(map(Content, expected))
    verdicts = load_scorer(spec, files).score(list(evidence))
    for verdict, stored in zip(verdicts, expected.values(), strict=True):
        assert verdict.severity == stored["severity"]
        assert verdict.probabilities == pytest.approx(stored["probabilities"], abs=0.002)


def test_an_upgrade_moves_to_default_2_and_scores_the_history_again(store):
    rig = Rig(store)
    rig.send("c", text="chawal me kankad nikle")
    rig.work()
    assert (rig.result("c").model, rig.result("c").violations) == ("default-1", [])

    upgrade.migrate(store)
    queue_rescoring(store)
    rig.work()

    assert rig.result("c").model == "default-2"
    assert [violation.category for violation in rig.result("c").violations] == ["contamination"]


def test_an_upgrade_can_be_rolled_back_for_good(store):
    upgrade.migrate(store)
    with store.write() as connection:
        models.roll_back(connection, "operator")
    upgrade.migrate(store)
    assert find_model(store, None).name == "default-1"


def test_an_upgrade_leaves_a_promoted_model_active(store, files):
    with store.write() as connection:
        models.add(connection, TRAINED, files)
        models.promote(connection, TRAINED.name, "default-1", "operator", "forced")
    upgrade.migrate(store)
    assert find_model(store, None) == TRAINED
    assert find_model(store, "default-2").kind == "default"
