"""No image is built here: Compose reads the files, and their commands run as local processes."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx
import pytest

from tests.support.commands import ROOT, THALI, environment, eventually, thali
from tests.support.programs import find
from tests.support.servers import Redis
from tests.support.services import Cluster, Installation
from thali.settings import Settings

pytestmark = pytest.mark.system

PASSWORDS = {"THALI_POSTGRES_PASSWORD": "first", "THALI_REDIS_PASSWORD": "second"}
POOLS = ("image", "text", "metadata", "fusion")


def compose_config(*overrides, env=PASSWORDS):
    """In a copy of the files, with everything in `.env`, as the guide says."""
    lines = env | {"COMPOSE_FILE": ":".join(["docker-compose.yml", *overrides])}
    command = [find("docker-compose"), "--profile", "*", "config", "--format", "json"]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "docker-compose.yml", folder)
        shutil.copytree(ROOT / "deploy", Path(folder, "deploy"))
        Path(folder, ".env").write_text("".join(f"{name}={v}\n" for name, v in lines.items()))
        return subprocess.run(
            command, cwd=folder, env=environment(), capture_output=True, text=True
        )


def services(*overrides, env=PASSWORDS):
    done = compose_config(*overrides, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(missing):
    refused = compose_config(env=PASSWORDS | {missing: ""})
    assert refused.returncode != 0
    assert missing in refused.stderr


def test_only_the_api_is_published_and_only_on_loopback_and_all_can_scale():
    found = services()
    published = {
        name: each["ports"][0]["host_ip"] for name, each in found.items() if "ports" in each
    }
    assert published == {"api": "127.0.0.1"}
    assert not any("container_name" in service for service in found.values())
    assert {name for name, service in found.items() if "healthcheck" not in service} == {"migrate"}


def test_every_setting_reaches_each_of_thalis_containers():
    names = [field.alias for field in Settings.model_fields.values()]
    given = {name: f"my-{name}" for name in (*names, "AWS_ENDPOINT_URL", "HF_HUB_OFFLINE")}
    found = services(env=PASSWORDS | given)
    for name in ("migrate", "api", *POOLS, "audio"):
        assert given.items() <= found[name]["environment"].items()


def test_the_api_is_on_a_network_that_lets_its_alerts_out():
    config = json.loads(compose_config().stdout)
    own = [config["networks"][name] for name in config["services"]["api"]["networks"]]
    assert any(not network.get("internal") for network in own)


def test_every_log_is_rotated_and_that_of_postgres_quotes_no_statement():
    found = services("deploy/compose.gpu.yml")
    assert all(service["logging"]["options"]["max-size"] for service in found.values())
    assert "log_min_error_statement=panic" in found["postgres"]["command"]


def test_no_documented_command_leaves_out_a_file_and_so_recreates_a_container():
    guide = (ROOT / "docs/deployment.md").read_text()
    assert set(re.findall(r"^docker compose (\S+)", guide, re.MULTILINE)) == {"up", "exec"}


def test_the_gpu_override_gives_each_worker_a_card_of_its_own():
    found = services("deploy/compose.gpu.yml", env=PASSWORDS | {"THALI_TEXT_GPU": "2"})
    cards = {
        name: service["deploy"]["resources"]["reservations"]["devices"][0]["device_ids"]
        for name, service in found.items()
        if "deploy" in service
    }
    assert cards == {"image": ["0"], "image-2": ["1"], "text": ["2"], "audio": ["0"]}
    assert found["audio"]["command"] == ["worker", "audio"]
    for key in ("command", "environment", "build"):
        assert found["image-2"][key] == found["image"][key]


def test_the_servers_are_opened_to_other_hosts_only_on_a_named_address():
    override = "deploy/compose.remote-workers.yml"
    assert compose_config(override).returncode != 0
    found = services(override, env=PASSWORDS | {"THALI_PRIVATE_ADDRESS": "127.0.0.2"})
    assert {found[name]["ports"][0]["host_ip"] for name in ("postgres", "redis")} == {"127.0.0.2"}


def test_the_files_own_commands_and_environment_score_a_complaint(tmp_path, postgres):
    found = services()
    database = postgres.new_database().rpartition("/")[2]
    with Redis(found["redis"]["command"][1:]) as redis, Installation(tmp_path) as local:

        def localised(value):
            if value == "8000":
                return str(local.port)
            return (
                value.replace("postgres:5432/thali", f"127.0.0.1:{postgres.port}/{database}")
                .replace("redis:6379", f"127.0.0.1:{redis.port}")
                .replace("0.0.0.0", "127.0.0.1")
                .replace(":8000", f":{local.port}")
            )

        def settings(name):
            own = {key: localised(value) for key, value in found[name]["environment"].items()}
            return own | {"THALI_HOME": tmp_path / name}

        assert thali(*found["migrate"]["command"], env=settings("migrate")).returncode == 0
        started = {
            name: local.launch(*map(localised, found[name]["command"]), env=settings(name))
            for name in ("api", *POOLS)
        }
        key = thali("keys", "create", "a", "--role", "admin", env=settings("api")).stdout.strip()
        started["api"].wait_until(local.is_ready)
        for pool in POOLS:
            Cluster.await_worker(started[pool])
        for name in ("api", "image"):
            _, program, *arguments = map(localised, found[name]["healthcheck"]["test"])
            command = [{"python": sys.executable, "thali": THALI}[program], *arguments]
            probe = partial(subprocess.run, command, env=environment(settings(name)))
            eventually(lambda probe=probe: probe().returncode == 0, 30, f"{name} to be healthy")

        reply = httpx.post(
            f"{local.url}/v1/complaints?wait=120",
            headers={"Authorization": f"Bearer {key}"},
            data={"text": "Five children fainted after the meal", "district": "Saran"},
            files={"photos": (ROOT / "docs/examples/photos/meal.jpg").read_bytes()},
            timeout=130,
        )
        result = reply.json()["result"]
        assert result["severity"] == "critical"
        assert {part["state"] for part in result["modalities"].values()} == {"done"}
