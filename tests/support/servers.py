"""A Postgres and a Redis of one's own, on free ports of this machine."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path
from uuid import uuid4

import psycopg2
import redis

from tests.support.commands import Process, free_port
from tests.support.programs import find


class _Server:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="thali-server-"))
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def stop(self):
        self.process.stop()


class Postgres(_Server):
    def __init__(self, durable=False):
        """Benchmarks and crash tests need `durable`; other tests are quicker without."""
        super().__init__()
        self.programs = find("initdb").resolve().parent
        self._settings = [] if durable else ["-c", "fsync=off"]
        self._account = {"cwd": self.folder}
        if os.geteuid() == 0:  # Postgres will not run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._account |= {"user": nobody.pw_uid, "group": nobody.pw_gid}
        self._data = self.folder / "data"
        options = ["-U", "thali", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        initdb = [self.programs / "initdb", "-D", self._data, *options]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self._account)

    def start(self):
        where = ["-D", self._data, "-h", "127.0.0.1", "-p", self.port, "-k", self.folder]
        command = [self.programs / "postgres", *where, *self._settings]
        self.process = Process(command, self.folder / "log", **self._account)
        self.process.wait_until(self._answers, 60)

    def stop(self):
        self.process.popen.send_signal(signal.SIGINT)  # does not wait for clients to leave
        self.process.popen.wait()

    def url(self, database="postgres"):
        return f"postgresql://thali@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        name = f"thali_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def execute(self, statement):
        with closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement)

    def _answers(self):
        try:
            self.execute("SELECT 1")
        except psycopg2.OperationalError:
            return False
        return True


class Redis(_Server):
    def __init__(self, options=("--save", "")):
        super().__init__()
        self._options = options
        self._databases = count(1)

    def start(self):
        where = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder]
        self.process = Process([find("redis-server"), *self._options, *where], self.folder / "log")
        self.process.wait_until(lambda: "Ready to accept" in self.process.output, 60)

    def stop(self):
        super().stop()
        self.process.log.unlink()

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def new_database(self):
        """Installations that share this server must not take each other's wake-ups."""
        return f"redis://127.0.0.1:{self.port}/{next(self._databases)}"

    def client(self):
        return redis.Redis.from_url(self.url)
