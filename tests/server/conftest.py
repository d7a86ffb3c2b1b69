from uuid import uuid4

import pytest


@pytest.fixture
def api(service):
    with service.http() as client:
        yield client


@pytest.fixture
def new_id():
    return uuid4().hex
