"""The vectors side by side, under a linear head."""

from torch import nn

from thali.fusion.strategies.concat import Concat
from thali_schema.words import LEVELS


class ConcatLinear(Concat):
    def new_head(self, width: int) -> nn.Module:
        head = nn.Linear(width, len(LEVELS))
        nn.init.zeros_(head.weight)  # what few labels leave untouched must add no noise
        return head
