"""Low-rank changes to a frozen transformer (LoRA), which are small enough to ship."""

import torch
from safetensors.torch import save
from torch import Tensor, nn
from transformers import PreTrainedModel

_TOKEN_DROPOUT = 0.15  # so that the network goes on reading the checkpoint's own token vectors


class _LinearChange(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)
        layer.register_forward_hook(self._shift)

    def _shift(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        rows = inputs[0].flatten(0, -2) @ self.down.T
        return torch.addmm(output.flatten(0, -2), rows, self.up.T).view_as(output)

    def tensors(self) -> dict[str, Tensor]:
        return {"up": self.up.half(), "down": self.down.half()}


class _TokenChange(nn.Module):
    """The checkpoint knows little of most Indian words, and its layers learn them only slowly."""

    def __init__(self, layer: nn.Embedding, rank: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(layer.num_embeddings, rank))
        self.down = nn.Parameter(torch.randn(rank, layer.embedding_dim) * layer.embedding_dim**-0.5)
        layer.register_forward_hook(self._shift)

    def _shift(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        [ids] = inputs
        kept = nn.functional.dropout(output.new_ones(ids.shape), _TOKEN_DROPOUT, self.training)
        return output + (nn.functional.embedding(ids, self.up) * kept[..., None]) @ self.down

    def tensors(self) -> dict[str, Tensor]:
        rows = self.up.any(1).nonzero()[:, 0]
        return {"up": self.up[rows].half(), "down": self.down.half(), "rows": rows.int()}


class LoraAdapter(nn.Module):
    """Freezes `body`, and adds a trainable change to each linear layer and to the token vectors."""

    def __init__(self, body: PreTrainedModel, rank: int, token_rank: int) -> None:
        super().__init__()
        body.requires_grad_(False)
        self._changes: dict[str, _LinearChange | _TokenChange] = {}
        for name, layer in body.named_modules():
            if isinstance(layer, nn.Linear):
                self._changes[name] = _LinearChange(layer, rank)
            elif isinstance(layer, nn.Embedding) and layer is body.get_input_embeddings():
                self._changes[name] = _TokenChange(layer, token_rank)
                self.token_table = self._changes[name].up
        self.layers = nn.ModuleList(self._changes.values())

    def to_bytes(self) -> bytes:
        """In the form that `merge_adapter` reads."""
        return save(
            {
                f"{name}.weight/{part}": tensor.detach().cpu()
                for name, change in self._changes.items()
                for part, tensor in change.tensors().items()
            }
        )
