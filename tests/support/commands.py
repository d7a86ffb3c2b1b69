"""Runs thali's commands, and other programs, as a user would."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
THALI = str(Path(sys.executable).with_name("thali"))


def environment(env=None):
    """The caller's own installation of thali must not leak in."""
    kept = ("THALI_CACHE",)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("THALI_") or k in kept}
    return inherited | {name: str(value) for name, value in (env or {}).items()}


def thali(*args, env=None, timeout=600, **options):
    """Run a command to its end, in an empty home unless `env` names one."""
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(
            [THALI, *map(str, args)],
            env=environment({"THALI_HOME": home, **(env or {})}),
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            **options,
        )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(look, seconds=60, what="the condition", pause=0.05):
    """Wait for `look` to give something true, and give it."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(pause)
    return found


class Process:
    """A program in the background, with its output in a file."""

    def __init__(self, command, log, env=None, **options):
        self.log = Path(log)
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **options,
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, look, seconds=600):
        """Like `eventually`, but fails at once, with the output, if the program ends."""

        def alive_and_looking():
            if self.popen.poll() is not None:
                raise RuntimeError(f"{self.popen.args} ended:\n{self.output}")
            return look()

        return eventually(alive_and_looking, seconds, f"{self.popen.args} to be ready")

    def stop(self):
        self.popen.terminate()
        try:
            return self.popen.wait(30)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self):
        self.popen.kill()
        return self.popen.wait()
