"""Installs the last commit as a user would, then scores a photo and a text with an empty cache.

python -m tests.fresh_install [newest] [lowest] [--test tests/server]

Each end of the ranges in `pyproject.toml` downloads gigabytes, so this is no part of the tests.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import click
from uv import find_uv_bin

from tests.support.commands import ROOT, environment

RESOLUTIONS = {"newest": "highest", "lowest": "lowest-direct"}
COMPLAINTS = "id,text,photo\nphoto,,meal.jpg\ntext,Three children were admitted to hospital,\n"
LEVELS = {"photo": "low", "text": "critical"}


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


def install(folder, end):
    """Gives the environment's programs, and the file of the versions that it got."""
    python, versions = folder / "env/bin/python", folder / "versions.txt"
    uv("venv", "--python", sys.executable, folder / "env")
    wanted = [ROOT / "pyproject.toml", "--extra", "all", "--resolution", RESOLUTIONS[end]]
    bare = ["--no-annotate", "--no-header"]
    uv("pip", "compile", *wanted, *bare, "--python", python, "-o", versions)
    uv("pip", "install", "--python", python, "-c", versions, f"thali[all] @ git+{ROOT.as_uri()}")
    return python.parent, versions


def score(folder, programs):
    shutil.copy(ROOT / "docs/examples/photos/meal.jpg", folder)
    (folder / "complaints.csv").write_text(COMPLAINTS)
    # With int8 named, a fall back to a slower path is an error.
    settings = {"THALI_HOME": folder, "THALI_CACHE": folder / "cache", "THALI_PRECISION": "int8"}
    command = [programs / "thali", "score", "complaints.csv", "--format", "jsonl"]
    printed = subprocess.check_output(command, cwd=folder, env=environment(settings), text=True)
    levels = {row["complaint_id"]: row["severity"] for row in map(json.loads, printed.splitlines())}
    exported = len(list(folder.glob("cache/compiled/*/network.onnx")))
    if levels != LEVELS or exported != 2:
        raise click.ClickException(f"got {levels}, with {exported} of 2 networks exported")


def run_tests(folder, programs, versions, paths):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    tools = [t for t in project["optional-dependencies"]["dev"] if not t.startswith("thali")]
    uv("pip", "install", "--python", programs / "python", "-c", versions, *tools)
    env = environment({"THALI_CACHE": folder / "cache"})
    subprocess.run([programs / "python", "-m", "pytest", *paths], cwd=ROOT, env=env, check=True)


@click.command()
@click.argument("ends", nargs=-1, type=click.Choice(list(RESOLUTIONS)))
@click.option("--test", "paths", multiple=True, help="Run these tests on those versions too.")
def main(ends, paths):
    for end in ends or RESOLUTIONS:
        with tempfile.TemporaryDirectory(prefix="thali-install-") as folder:
            programs, versions = install(Path(folder), end)
            print(f"The {end} versions:", *versions.read_text().split(), flush=True)
            score(Path(folder), programs)
            print(f"With the {end} versions, a photo and a text got their levels.", flush=True)
            if paths:
                run_tests(Path(folder), programs, versions, paths)


if __name__ == "__main__":
    main()
