"""A decoder process. It reads pickled jobs, and answers each with its result or a `BadInput`."""

import os
import pickle
import sys
from collections.abc import Callable

from PIL import Image

from thali.decoding import bounds
from thali.decoding.reading import prepare_pillow
from thali.domain import phash
from thali.domain.errors import BadInput
from thali.domain.photos import DAMAGED, TOO_MUCH_MEMORY


def main(cpu_seconds: float) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    prepare_pillow()
    phash.phash_of(Image.new("L", (1, 1)))  # NumPy takes its buffers at the first product
    bounds.confine()
    bounds.require_room()
    for stream in (1, 2):  # from here on, a library's messages could quote a photo
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    answer: object = "ready"
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        bounds.require_room()
        answer = _answer(pickle.load(sys.stdin.buffer), cpu_seconds)


def _answer(job: Callable[[], object], cpu_seconds: float) -> object:
    try:
        with bounds.cpu_limit(cpu_seconds), bounds.native_memory_errors():
            return job()
    except BadInput as error:
        return BadInput(error.cause)  # with no traceback, which would keep the pixels alive
    except MemoryError:
        return BadInput(TOO_MUCH_MEMORY)
    except Exception:
        return BadInput(DAMAGED)


if __name__ == "__main__":
    main(float(sys.argv[1]))
