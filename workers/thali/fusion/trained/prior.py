"""How a trained model builds on the default model, which it calls its prior.

Where the labels were enough, the prior is an input that the model learns to weigh. Where they were
not, it is a fallback that can raise the model's answer and never lower it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from thali.domain.evidence import Evidence, FileSource
from thali.fusion.decision import DecisionRule, Opinions, at_least, exactly
from thali.fusion.default.facts import judge_facts
from thali.fusion.default.scorer import DefaultScorer
from thali.fusion.trained.inputs import Inputs, fuse_by_noisy_or
from thali.fusion.trained.options import Coverage
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality


class Prior:
    """Without a default model, it judges only the reported facts, which need no encoder."""

    def __init__(
        self,
        model: ModelSpec | None,
        files: FileSource,
        followed: bool = False,
        from_scratch: bool = False,
    ) -> None:
        self.model = None if from_scratch else model  # the one to build on
        self.followed = followed  # the labels are too few to overrule its thresholds and doubts
        self._scorer = DefaultScorer(model, files) if model else None
        self.rule = self._scorer.rule if self._scorer else DecisionRule()
        # A trained model lists these among its own files, so that its export is complete.
        self.files = {f"start/{name}": d for name, d in model.files.items()} if model else {}

    def opinions(self, batch: Sequence[Evidence]) -> list[Opinions]:
        if self._scorer:
            return self._scorer.opinions(batch)
        fields = Modality.METADATA
        return [{fields: judge_facts(e.content)} if fields in e.embeddings else {} for e in batch]

    def weighed(self, opinions: list[Opinions]) -> list[Opinions]:
        """The opinions that may move a level. From scratch, those are only the reported facts."""
        if self.model:
            return opinions
        return [{m: said[m] for m in said if m is Modality.METADATA} for said in opinions]


def learnt_inputs(inputs: Inputs, coverage: Coverage) -> Inputs:
    """Hides the modalities, and the prior's opinions, that the labels could not teach."""
    learnt = inputs.only(coverage.learnt)
    for modality in _fallbacks(coverage):
        learnt[modality] = replace(learnt[modality], prior=0 * learnt[modality].prior)
    return learnt


def with_fallback(own: Tensor, inputs: Inputs, coverage: Coverage, followed: bool) -> Tensor:
    """The model's own probabilities, raised by the prior. Zeros if neither has an answer."""
    learnt = learnt_inputs(inputs, coverage)
    # A model that follows the prior adjusts its answer, so without one it has nothing to say.
    speaks = (learnt.prior if followed else learnt.evidence).any(1, keepdim=True)
    reached = at_least((own * speaks).numpy())
    if coverage.scarce:
        floor = at_least(learnt.prior.numpy()) * [level in coverage.scarce for level in LEVELS]
        reached = np.maximum.accumulate(np.maximum(reached, floor)[:, ::-1], 1)[:, ::-1]
    fallbacks = [part.masked(part.prior) for part in inputs.only(_fallbacks(coverage)).values()]
    return fuse_by_noisy_or([torch.from_numpy(exactly(reached)), *fallbacks])


def _fallbacks(coverage: Coverage) -> list[Modality]:
    """The modalities on which the model did not learn to weigh the prior's opinion."""
    weighed = [m for m in coverage.learnt if coverage.facts or m is not Modality.METADATA]
    return [modality for modality in coverage.modalities if modality not in weighed]
