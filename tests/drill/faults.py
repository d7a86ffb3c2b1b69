"""The faults. Each returns when its harm is done, or when its outage is over.

Each also checks that it really struck, so that a drill cannot pass by missing.
"""

import base64
import json
import signal
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import psutil

from tests.drill import alert_faults, input_faults
from tests.drill.launcher import HANGS, KILLS
from tests.drill.paging import Paging
from tests.drill.site import Site, await_ready
from tests.drill.traffic import Traffic
from tests.support.commands import eventually
from tests.support.rig import jpeg
from tests.support.s3 import S3
from tests.support.servers import Postgres, Redis
from tests.support.voice import spoken


@dataclass
class Scene:
    site: Site
    traffic: Traffic
    paging: Paging
    outage_seconds: float
    postgres: Postgres | None = None
    redis: Redis | None = None
    s3: S3 | None = None
    struck_at: float = 0
    counted: int = 0  # complaints, in the rows so far
    paged: set[str] = field(default_factory=set)  # the critical ones, in the rows so far

    def strike(self):
        """Recovery is timed from the last call of this."""
        self.struck_at = time.monotonic()

    def order(self, pool, order):
        victim = self.site.order(pool, order)
        self.strike()
        return victim

    def await_scoring(self):
        """Wait for all that was sent so far, and one more."""
        ids = [*self.traffic.acknowledged, self.traffic.send()]
        eventually(lambda: all(i in self.traffic.completed_at for i in ids), 120, "the results")


@contextmanager
def _frozen(process):
    process.popen.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.popen.send_signal(signal.SIGCONT)


def _ends(process, code):
    assert process.popen.wait(120) == code, process.output


def kill_worker(pool, scene):
    _ends(scene.order(pool, "kill"), -signal.SIGKILL)


def kill_audio_worker(scene):
    """The notes are silent: the drill counts them, and does not judge the speech model."""
    site, notes = scene.site, [base64.b64encode(spoken(n)).decode() for n in "ab"]
    victim = site.keep("audio", "worker", "audio")
    site.order("audio", "kill", wait=False)
    sent = scene.traffic.send(audio=notes)
    _ends(victim, -signal.SIGKILL)
    scene.strike()
    scene.await_scoring()
    with site.http() as api:
        heard = api.get(f"/v1/complaints/{sent}").json()["audio"]
    assert [note["state"] for note in heard] == ["done", "done"]
    site.drop("audio")


def kill_api(scene):
    scene.strike()
    scene.site.running["api"].kill()


def freeze_worker(pool, order, scene):
    """Another worker must get through all the work while the first is still frozen."""
    await_ready(scene.site.keep("spare", "worker", pool))
    victim = scene.order(pool, order)
    eventually(lambda: psutil.Process(victim.pid).status() == "stopped", what="the freeze")
    scene.await_scoring()
    victim.popen.send_signal(signal.SIGCONT)
    time.sleep(1)  # its stale write comes now
    assert victim.popen.poll() is None, victim.output
    scene.site.drop("spare")


def restart_redis(scene):
    scene.redis.process.kill()
    scene.redis.stop()
    time.sleep(scene.outage_seconds)
    scene.redis.start()
    scene.strike()


def empty_redis(scene):
    scene.strike()
    for _ in range(10):
        scene.redis.client().flushall()
        time.sleep(0.1)


def freeze_redis(scene):
    """Scoring must go on, too, while Redis is still frozen."""
    with _frozen(scene.redis.process):
        scene.strike()
        time.sleep(scene.outage_seconds)
        scene.await_scoring()


def crash_postgres(scene):
    scene.order("metadata", "dawdle")  # so that a batch is certainly in hand
    postmaster = psutil.Process(scene.postgres.process.pid)
    postmaster.suspend()
    backends = postmaster.children()
    for process in (*backends, postmaster):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    scene.postgres.process.popen.wait()
    time.sleep(scene.outage_seconds)
    scene.postgres.start()
    assert "automatic recovery" in scene.postgres.process.output
    scene.strike()


