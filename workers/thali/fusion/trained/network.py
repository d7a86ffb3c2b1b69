"""All the weights of a trained model: a head per modality, a strategy and a calibration."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from thali.fusion.decision import at_least, exactly
from thali.fusion.strategies.base import Strategy
from thali.fusion.trained.inputs import Inputs
from thali.fusion.trained.modality_head import ModalityHead
from thali.fusion.trained.options import Coverage
from thali.fusion.trained.prior import learnt_inputs, with_fallback
from thali_schema.words import LEVELS, Modality

WEIGHTS_FILE = "fusion.safetensors"
TRUSTED = 0.5  # from this weight of the prior's answer, the labels are on the default model's scale
_LEAST_CHANCE = 1e-3  # so that labels can overturn an answer that the default model is sure of


def subset_numbers(present: Tensor) -> Tensor:
    """Numbers each complaint's subset of modalities: a bit for each, in the model's order."""
    return (present << torch.arange(present.shape[-1])).sum(-1)


def prior_logits(prior: Tensor) -> Tensor:
    """A row of zeros, which is no opinion, favours no level."""
    return (prior + _LEAST_CHANCE).log()


class Calibration(nn.Module):
    """Turns logits into probabilities, separately for each subset of present modalities."""

    def __init__(self, modalities: int) -> None:
        super().__init__()
        self.scale = nn.Buffer(torch.ones(2**modalities, 1))
        self.bias = nn.Buffer(torch.zeros(2**modalities, len(LEVELS)))
        self.trust = nn.Buffer(torch.zeros(2**modalities, 1))  # the weight of the prior's answer

    def forward(self, logits: Tensor, present: Tensor, prior: Tensor | None = None) -> Tensor:
        """Gives log-probabilities."""
        subsets = subset_numbers(present)
        adjusted = self.scale[subsets] * logits + self.bias[subsets]
        if prior is not None:
            adjusted = adjusted + self.trust[subsets] * prior_logits(prior)
        return adjusted.log_softmax(-1)

    def is_fitted(self, present: Tensor) -> Tensor:
        """Whether labelled complaints had each row's subset. If not, its biases never moved."""
        return self.bias[subset_numbers(present)].any(-1)


def answer(
    logits: Tensor,
    alone: Callable[[Modality], Tensor],
    calibration: Calibration,
    inputs: Inputs,
    coverage: Coverage,
    followed: bool,
) -> Tensor:
    """The probabilities that are served. `alone` gives the logits from a single modality.

    Modalities that no labelled complaints had together are judged apart, and the gravest counts.
    """
    learnt = learnt_inputs(inputs, coverage)
    own: Tensor = calibration(logits, learnt.present, learnt.prior).exp()
    unseen = ~calibration.is_fitted(learnt.present) & (learnt.present.sum(1) > 1)
    if unseen.any() and not followed:  # the prior knows every combination
        apart = []
        for modality in coverage.learnt:
            single = learnt.only({modality})
            chances = calibration(alone(modality), single.present, single.prior).exp()
            apart.append(chances.where(single.evidence.any(1, keepdim=True), 0))
        gravest = torch.from_numpy(exactly(at_least(torch.stack(apart).numpy()).max(0)))
        own = gravest.where(unseen[:, None], own)
    return with_fallback(own, inputs, coverage, followed)


class FusionNetwork(nn.Module):
    def __init__(
        self, heads: Iterable[ModalityHead], strategy: Strategy, calibration: Calibration
    ) -> None:
        super().__init__()
        self.heads, self.strategy, self.calibration = nn.ModuleList(heads), strategy, calibration

    def forward(self, inputs: Inputs, coverage: Coverage, followed: bool) -> Tensor:
        """Gives probabilities. `inputs` have been through the heads."""
        learnt = learnt_inputs(inputs, coverage)

        def alone(modality: Modality) -> Tensor:
            logits: Tensor = self.strategy(learnt.only({modality}))
            return logits

        return answer(self.strategy(learnt), alone, self.calibration, inputs, coverage, followed)


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads do not speed up a network this small, and they stall when the cores are busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
