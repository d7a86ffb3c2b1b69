"""A low-rank adapter (LoRA) on a network's linear layers. Merged at load, it costs no speed."""

import torch
from safetensors.torch import save
from torch import Tensor, nn


class _LowRank(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)
        layer.register_forward_hook(self._shift)

    def _shift(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        return output + inputs[0] @ self.down.T @ self.up.T


class Adapter(nn.Module):
    """Freezes `body`, hooks into it, and holds all that is learnt."""

    def __init__(self, body: nn.Module, rank: int) -> None:
        super().__init__()
        body.requires_grad_(False)
        linear = {name: m for name, m in body.named_modules() if isinstance(m, nn.Linear)}
        self._names = list(linear)
        self.layers = nn.ModuleList(_LowRank(layer, rank) for layer in linear.values())

    def to_bytes(self) -> bytes:
        """In the form that `merge_adapter` reads."""
        return save(
            {
                f"{name}.weight/{part}": weight.detach().half().cpu()
                for name, change in zip(self._names, self.layers, strict=True)
                for part, weight in change.named_parameters()
            }
        )
