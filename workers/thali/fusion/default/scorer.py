"""The default model. With no labelled multimodal data to learn from, it fuses by a fixed rule."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from thali.domain.evidence import Embedding, Evidence, FileSource, Verdict
from thali.domain.reasons import Reason
from thali.fusion.decision import DecisionRule, Opinions, noisy_or, shares
from thali.fusion.default.facts import judge_facts
from thali.fusion.default.field_words import FieldWords
from thali.fusion.default.garbled_text import allow_for_garbling
from thali.fusion.default.photo_concepts import PhotoJudge
from thali.fusion.default.text import TextJudge
from thali.fusion.violations import violations_of
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality

TEXT_HEAD_FILE = "text_head.safetensors"
CONCEPTS_FILE = "photo_concepts.safetensors"
_DISAGREEMENT = 2  # levels apart


class DefaultScorer:
    def __init__(self, spec: ModelSpec, files: FileSource) -> None:
        self.rule = DecisionRule.model_validate(spec.options["decision"])
        text_head = files(spec.files[TEXT_HEAD_FILE])
        self._texts, self._field_words = TextJudge(text_head, self.rule), FieldWords(text_head)
        self._photos = PhotoJudge(files(spec.files[CONCEPTS_FILE]))

    def score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        return fuse_opinions(self.opinions(batch), self.rule)

    def opinions(self, batch: Sequence[Evidence]) -> list[Opinions]:
        found: list[Opinions] = [{} for _ in batch]
        parts = _parts(batch, Modality.TEXT)
        texts = [batch[n].content.text or "" for n in parts]
        judged = self._texts.judge(texts, list(parts.values()))
        for n, text, opinion in zip(parts, texts, judged, strict=True):
            found[n][Modality.TEXT] = allow_for_garbling(opinion, text, self.rule)
        for n, part in _parts(batch, Modality.IMAGE).items():
            found[n][Modality.IMAGE] = self._photos.judge(part)
        for n in _parts(batch, Modality.METADATA):
            found[n][Modality.METADATA] = judge_facts(batch[n].content, self._field_words.read)
        return found


def _parts(batch: Sequence[Evidence], modality: Modality) -> dict[int, Embedding]:
    parts = (evidence.embeddings.get(modality) for evidence in batch)
    return {n: part for n, part in enumerate(parts) if part and len(part.vectors)}


def fuse_opinions(batch: Sequence[Opinions], rule: DecisionRule) -> list[Verdict]:
    each = np.zeros((len(Modality), len(batch), len(LEVELS)), np.float32)
    for n, opinions in enumerate(batch):
        for m, opinion in enumerate(opinions.values()):
            if opinion.probabilities is not None:
                each[m, n] = opinion.probabilities
    fused = noisy_or(each)
    ranks = rule.rank(fused)
    columns = (fused, ranks, rule.in_doubt(fused, ranks), shares(each, ranks).T, rule.rank(each).T)
    return list(map(partial(_verdict, rule), batch, *(column.tolist() for column in columns)))


def _verdict(
    rule: DecisionRule,
    opinions: Opinions,
    probabilities: list[float],
    rank: int,
    in_doubt: bool,
    own_shares: list[float],
    own_ranks: list[int],
) -> Verdict:
    """The most influential reason comes first."""
    usable = {m: n for n, m in enumerate(opinions) if opinions[m].probabilities is not None}
    if not usable:
        return Verdict(reasons=[opinion.reason for opinion in opinions.values()])
    influence = {modality: own_shares[n] for modality, n in usable.items()}
    reasons = [
        opinions[modality].reason
        for modality in sorted(opinions, key=lambda modality: -influence.get(modality, -1))
        # Most complaints name a school and no fact, which is not worth saying each time.
        if modality in usable or modality is not Modality.METADATA or opinions[modality].doubtful
    ]
    doubtful = in_doubt or any(opinion.doubtful for opinion in opinions.values())
    if len(usable) > 1:
        ranks = {modality: own_ranks[n] for modality, n in usable.items()}
        mild, *_, grave = sorted(ranks, key=ranks.__getitem__)
        if ranks[grave] - ranks[mild] >= _DISAGREEMENT:
            doubtful = True
            levels = {"graver": LEVELS[ranks[grave]], "milder": LEVELS[ranks[mild]]}
            reasons.append(Reason.PARTS_DISAGREE(graver_part=grave, milder_part=mild, **levels))
    violations = violations_of(opinions, rule, LEVELS[rank])
    return Verdict(LEVELS[rank], probabilities, doubtful, reasons, influence, violations)
