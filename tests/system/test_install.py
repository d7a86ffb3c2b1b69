"""thali as users install it: outside the checkout, from a wheel or from git."""

import json
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import ROOT, environment

pytestmark = pytest.mark.system

PACKAGES = ("schema/thali_schema", "api_client/thali_client", "workers/thali")


def run(*command, cwd, check=True):
    env = environment({"THALI_HOME": cwd / "home"})
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


def install(folder, *requirement):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
    run(*pip, "install", "--no-compile", *requirement, cwd=folder)
    return folder / "env" / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_packages_and_is_small(wheel):
    packed = set(zipfile.ZipFile(wheel).namelist())
    for package in map(ROOT.joinpath, PACKAGES):
        files = (p for p in package.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
        assert {str(file.relative_to(package.parent)) for file in files} <= packed
        assert f"{package.name}/py.typed" in packed
    assert wheel.stat().st_size < 12 * 2**20


def test_the_base_package_from_git_gives_the_client_without_torch(tmp_path):
    programs = install(tmp_path, f"git+{ROOT.as_uri()}")
    check = (
        "import importlib.util as u, thali_client; print(thali_client.Client, u.find_spec('torch'))"
    )
    assert run(programs / "python", "-c", check, cwd=tmp_path).stdout.endswith("None\n")
    examples = ROOT / "docs/examples/complaints.csv"
    run(programs / "thali", "import", examples, "--dry-run", cwd=tmp_path)
    refused = run(programs / "thali", "score", examples, cwd=tmp_path, check=False)
    assert (refused.returncode, "[all]" in refused.stderr) == (2, True)


def test_the_wheel_with_all_extras_scores_a_file(tmp_path, wheel):
    programs = install(tmp_path, "--no-deps", wheel)
    # Borrow this environment's libraries, not its link to the checkout: torch is gigabytes.
    (own,) = tmp_path.glob("env/lib/*/site-packages")
    (own / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    where = run(programs / "python", "-c", "import thali; print(thali.__file__)", cwd=tmp_path)
    assert Path(where.stdout.strip()).is_relative_to(own)
    (tmp_path / "a.csv").write_text("id,text\na,Three children were admitted to hospital\n")
    scored = run(programs / "thali", "score", "a.csv", "--format", "jsonl", cwd=tmp_path)
    assert json.loads(scored.stdout)["severity"] == "critical"
