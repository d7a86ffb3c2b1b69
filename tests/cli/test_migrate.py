import pytest

from tests.support.commands import thali
from thali.store import keys
from thali.store.keys import Caller
from thali.store.scope import Scope
from thali_schema.words import Role

pytestmark = pytest.mark.system


def test_migrate_names_the_keys_and_counts_the_complaints_that_have_no_district(rig, database_url):
    rig.send("c", text="Children vomited", metadata={"district": "Champaran"})
    with rig.store.write() as connection:
        keys.create(connection, Caller("office", Role.REVIEW, Scope("Bihar", "Champaran")))
    said = thali("migrate", env={"THALI_DATABASE_URL": database_url}).stderr
    assert "Replace the key" in said and "Unplaced: 1 open" in said
