"""The default model. It has no paired data to learn from, so it fuses the modalities' opinions."""

from collections.abc import Sequence

import numpy as np

from thali.evidence import Evidence, FileSource, Verdict
from thali.fusion.decision import DecisionRule, noisy_or, shares
from thali.fusion.default_facts import judge_facts
from thali.fusion.default_text import TextJudge
from thali.fusion.opinion import Opinion
from thali.fusion.photo_concepts import PhotoJudge
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality

TEXT_HEAD_FILE = "text_head.safetensors"
CONCEPTS_FILE = "photo_concepts.safetensors"
_DISAGREEMENT = 2  # levels apart


class DefaultScorer:
    def __init__(self, spec: ModelSpec, files: FileSource) -> None:
        self._rule = DecisionRule.model_validate(spec.options["decision"])
        self._texts = TextJudge(files(spec.files[TEXT_HEAD_FILE]), self._rule)
        self._photos = PhotoJudge(files(spec.files[CONCEPTS_FILE]))

    def score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        return [fuse_opinions(self.opinions(evidence), self._rule) for evidence in batch]

    def opinions(self, evidence: Evidence) -> dict[Modality, Opinion]:
        parts = {m: part for m, part in evidence.embeddings.items() if len(part.vectors)}
        opinions = {}
        if text := parts.get(Modality.TEXT):
            opinions[Modality.TEXT] = self._texts.judge(evidence.content.text or "", text)
        if photos := parts.get(Modality.IMAGE):
            opinions[Modality.IMAGE] = self._photos.judge(photos)
        if metadata := parts.get(Modality.METADATA):
            opinions[Modality.METADATA] = judge_facts(metadata)
        return opinions


def fuse_opinions(opinions: dict[Modality, Opinion], rule: DecisionRule) -> Verdict:
    """The reasons come weightiest first."""
    usable = {m: o.probabilities for m, o in opinions.items() if o.probabilities is not None}
    if not usable:
        return Verdict(reasons=[opinion.reason for opinion in opinions.values()])
    each = np.array(list(usable.values()))
    probabilities = noisy_or(each)
    rank = rule.rank(probabilities)
    influence = dict(zip(usable, shares(each, int(rank)).tolist(), strict=True))
    reasons = [
        opinions[modality].reason
        for modality in sorted(opinions, key=lambda modality: -influence.get(modality, -1))
        # Most complaints name a school and no fact, which is not worth saying each time.
        if modality in usable or modality is not Modality.METADATA or opinions[modality].doubtful
    ]
    doubtful = any(opinion.doubtful for opinion in opinions.values())
    if len(usable) > 1:
        ranks = dict(zip(usable, rule.rank(each).tolist(), strict=True))
        mild, *_, grave = sorted(ranks, key=ranks.__getitem__)
        if ranks[grave] - ranks[mild] >= _DISAGREEMENT:
            doubtful = True
            reasons.append(
                f"the {grave} points to {LEVELS[ranks[grave]]}, the {mild} to {LEVELS[ranks[mild]]}"
            )
    doubtful = doubtful or bool(rule.in_doubt(probabilities, rank))
    return Verdict(LEVELS[int(rank)], probabilities.tolist(), doubtful, reasons, influence)
