"""The interface of every strategy, and the look-up of one by name."""

from pkgutil import resolve_name
from typing import ClassVar

from torch import Tensor, nn

from thali.domain.errors import SetupError
from thali.fusion.strategies import STRATEGIES
from thali.fusion.trained.inputs import Inputs, Widths


class Strategy(nn.Module):
    """Gives a logit per level. A missing modality must have no effect on it."""

    fuses_features: ClassVar[bool] = True  # else it reads the opinions, and not the vectors
    corrects_prior: ClassVar[bool] = False  # its logits are changes to the default model's
    learning_rate: ClassVar[float] = 3e-3
    weight_decay: ClassVar[float] = 1.0
    feature_dropout: ClassVar[float] = 0.3

    def __init__(self, widths: Widths) -> None:
        super().__init__()

    def prepare(self, inputs: Inputs, ranks: Tensor) -> None:
        """Fit whatever needs no gradients, before gradient descent begins."""

    def forward(self, inputs: Inputs) -> Tensor:
        raise NotImplementedError


def strategy_class(name: str) -> type[Strategy]:
    if name not in STRATEGIES:
        raise SetupError(f"this version of thali has no strategy '{name}'")
    found: type[Strategy] = resolve_name(f"{__package__}.{STRATEGIES[name]}")
    return found
