"""A trained model's whole network, from pooled vectors to probabilities."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from thali.fusion.decision import DecisionRule, at_least, exactly
from thali.fusion.strategies.base import Inputs, any_says
from thali.fusion.strategies.building import build_strategy
from thali.fusion.trained.calibration import Calibration
from thali.fusion.trained.modality_head import ModalityHead
from thali.fusion.trained.pooling import Pooled
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality, Severity

WEIGHTS_FILE = "fusion.safetensors"
_Size = Annotated[int, Field(ge=0, le=2**14)]


class Coverage(BaseModel):
    """What the labels could teach. For all else, the default model keeps its say."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    widths: tuple[_Size, _Size, _Size]  # 0 for a modality that too few examples had
    centres: tuple[_Size, _Size, _Size]
    facts: bool  # enough examples reported illness or missed meals
    scarce: list[Severity]  # grave levels with too few examples to learn what they are not

    @property
    def modalities(self) -> Tensor:
        return torch.tensor(self.widths) > 0

    @property
    def priors(self) -> Tensor:
        """Which of the default's opinions the model learnt to weigh, as a column."""
        return (self.modalities & torch.tensor([True, True, self.facts]))[:, None]

    def learnt(self, inputs: Inputs) -> Inputs:
        return replace(inputs.only(self.modalities), priors=inputs.priors * self.priors)

    def completed(self, own: Tensor, inputs: Inputs) -> Tensor:
        """The model's own probabilities, raised by what it was not taught. Zeros for none."""
        learnt = self.learnt(inputs)
        reached = at_least((own * learnt.present.any(1, keepdim=True)).numpy())
        if self.scarce:
            floor = at_least(learnt.start.numpy()) * [level in self.scarce for level in LEVELS]
            reached = np.maximum.accumulate(np.maximum(reached, floor)[:, ::-1], 1)[:, ::-1]
        others = inputs.priors * (inputs.present[..., None] & ~self.priors)
        return any_says(torch.cat((torch.from_numpy(exactly(reached))[:, None], others), 1))


class TrainedOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    strategy: str
    parts: list[str] = []
    coverage: Coverage
    decision: DecisionRule
    fields: list[str] = []  # those that the model leans on, weightiest first
    start: ModelSpec | None = None  # the default model; its files are among this model's
    follows_start: bool = False  # too few labels to overrule its doubts


class Heads(nn.ModuleList):
    def __init__(self, coverage: Coverage) -> None:
        super().__init__(
            ModalityHead(modality, max(width, 1), centres)
            for modality, width, centres in zip(
                Modality, coverage.widths, coverage.centres, strict=True
            )
        )

    def __iter__(self) -> Iterator[ModalityHead]:
        return (head for head in self.children() if isinstance(head, ModalityHead))

    def forward(self, pooled: Pooled) -> Inputs:
        vectors = [head.standardise(v) for head, v in zip(self, pooled.vectors, strict=True)]
        opinions = [head(v, pooled.texts) for head, v in zip(self, vectors, strict=True)]
        return Inputs(vectors, torch.stack(opinions, 1), pooled.present, pooled.priors)


class Network(nn.Module):
    def __init__(self, options: TrainedOptions) -> None:
        super().__init__()
        self._coverage = options.coverage
        widths = [max(width, 1) for width in options.coverage.widths]
        self.heads = Heads(options.coverage)
        self.strategy = build_strategy(options.strategy, widths, options.parts)
        self.calibration = Calibration()

    def forward(self, inputs: Inputs) -> Tensor:
        learnt = self._coverage.learnt(inputs)
        own = self.calibration(self.strategy(learnt), learnt.present, learnt.start).exp()
        return self._coverage.completed(own, inputs)
