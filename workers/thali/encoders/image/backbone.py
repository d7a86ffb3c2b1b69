"""Wraps any transformers or torchvision image network: raw pixels in, unit vectors out."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from thali.domain.errors import BadInput
from thali.encoders.image.options import ImageOptions, MergeOptions

_GAIN = 10  # the metadata vector is sparse, so without a gain its projection would learn slowly


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, body: nn.Module, options: ImageOptions) -> None:
        super().__init__()
        self.body = body
        self.merge: MiddleFusion | None = None
        self._options = options
        self._fields: Tensor | None = None
        for name, values in (("mean", options.mean), ("std", options.std)):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1) * 255, persistent=False)
        if options.merge:
            self._add_merge(options.merge)

    def forward(self, pixels: Tensor, fields: Tensor | None = None) -> Tensor:
        self._fields = fields
        scaled = (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std
        output = self.body(scaled) if self._options.architecture else self._pool(scaled)
        return nn.functional.normalize(output.flatten(1).float(), dim=-1)

    def _pool(self, scaled: Tensor) -> Tensor:
        output, pooling = self.body(pixel_values=scaled), self._options.pooling
        states: Tensor = output.last_hidden_state
        if pooling == "mean":
            return states.mean((2, 3) if states.dim() == 4 else 1)
        if pooling == "cls" and states.dim() == 3:
            return states[:, 0]
        pooled: Tensor | None = getattr(output, "pooler_output", None)
        if pooling == "cls" or pooled is None:
            raise BadInput(f"this network has no '{pooling}' output: use pooling=mean")
        return pooled

    def _add_merge(self, options: MergeOptions) -> None:
        block = self.body.get_submodule(options.after)
        shapes = []
        with block.register_forward_hook(lambda _, __, out: shapes.append(_first(out).shape)):
            side = self._options.side
            self(torch.zeros(1, side, side, 3))
        # Convolutional maps have their channels first. Tokens and Swin's maps have them last.
        channels_first = len(shapes[0]) == 4 and shapes[0][2] == shapes[0][3]
        axis = 1 if channels_first else -1
        self.merge = merge = MiddleFusion(options, shapes[0][axis])

        def merge_in(_block: nn.Module, _inputs: Any, output: Any) -> Any:
            merged = merge(_first(output).movedim(axis, -1), self._fields).movedim(-1, axis)
            return (merged, *output[1:]) if isinstance(output, tuple) else merged

        block.register_forward_hook(merge_in)


def _first(output: Tensor | tuple[Tensor, ...]) -> Tensor:
    return output[0] if isinstance(output, tuple) else output


class MiddleFusion(nn.Module):
    """Merges a complaint's metadata into a channels-last feature map.

    `concat` is concatenation and a 1×1 convolution; `attention` is attention-weighted addition.
    Both start as the identity, so fine-tuning starts from the unchanged backbone.
    """

    def __init__(self, options: MergeOptions, channels: int) -> None:
        super().__init__()
        self.method = options.method
        # No bias, so that missing metadata (a zero vector) adds nothing.
        self.project = nn.Linear(int(str(options.fields.options["width"])), channels, bias=False)
        nn.init.normal_(self.project.weight, std=0.05)
        if self.method == "concat":
            self.mix = nn.Linear(2 * channels, channels, bias=False)
            nn.init.eye_(self.mix.weight)
        else:
            self.attend = nn.Linear(2 * channels, 1)
            nn.init.zeros_(self.project.weight)

    def forward(self, features: Tensor, fields: Tensor) -> Tensor:
        projected: Tensor = _GAIN * self.project(fields)
        for _ in range(features.dim() - 2):
            projected = projected.unsqueeze(1)
        projected = projected.expand_as(features)
        both = torch.cat([features, projected], -1)
        if self.method == "concat":
            return cast(Tensor, self.mix(both))
        return features + torch.sigmoid(self.attend(both)) * projected
