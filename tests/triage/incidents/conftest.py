from datetime import timedelta

import pytest

from tests.support.rig import MONDAY


@pytest.fixture
def report(rig):
    """Files a complaint and gives it a level. `day` counts from a Monday."""

    def file(complaint_id, level="high", day=0, text=None, photos=(), **fields):
        fields = {"meal_date": str(MONDAY + timedelta(day)), **fields}
        rig.send(complaint_id, text=text, photos=list(photos), metadata=fields)
        rig.label(complaint_id, level)

    return file


@pytest.fixture
def officer(visitor):
    return visitor()


@pytest.fixture
def listed(officer):
    return lambda who=officer, **query: who.api("/incidents", **query).json()["incidents"]
