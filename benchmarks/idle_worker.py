"""`thali …` with encoders that do nothing, so that only the plumbing is left to measure."""

import numpy as np

from thali.cli.main import main
from thali.domain.evidence import Embedding, Encoder, PhotoReading
from thali.pools import steps

_WIDTHS = {"image": 768, "text": 384, "metadata": 512}


class Idle(Encoder):
    batch_limit = 256

    def __init__(self, spec, *_):
        self._vector = np.full((1, _WIDTHS[spec.modality]), 0.01, np.float32)

    def encode(self, contents):
        return [
            Embedding(self._vector, [(0, len(c.text or ""))], [PhotoReading() for _ in c.photos])
            for c in contents
        ]


if __name__ == "__main__":
    steps.load_encoder = Idle
    main(prog_name="thali")
