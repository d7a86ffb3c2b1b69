"""Any transformers or torchvision image network, from raw pixels to vectors of length one."""

from typing import Any

import torch
from torch import Tensor, nn

from thali.domain.errors import BadInput
from thali.encoders.image.middle_fusion import MERGES, Merge
from thali.encoders.image.options import ImageOptions, MergeOptions


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, body: nn.Module, options: ImageOptions) -> None:
        super().__init__()
        self.body = body
        self.merge: Merge | None = None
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
        # A map is (channels, height, width); tokens, and Swin's maps, have their channels last.
        channels_first = len(shapes[0]) == 4 and shapes[0][2] == shapes[0][3]
        channels = shapes[0][1 if channels_first else -1]
        self.merge = merge = MERGES[options.method](
            channels, int(str(options.fields.options["width"]))
        )

        def merge_in(_block: nn.Module, _inputs: Any, output: Any) -> Any:
            axis = 1 if channels_first else -1
            merged = merge(_first(output).movedim(axis, -1), self._fields).movedim(-1, axis)
            return (merged, *output[1:]) if isinstance(output, tuple) else merged

        block.register_forward_hook(merge_in)


def _first(output: Tensor | tuple[Tensor, ...]) -> Tensor:
    return output[0] if isinstance(output, tuple) else output
