"""Runs `thali …` with a saboteur round each model. The product has no such switch.

A file named after a pool, in the folder DRILL_ORDERS, says what befalls that pool's next batch.
"""

import ctypes
import hashlib
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import Engine, event

from tests.drill.small import use_small_network
from thali.cli.main import main
from thali.domain.errors import DeviceFault
from thali.domain.evidence import Encoder
from thali.pools import steps
from thali.settings import Settings

KILLS, HANGS = b"this photo kills", b"this photo hangs"


def _spin():
    while True:
        pass


class Saboteur(Encoder):
    def __init__(self, real, pool):
        self._real = real
        self._orders = Path(os.environ["DRILL_ORDERS"], pool)
        self._lasting = None
        self._warm = pool == "audio"  # it is loaded for its first note
        self.batch_limit = getattr(real, "batch_limit", None)

    def encode(self, contents):
        photos = [photo for content in contents for photo in content.photos]
        if any(photo.endswith(KILLS) for photo in photos):
            self.kill()
        if any(photo.endswith(HANGS) for photo in photos):
            self.hang()
        self._obey(len(contents))
        return self._real.encode(contents)

    def score(self, batch):
        self._obey(len(batch))
        return self._real.score(batch)

    def transcribe(self, data, beat):
        self._obey(1)
        return self._real.transcribe(data, beat)

    def _obey(self, size):
        if self._lasting:
            self._lasting(size)
        elif self._warm and self._orders.exists():
            taken = self._orders.with_suffix(".taken")
            try:
                self._orders.rename(taken)
            except FileNotFoundError:  # another worker was quicker
                return
            order = taken.read_text()
            self._orders.with_suffix(".pid").write_text(str(os.getpid()))
            getattr(self, order)()
        self._warm = True  # the first call is the worker's own check, not a batch

    def kill(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def freeze(self):
        signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)

    def freeze_before_commit(self):
        worker, done = threading.get_ident(), []

        @event.listens_for(Engine, "commit")
        def freeze_once(_):
            if threading.get_ident() == worker and not done:
                done.append(True)
                self.freeze()

    def terminate(self):
        os.kill(os.getpid(), signal.SIGTERM)
        self.pause()

    def hang(self):
        ThreadPoolExecutor().submit(threading.Event().wait).result()

    def spin(self):
        ThreadPoolExecutor().submit(_spin).result()

    def hang_with_the_gil(self):
        ctypes.PyDLL(None).sleep(3600)

    def toil(self):
        """Computes, as for a long voice note, until the order's file is removed."""
        while self._orders.with_suffix(".taken").exists():
            hashlib.sha256(bytes(2**22))

    def pause(self):
        time.sleep(1)

    def dawdle(self):
        time.sleep(1.15 * Settings.from_environment().lease_seconds)

    def run_out_of_memory(self):
        def only_one_fits(size):
            if size > 1:
                raise MemoryError

        self._lasting = only_one_fits
        time.sleep(2)  # so that a batch of several builds up

    def lose_the_device(self):
        def broken(_=None):
            raise DeviceFault("the GPU fell off the bus")

        self._lasting = broken
        broken()


if __name__ == "__main__":
    use_small_network()
    load_encoder, load_scorer = steps.load_encoder, steps.load_scorer
    steps.load_encoder = lambda spec, *rest: Saboteur(load_encoder(spec, *rest), spec.modality)
    steps.load_scorer = lambda *given: Saboteur(load_scorer(*given), "fusion")
    load_transcriber = steps._load_transcriber
    steps._load_transcriber = lambda *a, **k: Saboteur(load_transcriber(*a, **k), "audio")
    main(prog_name="thali")
