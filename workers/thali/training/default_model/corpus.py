"""The model-written corpus that the default model learns from."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from thali.domain.errors import BadInput
from thali_schema.words import CATEGORIES, Category

_HELD_OUT_ONE_IN = 12


@dataclass(frozen=True, slots=True)
class Sample:
    violations: tuple[Category, ...]
    about_meals: bool  # false for a greeting, a signature or chatter
    language: str
    text: str

    @property
    def rank(self) -> int:
        return max((category.severity.rank for category in self.violations), default=0)

    @property
    def tags(self) -> list[bool]:
        """In the order of `TAGS`."""
        return [*(category in self.violations for category in CATEGORIES), self.about_meals]

    @property
    def held_out(self) -> bool:
        """Decided by the text alone, so that adding rows changes no other row's side."""
        return zlib.crc32(self.text.encode()) % _HELD_OUT_ONE_IN == 0


def read_samples(path: Path) -> list[Sample]:
    samples = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines()[1:], 2):
        try:
            label, language, text = line.split("\t")
            names = [] if label in ("low", "none") else label.split(" ")
            samples.append(Sample(tuple(map(Category, names)), label != "none", language, text))
        except ValueError as error:
            raise BadInput(f"{path}, line {number}: {error}") from error
    return samples


def read_corpus(folder: Path) -> list[Sample]:
    samples = [sample for path in sorted(folder.glob("*.tsv")) for sample in read_samples(path)]
    if not samples:
        raise BadInput(f"{folder} holds no corpus (*.tsv)")
    return samples
