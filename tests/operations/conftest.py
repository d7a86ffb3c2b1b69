from contextlib import contextmanager

import pytest

from tests.drill.small import small_encoder
from tests.support.rig import open_rig
from tests.support.s3 import S3
from thali.pipeline.embed import Embed
from thali.pipeline.stage import Stage
from thali.settings import sqlite_url
from thali_schema.words import Modality, Pool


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
            rig.stages[Pool.IMAGE] = Stage(rig.store, step, rig.wake)
            yield rig

    return opened


@pytest.fixture
def rig(new_rig, database_url):
    with new_rig(database_url) as rig:
        yield rig
