import csv
import shutil
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from uuid import uuid4

import pytest

from tests.drill.small import small_encoder
from tests.support.alerts import Alerting, Receiver
from tests.support.commands import ROOT
from tests.support.rig import open_rig
from tests.support.s3 import S3
from tests.support.servers import Postgres, Redis
from tests.support.services import Embedded
from tests.support.visitor import Visitor
from thali.domain.evidence import Content
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.pipeline.embed import Embed
from thali.pools.batch_runner import BatchRunner
from thali.registry import bundled
from thali.settings import sqlite_url
from thali.training.data.embedding import Embedder
from thali_schema.words import Modality, Pool


@pytest.fixture(scope="session")
def shared_data():
    """Real texts, photos and files. Most have no licence, so they are kept outside the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the evaluation data is not in {folder}")
    return folder


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def migrated(tmp_path_factory, request):
    """A migrated database of either kind, for tests to copy: that is quicker than migrating."""

    @cache
    def template(kind):
        folder = tmp_path_factory.mktemp("template")
        if kind == "sqlite":
            with open_rig(folder, sqlite_url(folder)):
                return folder / "thali.db"
        url = request.getfixturevalue("postgres").new_database()
        with open_rig(folder, url):
            return url.rpartition("/")[2]

    return template


@pytest.fixture(params=["sqlite", "postgres"])
def database_kind(request):
    return request.param


@pytest.fixture
def empty_database_url(database_kind, tmp_path, request):
    if database_kind == "sqlite":
        return sqlite_url(tmp_path)
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database_url(database_kind, migrated, tmp_path, request):
    if database_kind == "sqlite":
        shutil.copy(migrated(database_kind), tmp_path)
        yield sqlite_url(tmp_path)
    else:
        postgres = request.getfixturevalue("postgres")
        yield (url := postgres.new_database(template=migrated(database_kind)))
        # Now, while its files are only in memory: deleting them later takes far longer.
        postgres.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def rig(tmp_path, database_url):
    with open_rig(tmp_path, database_url) as rig:
        yield rig


@pytest.fixture
def alerting(rig):
    with Receiver() as receiver:
        yield Alerting(rig, receiver)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`thali serve` with the default model. Tests share it, so each uses IDs of its own."""
    with Embedded(tmp_path_factory.mktemp("service")) as service:
        yield service.start()


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server


@pytest.fixture
def new_rig(tmp_path):
    """Opens rigs with a small image network; by default all on one SQLite file."""

    @contextmanager
    def opened(database_url=None, **settings):
        with open_rig(tmp_path, database_url or sqlite_url(tmp_path), **settings) as rig:
            step = Embed(rig.store, Modality.IMAGE, small_encoder)
            rig.runners[Pool.IMAGE] = BatchRunner(rig.store, step, rig.wake)
            yield rig

    return opened


@pytest.fixture
def small_rig(new_rig, database_url):
    with new_rig(database_url) as rig:
        yield rig


@pytest.fixture
def visitor(rig):
    """Signs in with a new key, or with the role None stays a stranger."""

    def arrive(role="review", state=None, district=None):
        return Visitor(rig).sign_in(role, state, district) if role else Visitor(rig)

    return arrive


@pytest.fixture
def district():
    """Only digits, since random letters can spell a real place."""
    return f"District {uuid4().int % 10**9}"


@pytest.fixture(scope="session")
def embedder():
    return Embedder(bundled.default_spec().encoders, bundled.default_file, pick_device("cpu"))


@pytest.fixture(scope="session")
def scorer():
    return load_scorer(bundled.default_spec(), bundled.default_file)


@pytest.fixture(scope="session")
def judge(embedder, scorer):
    def verdict(text=None, **metadata):
        return scorer.score(list(embedder.embed([Content(text, metadata)])))[0]

    return verdict


@pytest.fixture(scope="session")
def meal_texts(shared_data):
    with (shared_data / "meal-texts" / "complaints.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def checkpoints():
    return import_module("tests.support.checkpoints")  # not at the top: it imports torch


@pytest.fixture(scope="session")
def own_bert(checkpoints, tmp_path_factory):
    return checkpoints.save_letter_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def bert(checkpoints, tmp_path_factory):
    return checkpoints.save_bert(tmp_path_factory.mktemp("own") / "bert", seed=0)


@pytest.fixture(scope="session")
def resnet(checkpoints, tmp_path_factory):
    return checkpoints.save_resnet(tmp_path_factory.mktemp("own") / "resnet")


@pytest.fixture
def plain_torch(monkeypatch):
    """For tests whose subject is not the runtime: it spares them the compiling."""
    monkeypatch.setenv("THALI_PRECISION", "float32")
