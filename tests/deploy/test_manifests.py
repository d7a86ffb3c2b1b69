"""As far as manifests and alert rules can be checked without a cluster."""

import os
import re
import shutil
import subprocess

import pytest
import yaml
from kubernetes_validate import validate

from tests.support.commands import ROOT
from thali.cli.main import main
from thali_schema.words import Pool

KUBERNETES = "1.33"


def run(program, *args):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *args], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def manifests():
    return list(yaml.safe_load_all(run("kubectl", "kustomize", "deploy/kubernetes")))


def of_kind(manifests, kind):
    return {each["metadata"]["name"]: each["spec"] for each in manifests if each["kind"] == kind}


def test_the_manifests_fit_kubernetes_own_schemas(manifests):
    for manifest in manifests:
        if "keda.sh" not in manifest["apiVersion"]:
            validate(manifest, KUBERNETES, strict=True)


def test_each_pool_has_a_deployment_with_probes_and_a_scaler_on_its_own_backlog(manifests):
    deployments, scalers = of_kind(manifests, "Deployment"), of_kind(manifests, "ScaledObject")
    for pool in Pool:
        [container] = deployments[pool]["template"]["spec"]["containers"]
        assert container["args"][:2] == ["worker", pool]
        assert {"startupProbe", "readinessProbe", "livenessProbe"} <= container.keys()
        assert ("cuda" in container["args"]) == (
            "nvidia.com/gpu" in container["resources"]["limits"]
        )
        assert scalers[pool]["scaleTargetRef"]["name"] == pool
        assert scalers[pool]["triggers"][0]["metadata"]["valueLocation"] == f"pools.{pool}.backlog"


def test_no_probe_ends_a_worker_that_is_loading_and_each_has_a_cpu_limit(manifests):
    for pool in Pool:
        [container] = of_kind(manifests, "Deployment")[pool]["template"]["spec"]["containers"]
        for probe in ("startupProbe", "livenessProbe"):
            assert "--live" in container[probe]["exec"]["command"]
        assert container["resources"]["limits"]["cpu"]


def test_the_api_gets_the_secrets_settings_and_no_policy_keeps_its_alerts_in(manifests):
    [container] = of_kind(manifests, "Deployment")["api"]["template"]["spec"]["containers"]
    assert container["envFrom"] == [{"secretRef": {"name": "thali"}}]
    assert not of_kind(manifests, "NetworkPolicy")


def test_an_audio_pod_that_is_scaled_away_has_time_to_finish_its_note(manifests):
    pod = of_kind(manifests, "Deployment")["audio"]["template"]["spec"]
    assert pod["terminationGracePeriodSeconds"] == 600


@pytest.mark.parametrize("failing", ["rollout", "exec", "nothing"])
def test_the_guide_stores_the_scalers_key_only_if_it_got_one(tmp_path, failing):
    guide = (ROOT / "docs/operations.md").read_text()
    [steps] = re.findall(r"```sh\n(kubectl .*?)```", guide, re.DOTALL)
    stand_in = f'kubectl() {{ echo "$*" >> calls; [ "$3" != {failing} ] && echo KEY; }}\n'
    subprocess.run(["bash", "-c", stand_in + steps], cwd=tmp_path, env={"PATH": os.defpath})
    stored = re.findall("thali-scaler --from-literal=key=(.*)", (tmp_path / "calls").read_text())
    assert stored == (["KEY"] if failing == "nothing" else [])


def test_every_command_in_the_manifests_parses(manifests):
    for deployment in of_kind(manifests, "Deployment").values():
        pod = deployment["template"]["spec"]
        for container in pod["containers"] + pod.get("initContainers", []):
            probes = (v for name, v in container.items() if name.endswith("Probe") and "exec" in v)
            for name, *args in [container["args"], *(p["exec"]["command"][1:] for p in probes)]:
                assert main.get_command(None, name).make_context(name, args)


def test_the_alerts_fire_for_a_sick_service_and_not_for_a_healthy_one():
    assert "SUCCESS" in run("promtool", "test", "rules", "deploy/prometheus/alerts.test.yml")


def test_the_operations_page_explains_every_alert():
    alerts = set(re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text()))
    assert alerts == set(
        re.findall(r"`(Thali[A-Z]\w+)`", (ROOT / "docs/operations.md").read_text())
    )
