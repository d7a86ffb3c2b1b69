"""How much work a worker claims at once, in usual parts: what fits its memory and a short time."""

_BATCH_SECONDS = 0.75  # so that live work never waits long behind a batch of backfill
_SMALLEST = 4
_BATCHES_BEFORE_GROWING = 100  # after running out of memory


class BatchSize:
    """`most` is the largest batch that the encoder or scorer can make use of."""

    def __init__(self) -> None:
        self.memory_limit: int | None = None
        self._time_limit = 2 * _SMALLEST
        self._good_batches = 0

    def limit(self, most: int) -> int:
        return min(self._time_limit, self.memory_limit or most)

    def note_out_of_memory(self, size: int) -> None:
        self.memory_limit, self._good_batches = size // 2, 0

    def note_success(self, size: int, seconds: float, most: int) -> None:
        self._good_batches += 1
        if self.memory_limit and self._good_batches % _BATCHES_BEFORE_GROWING == 0:
            self.memory_limit = min(2 * self.memory_limit, most)
        # A small batch is mostly overhead, so its speed is no reason to lower the limit.
        fits = int(size * _BATCH_SECONDS / max(seconds, 1e-6))
        if fits > self._time_limit or seconds > _BATCH_SECONDS:
            cores = max(1, most // 8)  # a multiple of the cores leaves none idle
            rounds = round(min(fits, 4 * self._time_limit) / cores)
            self._time_limit = max(_SMALLEST, cores, rounds * cores)
