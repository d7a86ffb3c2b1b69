"""Finds the programs that tests run, and installs those that are missing.

`python -m tests.support.programs` installs them all: from Debian's packages where that is
possible without a password, else from conda-forge into `.services/`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import ROOT

PREFIX = ROOT / ".services"
# Program → its package in Debian and in conda-forge.
PACKAGES = {
    "initdb": ("postgresql", "postgresql"),
    "redis-server": ("redis-server", "redis-server"),
    "docker-compose": (None, "docker-compose"),
    "chromium": ("chromium", None),
    "weed": (None, "seaweedfs"),
}
_ESSENTIAL = ("initdb", "redis-server")


def _locate(program):
    folders = [
        *sorted(PREFIX.glob("*/bin")),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        *os.get_exec_path(),
        "/usr/libexec/docker/cli-plugins",
    ]
    found = shutil.which(program, path=os.pathsep.join(map(str, folders)))
    return found and Path(found)


def find(program):
    """A missing server fails the tests. Outside CI, a missing extra skips those that need it."""
    found = _locate(program)
    if not found and program not in _ESSENTIAL and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")
    if not found:
        raise RuntimeError(f"{program} is missing: run 'make test', or install it")
    return found


def _install_from_debian(package):
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not package or not all(map(shutil.which, ["apt-get", *as_root[:1]])):
        return False
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    steps = (["update"], ["install", "-y", "--no-install-recommends", package])
    return all(subprocess.run([*apt, *step]).returncode == 0 for step in steps)


def _install_from_conda_forge(package):
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not package or not tool:
        return False
    create = [tool, "create", "-y", "-p", PREFIX / package, "--override-channels"]
    return subprocess.run([*create, "-c", "conda-forge", package]).returncode == 0


def install_missing():
    for program, (debian, conda) in PACKAGES.items():
        if not _locate(program):
            print(f"Installing {program}", file=sys.stderr)
            if not (_install_from_debian(debian) or _install_from_conda_forge(conda)):
                print(
                    f"Cannot install {program}: do it yourself, or get micromamba", file=sys.stderr
                )
                if program in _ESSENTIAL:
                    sys.exit(1)


if __name__ == "__main__":
    install_missing()
