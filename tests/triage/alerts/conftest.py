import pytest

from tests.support.scripted import script


@pytest.fixture
def file(rig):
    """Sends a complaint from Saran, unless it is given another place, and has it scored."""
    script(rig)

    def send(complaint_id, text="illness", *, backfill=False, reported_at=None, **fields):
        place = {"state": "Bihar", "district": "Saran", "block": "Mashrakh"} | fields
        metadata = {name: value for name, value in place.items() if value}
        rig.send(
            complaint_id, backfill=backfill, text=text, metadata=metadata, reported_at=reported_at
        )
        rig.work()

    return send


@pytest.fixture
def chain(alerting):
    alerting.add("block", "Bihar", "Saran", "Mashrakh")
    alerting.add("district", "Bihar", "Saran", after=600)
    alerting.add("state", "Bihar", after=1800)
