"""A worker's counts. They travel in its heartbeat, so only the API needs to be scraped."""

import math
from collections import Counter

from thali.store.workers import Histogram

BOUNDS = {
    "batch_size": (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, math.inf),
    "batch_seconds": (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, math.inf),
}
FAILURES = ("outage", "memory", "device", "input", "photo_missing", "stuck", "set_aside")


class BatchMetrics:
    """Its dictionaries never gain keys, so another thread can read them without a lock."""

    def __init__(self) -> None:
        self.histograms = {
            name: Histogram(counts={f"{bound:g}": 0 for bound in bounds})
            for name, bounds in BOUNDS.items()
        }
        self.failures = Counter(dict.fromkeys(FAILURES, 0))

    def batch(self, size: int, seconds: float) -> None:
        for name, value in (("batch_size", size), ("batch_seconds", seconds)):
            old = self.histograms[name]
            counts = {bound: n + (value <= float(bound)) for bound, n in old.counts.items()}
            self.histograms[name] = Histogram(counts=counts, total=old.total + value)
