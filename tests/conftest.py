import pytest

from tests.support.commands import ROOT
from tests.support.rig import open_rig
from tests.support.servers import Postgres
from tests.support.services import Embedded
from thali.settings import sqlite_url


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


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return sqlite_url(tmp_path)
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def rig(tmp_path, database_url):
    with open_rig(tmp_path, database_url) as rig:
        yield rig


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`thali serve` with the default model. Tests share it, so each uses IDs of its own."""
    with Embedded(tmp_path_factory.mktemp("service")) as service:
        yield service.start()
