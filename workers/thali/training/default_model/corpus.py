"""The model-written corpus that the default model learns from."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from thali.domain.errors import BadInput
from thali_schema.words import Severity

SAYS_NOTHING = -1
"""The rank of a text that tells nothing about a meal, such as "see photo"."""
_HELD_OUT_ONE_IN = 6


@dataclass(frozen=True, slots=True)
class Sample:
    rank: int
    language: str
    text: str

    @property
    def held_out(self) -> bool:
        """Decided by the text alone, so that adding rows changes no other row's side."""
        return zlib.crc32(self.text.encode()) % _HELD_OUT_ONE_IN == 0


def read_corpus(folder: Path) -> list[Sample]:
    samples = []
    for path in sorted(folder.glob("*.tsv")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines()[1:], 2):
            try:
                severity, language, text = line.split("\t")
                rank = SAYS_NOTHING if severity == "none" else Severity(severity).rank
                samples.append(Sample(rank, language, text))
            except ValueError as error:
                raise BadInput(f"{path}, line {number}: {error}") from error
    if not samples:
        raise BadInput(f"{folder} holds no corpus (*.tsv)")
    return samples
