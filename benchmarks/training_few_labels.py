"""Do fifty labels help the default model, and do they ever wreck it?

python -m benchmarks.training_few_labels ../shared/data/meal-texts/complaints.csv
"""

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.registry import bundled
from thali.training.data.examples import Example, Labelled, file_examples
from thali.training.default_model.corpus import read_corpus
from thali.training.fusion.trainer import TrainingConfig, train_model
from thali_client.files import Row, Sheet
from thali_schema.complaints import Submission
from thali_schema.words import LEVELS, Severity

_LABELS = 50
_EGG_LABELS = 35


def embedded(texts: Iterable[tuple[str | None, Severity]]) -> list[Example]:
    rows = (Labelled(Submission(id=str(n), text=t), level) for n, (t, level) in enumerate(texts))
    encoders = bundled.default_spec().encoders
    return list(file_examples(rows, encoders, bundled.default_file, pick_device()))


def right(tests: Sequence[Example], labels: Sequence[Example] = ()) -> list[bool]:
    """Whether each test gets its level from the default model, after learning these labels."""
    spec, files = bundled.default_spec(), bundled.default_file
    if labels:
        model = train_model("few", labels, spec.encoders, files, TrainingConfig(), spec)
        scorer = load_scorer(model.spec, model.files)
    else:
        scorer = load_scorer(spec, files)
    verdicts = scorer.score([test.evidence for test in tests])
    return [verdict.severity is test.label for verdict, test in zip(verdicts, tests, strict=True)]


def show(case: str, before: Sequence[bool], after: Sequence[bool]) -> None:
    click.echo(f"| {case} | {len(before)} | {np.mean(before):.3f} | {np.mean(after):.3f} |")


def on_real_texts(file: Path, rounds: int) -> None:
    rows = (row for row in Sheet(file) if isinstance(row, Row))
    examples = embedded((row.submission.text, Severity(str(row.label))) for row in rows)
    results: dict[str, tuple[list[bool], list[bool]]] = {}
    for seed in range(rounds):
        chance = random.Random(seed)
        shuffled = chance.sample(examples, len(examples))
        seen, tests = shuffled[: 2 * len(shuffled) // 3], shuffled[2 * len(shuffled) // 3 :]
        wrong = [example for example, hit in zip(seen, right(seen), strict=True) if not hit]
        cases = {
            "50 labels at random": seen[:_LABELS],
            "corrections only": wrong[:_LABELS],
        }
        for case, labels in cases.items():
            before, after = results.setdefault(case, ([], []))
            before += right(tests)
            after += right(tests, labels)
    for case, (before, after) in results.items():
        show(case, before, after)


def on_a_stricter_rule(corpus: Path) -> None:
    """An office that rates every lapse about eggs high, and corrects nothing else."""
    samples = [sample for sample in read_corpus(corpus) if sample.language == "en"]
    random.Random(0).shuffle(samples)
    about_eggs = [sample for sample in samples if re.search(r"(?i)\beggs?\b", sample.text)]
    eggs = embedded((s.text, Severity.MEDIUM) for s in about_eggs if s.rank == Severity.MEDIUM.rank)
    eggs = [replace(example, label=Severity.HIGH) for example in eggs]
    others = [sample for sample in samples if sample not in about_eggs][:200]
    tests = [*embedded((s.text, LEVELS[s.rank]) for s in others), *eggs[_EGG_LABELS:]]
    before, after = right(tests), right(tests, eggs[:_EGG_LABELS])
    show("a stricter rule on eggs: other complaints about eggs", before[200:], after[200:])
    show("a stricter rule on eggs: all else", before[:200], after[:200])


@click.command()
@click.argument("texts", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rounds", default=5, show_default=True)
def main(texts: Path, rounds: int) -> None:
    click.echo("| labels | tests | accuracy of the default | after training |\n|---|---|---|---|")
    on_real_texts(texts, rounds)
    on_a_stricter_rule(Path(__file__).parents[1] / "workers" / "corpus")


if __name__ == "__main__":
    main()
