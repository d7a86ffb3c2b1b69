"""Merges a complaint's metadata into a feature map, whose channels are its last axis.

Both ways begin as the identity, so fine-tuning starts from the backbone as it was. A linear layer
over the channels is a 1×1 convolution.
"""

import torch
from torch import Tensor, nn

_GAIN = 10  # the fields' vector is sparse, so unscaled its projection would take long to learn


class Merge(nn.Module):
    def __init__(self, channels: int, fields_width: int) -> None:
        super().__init__()
        # No bias: a complaint with no metadata, a zero vector, then projects to nothing.
        self.project = nn.Linear(fields_width, channels, bias=False)
        nn.init.normal_(self.project.weight, std=0.05)

    def as_map(self, features: Tensor, fields: Tensor) -> Tensor:
        projected: Tensor = _GAIN * self.project(fields)
        for _ in range(features.dim() - 2):
            projected = projected.unsqueeze(1)
        return projected.expand_as(features)


class Concatenation(Merge):
    def __init__(self, channels: int, fields_width: int) -> None:
        super().__init__(channels, fields_width)
        self.mix = nn.Linear(2 * channels, channels, bias=False)
        nn.init.eye_(self.mix.weight)

    def forward(self, features: Tensor, fields: Tensor) -> Tensor:
        mixed: Tensor = self.mix(torch.cat([features, self.as_map(features, fields)], -1))
        return mixed


class AttendedAddition(Merge):
    def __init__(self, channels: int, fields_width: int) -> None:
        super().__init__(channels, fields_width)
        self.attend = nn.Linear(2 * channels, 1)
        nn.init.zeros_(self.project.weight)

    def forward(self, features: Tensor, fields: Tensor) -> Tensor:
        added = self.as_map(features, fields)
        return features + torch.sigmoid(self.attend(torch.cat([features, added], -1))) * added


MERGES: dict[str, type[Merge]] = {"concat": Concatenation, "attention": AttendedAddition}
