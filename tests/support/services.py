"""thali's own processes: `thali serve`, or an API with separate workers."""

from contextlib import closing

import httpx

from tests.support.commands import THALI, Process, free_port
from thali.pipeline import upgrade
from thali.settings import Settings, sqlite_url
from thali.store import keys
from thali.store.scope import Scope
from thali.store.store import Store
from thali_schema.words import Pool, Role

USUAL_POOLS = tuple(pool for pool in Pool if not pool.is_optional)
SMALL_SPEECH_MODEL = {"THALI_SPEECH_MODEL": "openai/whisper-tiny"}


class Installation:
    """Processes that share one set of settings. Leaving it stops them all."""

    def __init__(self, folder, env=None):
        self.folder = folder
        self.env = {"THALI_HOME": str(folder / "home"), **SMALL_SPEECH_MODEL, **(env or {})}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self.key = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.popen.terminate()
        for process in self.processes:
            process.stop()

    def store(self):
        home = self.folder / "home"
        url = self.env.get("THALI_DATABASE_URL") or sqlite_url(home)
        return Store(Settings.isolated(home, database_url=url))

    def new_key(self, name, role, state=None, district=None):
        with closing(self.store()) as store, store.write() as connection:
            return keys.create(connection, keys.Caller(name, Role(role), Scope(state, district)))

    def http(self, key=None):
        headers = {"Authorization": f"Bearer {key or self.key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120)

    def launch(self, *args, env=None):
        log = self.folder / f"{len(self.processes)}-{args[0]}.log"
        process = Process([THALI, *args], log, self.env | (env or {}))
        self.processes.append(process)
        return process

    def is_ready(self):
        try:
            return httpx.get(f"{self.url}/readyz").status_code == 200
        except httpx.TransportError:
            return False


class Embedded(Installation):
    def start(self):
        self.server = self.launch("serve", "--port", self.port)
        self.server.wait_until(self.is_ready)
        self.key = (self.folder / "home" / "api-key").read_text().strip()
        return self


class Cluster(Installation):
    def __init__(self, folder, database_url, broker_url, env=None):
        urls = {"THALI_DATABASE_URL": database_url, "THALI_BROKER_URL": broker_url}
        super().__init__(folder, urls | (env or {}))
        self.workers = {pool: [] for pool in Pool}
        with closing(self.store()) as store:
            upgrade.migrate(store)
        self.key = self.new_key("admin", "admin")

    def start(self, pools=USUAL_POOLS):
        starting = [self.start_worker(pool, wait=False) for pool in pools]
        self.start_api()
        for worker in starting:
            self.await_worker(worker)
        return self

    def start_api(self):
        self.api = self.launch("api", "--port", self.port)
        self.api.wait_until(self.is_ready)

    def start_worker(self, pool, *options, wait=True):
        # A home of its own: workers on other nodes share no folder with the API.
        home = self.folder / f"home-{len(self.processes)}"
        worker = self.launch("worker", pool, *options, env={"THALI_HOME": home})
        self.workers[pool].append(worker)
        if wait:
            self.await_worker(worker)
        return worker

    @staticmethod
    def await_worker(worker):
        worker.wait_until(lambda: "worker ready" in worker.output)
