"""All the weights of a trained model: a head per modality, a strategy and a calibration."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy
from thali.fusion.trained.calibration import Calibration
from thali.fusion.trained.inputs import Inputs
from thali.fusion.trained.modality_head import ModalityHead
from thali.fusion.trained.options import Coverage
from thali.fusion.trained.prior import learnt_inputs, with_fallback

WEIGHTS_FILE = "fusion.safetensors"


class FusionNetwork(nn.Module):
    def __init__(
        self, heads: Iterable[ModalityHead], strategy: Strategy, calibration: Calibration
    ) -> None:
        super().__init__()
        self.heads, self.strategy, self.calibration = nn.ModuleList(heads), strategy, calibration

    def forward(self, inputs: Inputs, coverage: Coverage) -> Tensor:
        """Gives probabilities. `inputs` have been through the heads."""
        learnt = learnt_inputs(inputs, coverage)
        own = self.calibration(self.strategy(learnt), learnt.present, learnt.prior).exp()
        return with_fallback(own, inputs, coverage)


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads do not speed up a network this small, and they stall when the cores are busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
