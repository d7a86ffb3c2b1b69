"""Classifies photos zero-shot, by the written descriptions that their vectors lie nearest to."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from safetensors.numpy import load

from thali.domain.evidence import Embedding, Floats
from thali.domain.reasons import CodedReason, Reason
from thali.fusion.decision import Finding, Opinion, at_least, gravest, softmax
from thali_schema.words import LEVELS, Category, Severity

_NO_EVIDENCE = len(LEVELS)  # the column after the four levels
_UNRECOGNISED = "something other than food"
_SURE = 0.7  # below this share for its likeliest level, a photo is doubtful
_SUSPECT = 0.2  # from this share, a graver sight than the likeliest is worth a mention


class PhotoJudge:
    def __init__(self, weights: bytes) -> None:
        # The library reads metadata from files only; the format is a length, then JSON.
        header = json.loads(weights[8 : 8 + int.from_bytes(weights[:8], "little")])
        described = json.loads(header["__metadata__"]["concepts"])
        concepts = described["concepts"]
        tensors = load(weights)
        self._prompts = tensors["vectors"].astype(np.float32).T * described["scale"]
        self._first_prompts = np.unique(tensors["owners"], return_index=True)[1]
        self._floor = described["floor"] * described["scale"]
        by_level = described["handicap"]
        self._handicaps = np.array(
            [c.get("handicap", by_level.get(c.get("level"), 0.0)) for c in concepts]
        )
        # A photo that is near no description gets the floor's score, as one more concept.
        self._looks = [concept["looks"] for concept in concepts] + [_UNRECOGNISED]
        self._columns = np.array(
            [Severity(c["level"]).rank if "level" in c else _NO_EVIDENCE for c in concepts]
            + [_NO_EVIDENCE]
        )
        # default-1's file has no categories and no test for writing, so it finds neither.
        self._concepts_of: dict[Category, list[int]] = {}
        for n, concept in enumerate(concepts):
            if "category" in concept:
                self._concepts_of.setdefault(Category(concept["category"]), []).append(n)
        self._is_writing = np.array([c.get("is_writing", False) for c in concepts] + [False])
        self._writing = tensors.get("writing", np.zeros(len(self._prompts))) * described["scale"]
        self._writing_margin = described.get("writing", {}).get("margin", np.inf)

    def judge(self, embedding: Embedding) -> Opinion:
        """The worst photo counts; if none shows anything relevant, there are no probabilities."""
        one = len(embedding.vectors) == 1
        subject = Reason.PHOTO_LOOKS_LIKE if one else Reason.ONE_PHOTO_LOOKS_LIKE
        if not len(embedding.vectors):
            return Opinion(None, Reason.NO_PHOTO_READ(), doubtful=True)
        opinions, has_writing = zip(
            *(self._judge_one(vector, subject) for vector in embedding.vectors), strict=True
        )
        worst = _worst(opinions)
        if not any(has_writing):
            return worst
        unread = Reason.PHOTO_HOLDS_WRITING()
        if worst.probabilities is not None:
            unread = Reason.ALSO(first=worst.reason, second=unread)
        return replace(worst, reason=unread, doubtful=True)

    def _judge_one(self, vector: Floats, subject: Reason) -> tuple[Opinion, bool]:
        """The opinion of one photo, and whether it holds writing."""
        nearest = np.maximum.reduceat(vector @ self._prompts, self._first_prompts)
        scores = np.append(nearest - self._handicaps, self._floor)
        opinion = self._opinion(scores, subject)
        if vector @ self._writing <= self._writing_margin and not self._is_writing[scores.argmax()]:
            return opinion, False
        # A page that fills most of the photo must not hide the rotten food beside it.
        beside = self._opinion(np.where(self._is_writing, -np.inf, scores), subject)
        return (beside if _gravity(beside) >= Severity.MEDIUM.rank else opinion), True

    def _opinion(self, scores: Floats, subject: Reason) -> Opinion:
        shares = softmax(scores)
        columns = np.bincount(self._columns, shares)
        levels = columns[:_NO_EVIDENCE].copy()
        if columns[_NO_EVIDENCE] >= 0.5:
            suspect = levels[Severity.HIGH.rank :].sum() >= _SUSPECT
            return Opinion(None, subject(sight=self._name(scores, _NO_EVIDENCE)), bool(suspect))
        likeliest = int(levels.argmax())
        looks: str | CodedReason = self._name(scores, likeliest)
        graver = int(np.flatnonzero(levels >= _SUSPECT).max(initial=likeliest))
        if graver > likeliest:
            looks = Reason.OR_POSSIBLY(sight=looks, graver=self._name(scores, graver))
        doubtful = bool(levels[likeliest] < _SURE)
        # The chance that it shows nothing relevant goes to `low`, which cannot raise the level.
        levels[Severity.LOW.rank] += columns[_NO_EVIDENCE]
        reached = at_least(levels.astype(np.float32))
        findings = [
            Finding(category, float(shares[own].sum()), self._looks[own[shares[own].argmax()]])
            for category, own in self._concepts_of.items()
            # A clean photo must not name a level that another part has reached.
            if reached[category.severity.rank] >= _SUSPECT
        ]
        return Opinion(levels.astype(np.float32), subject(sight=looks), doubtful, findings)

    def _name(self, scores: Floats, column: int) -> str:
        return str(self._looks[np.where(self._columns == column, scores, -np.inf).argmax()])


def _worst(opinions: Sequence[Opinion]) -> Opinion:
    """The worst photo's opinion, with every photo's findings and a level that covers them."""
    worst = max(opinions, key=lambda opinion: (_may_be_critical(opinion), _gravity(opinion)))
    harmless = _gravity(worst) < Severity.MEDIUM.rank
    # A good meal in one photo does not settle the doubt about another.
    doubtful = worst.doubtful or (harmless and any(other.doubtful for other in opinions))
    found = sorted((f for opinion in opinions for f in opinion.findings), key=lambda f: f.chance)
    likeliest = {finding.category: finding for finding in found}
    others = [each.probabilities for each in opinions if each.findings and each is not worst]
    if others:
        worst = replace(
            worst, probabilities=gravest(np.array([worst.probabilities, *others]), [0])[0]
        )
    return replace(worst, doubtful=doubtful, findings=tuple(likeliest.values()))


def _may_be_critical(opinion: Opinion) -> bool:
    return any(finding.category.severity is Severity.CRITICAL for finding in opinion.findings)


def _gravity(opinion: Opinion) -> float:
    """The expected rank, or -1 if the photo is no evidence."""
    if opinion.probabilities is None:
        return -1.0
    return float(opinion.probabilities @ np.arange(len(LEVELS)))
