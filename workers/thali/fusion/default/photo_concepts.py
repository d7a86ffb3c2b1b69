"""Classifies photos zero-shot, by the written descriptions that their vectors lie nearest to."""

import json
from dataclasses import replace

import numpy as np
from safetensors.numpy import load

from thali.domain.evidence import Embedding, Floats
from thali.domain.reasons import CodedReason, Reason
from thali.fusion.decision import Opinion
from thali_schema.words import LEVELS, Severity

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

    def judge(self, embedding: Embedding) -> Opinion:
        """The worst photo counts; if none shows anything relevant, there are no probabilities."""
        one = len(embedding.vectors) == 1
        subject = Reason.PHOTO_LOOKS_LIKE if one else Reason.ONE_PHOTO_LOOKS_LIKE
        opinions = [self._judge_one(vector, subject) for vector in embedding.vectors]
        if not opinions:
            return Opinion(None, Reason.NO_PHOTO_READ(), doubtful=True)
        worst = max(opinions, key=_gravity)
        harmless = _gravity(worst) < Severity.MEDIUM.rank
        # A good meal in one photo does not settle the doubt about another.
        doubtful = worst.doubtful or (harmless and any(other.doubtful for other in opinions))
        return replace(worst, doubtful=doubtful)

    def _judge_one(self, vector: Floats, subject: Reason) -> Opinion:
        nearest = np.maximum.reduceat(vector @ self._prompts, self._first_prompts)
        scores = np.append(nearest - self._handicaps, self._floor)
        shares = np.exp(scores - scores.max())
        columns = np.bincount(self._columns, shares / shares.sum())
        levels = columns[:_NO_EVIDENCE].copy()
        if columns[_NO_EVIDENCE] >= 0.5:
            suspect = levels[Severity.HIGH.rank :].sum() >= _SUSPECT
            return Opinion(None, subject(sight=self._name(scores, _NO_EVIDENCE)), bool(suspect))
        likeliest = int(levels.argmax())
        looks: str | CodedReason = self._name(scores, likeliest)
        gravest = int(np.flatnonzero(levels >= _SUSPECT).max(initial=likeliest))
        if gravest > likeliest:
            looks = Reason.OR_POSSIBLY(sight=looks, graver=self._name(scores, gravest))
        doubtful = bool(levels[likeliest] < _SURE)
        # The chance that it shows nothing relevant goes to `low`, which cannot raise the level.
        levels[Severity.LOW.rank] += columns[_NO_EVIDENCE]
        return Opinion(levels.astype(np.float32), subject(sight=looks), doubtful)

    def _name(self, scores: Floats, column: int) -> str:
        return str(self._looks[np.where(self._columns == column, scores, -np.inf).argmax()])


def _gravity(opinion: Opinion) -> float:
    """The expected rank, or -1 if the photo is no evidence."""
    if opinion.probabilities is None:
        return -1.0
    return float(opinion.probabilities @ np.arange(len(LEVELS)))