def send_bad_photo(mark, scene):
    scene.order("image", "pause")  # so that it shares its batch
    scene.traffic.bad_photos.add(scene.traffic.send(jpeg() + mark))


def stick(order, code, scene):
    _ends(scene.order("image", order), code)


def run_out_of_memory(scene):
    victim = scene.order("metadata", "run_out_of_memory")
    victim.wait_until(lambda: "out of memory" in victim.output, 60)


def lose_the_device(scene):
    _ends(scene.order("image", "lose_the_device"), 2)


def lose_the_photo_store(scene):
    site, store = scene.site, scene.site.env["THALI_PHOTO_STORE"]
    site.drop("image")  # so that photos reach the bucket before they are read
    before = len(scene.s3.names(store))
    eventually(lambda: len(scene.s3.names(store)) > before + 3, what="photos in the bucket")
    with _frozen(scene.s3.process):
        worker = site.keep("image", "worker", "image")
        worker.wait_until(lambda: "photo store is unavailable" in worker.output, 120)
    scene.strike()


def outlive_the_lease(scene):
    """An idle second worker would take the batch if the lease were not renewed."""
    await_ready(spare := scene.site.keep("spare", "worker", "metadata"))
    workers = (spare, scene.site.running["metadata"])
    marks = [len(worker.output) for worker in workers]
    scene.order("metadata", "dawdle")
    scene.await_scoring()
    for worker, mark in zip(workers, marks, strict=True):
        assert '"attempt": 2' not in worker.output[mark:], "the batch was done twice"
    assert scene.site.drop("spare") == 0


def terminate(scene):
    victim = scene.order("image", "terminate")
    _ends(victim, 0)
    last = [json.loads(line) for line in victim.output.splitlines() if '"done"' in line][-1]
    assert last["seconds"] >= 1, "the batch in hand was not finished"


def kill_embedded(scene):
    _ends(scene.order("image", "kill"), -signal.SIGKILL)


CLUSTER = {
    **{
        f"`kill -9` of the {pool} worker, mid-batch": partial(kill_worker, pool)
        for pool in ("image", "text", "metadata", "fusion")
    },
    "`kill -9` of the audio worker, mid-note": kill_audio_worker,
    "`kill -9` of the API": kill_api,
    "`kill -9` of the API, mid-alert": alert_faults.kill_api_in_delivery,
    "an alert's receiver down": alert_faults.stop_receiver,
    "an alert's receiver hanging": alert_faults.hang_receiver,
    "a worker frozen past its lease": partial(freeze_worker, "metadata", "freeze"),
    "a worker frozen with the feed locked": partial(
        freeze_worker, "fusion", "freeze_before_commit"
    ),
    "a batch that outlives its lease": outlive_the_lease,
    "Redis restarted": restart_redis,
    "Redis emptied": empty_redis,
    "Redis frozen": freeze_redis,
    "Postgres crashed": crash_postgres,
    "a photo that kills the process": partial(send_bad_photo, KILLS),
    "a stuck batch, spinning": partial(stick, "spin", 2),
    "out of memory": run_out_of_memory,
    "a device error": lose_the_device,
    "the photo store unreachable": lose_the_photo_store,
    "SIGTERM, mid-batch": terminate,
    "the longest place names": input_faults.send_longest_names,
    "a row that Postgres refuses": input_faults.send_refused_row,
    "a complaint sent again after a refusal": input_faults.send_again_after_a_refusal,
    "messages sent twice, all at once": input_faults.send_messages_twice,
    "the clock stepped back a day": input_faults.step_the_clock_back,
    "a flood, and long texts": input_faults.flood,
}
SLOW = {
    "a photo of 100,000 scans": input_faults.send_stuck_photo,
    "sixteen 58 MB uploads at once": input_faults.crowd_the_api,
    "a photo that always hangs": partial(send_bad_photo, HANGS),
    "a stuck batch, holding the GIL": partial(stick, "hang_with_the_gil", 1),
}
EMBEDDED = {"embedded mode killed, mid-batch": kill_embedded}
