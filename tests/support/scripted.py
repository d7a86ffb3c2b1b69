"""A model whose verdict is written in the text, for tests of what becomes of violations.

Each line is `CATEGORY[ DAYS][: WORDS]`, and is its own quote. A line that names a level gives
that level with no violation, and "doubt" asks for review. Any other is harmless.
"""

from types import SimpleNamespace

from thali.domain.evidence import Verdict
from thali.pools.maintenance.rescoring import queue_rescoring
from thali_schema.results import Violation
from thali_schema.words import CATEGORIES, LEVELS, Category, Modality, Pool, Severity


def violation(category, quote="…", modality=Modality.TEXT, days=None):
    severity = Category(category).severity
    return Violation(
        category=category, severity=severity, modality=modality, quote=quote, days=days
    )


def verdict_of(text):
    levels, found = [Severity.LOW], []
    for line in text.splitlines():
        name, _, days = line.partition(":")[0].partition(" ")
        if name in CATEGORIES:
            found.append(violation(name, line, days=int(days) if days else None))
        elif name in LEVELS:
            levels.append(Severity(name))
    level = max([*levels, *(each.severity for each in found)], key=lambda each: each.rank)
    return Verdict(level, None, "doubt" in text, [], {Modality.TEXT: 1.0}, found)


def script(rig, judge=verdict_of):
    """From now on, `judge` scores each complaint by its text."""

    def score(batch):
        texts = (each.content.text if Modality.TEXT in each.embeddings else None for each in batch)
        return [judge(text) if text else Verdict() for text in texts]

    rig.runners[Pool.FUSION] = rig.new_runner(Pool.FUSION, lambda _: SimpleNamespace(score=score))


def rescore(rig, name, judge=verdict_of):
    """Promote a model that scores by `judge`, and let it read all that is stored."""
    rig.promote(name)
    script(rig, judge)
    queue_rescoring(rig.store)
    rig.work()


def naming_nothing(text):
    """The same level, as a model that knows no violations gives it."""
    return verdict_of(verdict_of(text).severity)
