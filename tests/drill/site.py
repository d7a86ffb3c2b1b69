"""An installation whose processes run under the saboteur, and start again when they end."""

import signal
import sys
import threading
import time

from tests.support.commands import ROOT, THALI, Process, eventually
from tests.support.services import Installation
from thali.pipeline import upgrade

_RESTART_SECONDS = 0.5


class Site(Installation):
    def __init__(self, folder, env=None):
        self.orders = folder / "orders"
        self.orders.mkdir(parents=True)
        quiet = {"DRILL_ORDERS": self.orders, "THALI_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}
        super().__init__(folder, quiet | (env or {}))
        self.running = {}
        self._commands = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()
        store = self.store()
        upgrade.migrate(store)
        store.close()
        self.key = self.new_key("drill", "admin")

    def __exit__(self, *_):
        self._closing.set()
        self._supervisor.join()
        for process in self.processes:
            process.kill()

    def launch(self, *args, env=None):
        program = [THALI] if args[0] == "api" else [sys.executable, "-m", "tests.drill.launcher"]
        log = self.folder / f"{len(self.processes)}-{'-'.join(map(str, args[:2]))}.log"
        process = Process([*program, *args], log, self.env | (env or {}), cwd=ROOT)
        self.processes.append(process)
        return process

    def keep(self, name, *args):
        """Run a command, as a container with a restart policy would, in a home of its own."""
        home = {} if args[0] == "serve" else {"THALI_HOME": self.folder / f"home-{name}"}
        with self._lock:
            self._commands[name] = args, home
            self.running[name] = self.launch(*args, env=home)
        return self.running[name]

    def drop(self, name):
        with self._lock:
            del self._commands[name]
            process = self.running.pop(name)
        process.popen.send_signal(signal.SIGCONT)
        return process.stop()

    def start_cluster(self, pools=("image", "text", "metadata", "fusion")):
        started = [self.keep(pool, "worker", pool) for pool in pools]
        self.keep("api", "api", "--port", self.port).wait_until(self.is_ready)
        for worker in started:
            await_ready(worker)
        return self

    def order(self, pool, order, wait=True):
        """Sabotage the pool's next batch, and give the process that took it."""
        pid = self.orders / f"{pool}.pid"
        pid.unlink(missing_ok=True)
        (self.orders / "draft").write_text(order)
        (self.orders / "draft").rename(self.orders / pool)
        if not wait:
            return None
        victim = int(eventually(lambda: pid.exists() and pid.read_text(), 120, f"a {pool} batch"))
        return next(process for process in reversed(self.processes) if process.pid == victim)

    def _supervise(self):
        while not self._closing.wait(0.1):
            with self._lock:
                for name, (args, home) in self._commands.items():
                    if self.running[name].popen.poll() is not None:
                        time.sleep(_RESTART_SECONDS)
                        self.running[name] = self.launch(*args, env=home)


def await_ready(worker):
    worker.wait_until(lambda: "worker ready" in worker.output)
