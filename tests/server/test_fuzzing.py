import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.services import Cluster

pytestmark = pytest.mark.system


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(tmp_path, postgres, redis):
    # With no workers, what is sent costs no encoder's time.
    with Cluster(tmp_path, postgres.new_database(), redis.new_database()) as cluster:
        cluster.start(pools=())
        with cluster.http() as api:
            api.post("/v1/complaints", json={"id": "known", "text": "dal"})
        (tmp_path / "schemathesis.toml").write_text(
            '[parameters]\n"query.wait" = 0\nid = "known"\n'
        )
        done = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                f"{cluster.url}/openapi.json",
                *("--header", f"Authorization: Bearer {cluster.key}"),
                *("--checks", "not_a_server_error,response_schema_conformance"),
                *("--phases", "examples,fuzzing", "--max-examples", "25", "--seed", "1"),
                *("--exclude-method", "DELETE", "--generation-database", "none"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout[-6000:]
