"""Texts that probe one skill each: model-written and model-labelled, apart from the corpus."""

import random
from dataclasses import replace

from tests.support.commands import ROOT
from thali.domain.evidence import Content
from thali.training.default_model.corpus import read_samples

FOLDER = ROOT / "tests" / "fusion" / "behaviour"
KINDS = sorted(path.stem for path in FOLDER.glob("*.tsv"))


def samples(kind):
    return read_samples(FOLDER / f"{kind}.tsv")


def buried(times=1):
    """Each plain defect among one to four harmless clauses, with no punctuation between."""
    rng, harmless = random.Random(0), samples("harmless")
    found = []
    for defect in samples("defects") * times:
        alike = [each for each in harmless if each.language == defect.language] or harmless
        pieces = [each.text for each in rng.sample(alike, rng.randint(1, 4))]
        pieces.insert(rng.randint(0, len(pieces)), defect.text)
        found.append((replace(defect, text=" ".join(pieces)), defect.text))
    return found


def verdicts(embedder, scorer, cases):
    return scorer.score(list(embedder.embed(Content(case.text) for case in cases)))


def is_right(case, verdict):
    """Chatter should get no level, and anything else the level of its label."""
    return (verdict.severity and verdict.severity.rank) == (case.rank if case.about_meals else None)


def reaches(case, verdict):
    return verdict.severity is not None and verdict.severity.rank >= case.rank


def is_named(case, verdict):
    return bool(verdict.violations) and verdict.violations[0].category in case.violations


def is_quoted(verdict, defect):
    """The first quote holds most of the defect's words."""
    quoted = set(verdict.violations[0].quote.split()) if verdict.violations else set()
    return 2 * len(quoted.intersection(defect.split())) > len(set(defect.split()))


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)
