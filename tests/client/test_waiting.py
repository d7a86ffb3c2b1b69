import json

import pytest

from tests.support.commands import THALI, Process
from tests.support.rig import OFFICER, open_rig
from tests.support.services import Cluster
from thali.pipeline import amend
from thali_client import Client, errors

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def site(postgres, redis, tmp_path_factory):
    """An API whose pools work only when the test says so."""
    folder, url = tmp_path_factory.mktemp("waiting"), postgres.new_database()
    with open_rig(folder, url) as rig, Cluster(folder, url, redis.new_database()) as api:
        api.start(pools=())
        with Client(api.url, api.key) as client:
            yield rig, api, client


def test_a_result_counts_only_once_it_has_seen_every_part(site, name):
    rig, _, client = site

    def assert_nothing_to_show():
        with pytest.raises(errors.WaitTimeout):
            client.wait(name, timeout=0.01)
        assert client.results([name, "unknown"]) == {}

    client.submit(id=name, metadata={"days_without_meal": 1})
    assert_nothing_to_show()
    rig.work()
    assert client.wait(name).severity == "medium"

    list(client.submit_many([{"id": name, "metadata": {"children_ill": 4}}], backfill=True))
    assert client.get(name).result.severity == "medium"
    assert_nothing_to_show()
    rig.work()
    assert client.wait(name).severity == "critical"
    assert client.results([name, "unknown"]) == {name: client.wait(name)}


def test_import_prints_a_long_files_results_in_its_order_and_names_the_erased(site, name, tmp_path):
    rig, api, client = site
    ids = [f"{name}-{n}" for n in range(1100, 0, -1)]
    (tmp_path / "a.csv").write_text("id,children_ill\n" + "".join(f"{id},1\n" for id in ids))
    command = [THALI, "import", tmp_path / "a.csv", "--wait", "--out", tmp_path / "a.jsonl"]
    env = {"THALI_URL": api.url, "THALI_API_KEY": api.key}
    importer = Process(command, tmp_path / "log", env)
    importer.wait_until(lambda: "1,100 new" in importer.output)
    amend.erase(rig.store, OFFICER, erased := ids.pop(700))
    rig.work()
    assert importer.popen.wait(60) == 0
    printed = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert [(r["complaint_id"], r["severity"]) for r in printed] == [(id, "critical") for id in ids]
    assert f"no result for '{erased}'" in importer.output
    assert list(client.results(ids)) == ids
