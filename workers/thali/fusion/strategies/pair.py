"""What the strategies that join a fusion of features and a fusion of decisions share."""

import torch
from torch import Tensor

from thali.fusion.strategies.base import Inputs, Strategy
from thali.fusion.trained.calibration import Calibration


class Pair(Strategy):
    """Its parts are trained on their own, and calibrated so that their answers compare."""

    def __init__(self, features: Strategy, decisions: Strategy) -> None:
        super().__init__(())
        self.parts = torch.nn.ModuleList((features, decisions))
        self.calibrations = torch.nn.ModuleList((Calibration(), Calibration()))

    def choose(self, features: Tensor, decisions: Tensor, ranks: Tensor) -> None:
        """Learn from the parts' out-of-fold log-probabilities."""

    def join(self, features: Tensor, decisions: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, inputs: Inputs) -> Tensor:
        both = zip(self.parts, self.calibrations, strict=True)
        return self.join(*(calibrate(part(inputs), inputs.present) for part, calibrate in both))
