"""A low-rank adapter (LoRA) on a text network. Merged at load, it costs no speed."""

import torch
from safetensors.torch import save
from torch import Tensor, nn


class _LowRank(nn.Module):
    def __init__(self, outputs: int, inputs: int, rank: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.down = nn.Parameter(torch.randn(rank, inputs) * inputs**-0.5)

    def shift(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        return output + inputs[0] @ self.down.T @ self.up.T


class Adapter(nn.Module):
    """Freezes `body` and holds all that is learnt: for each linear layer, and for the tokens."""

    def __init__(self, body: nn.Module, rank: int, token_rank: int) -> None:
        super().__init__()
        body.requires_grad_(False)
        linear = {name: m for name, m in body.named_modules() if isinstance(m, nn.Linear)}
        self._names = list(linear)
        self.layers = nn.ModuleList()
        for layer in linear.values():
            change = _LowRank(layer.out_features, layer.in_features, rank)
            layer.register_forward_hook(change.shift)
            self.layers.append(change)
        tables = ((name, m) for name, m in body.named_modules() if isinstance(m, nn.Embedding))
        self._table_name, table = max(tables, key=lambda named: named[1].num_embeddings)
        self.tokens = _LowRank(table.num_embeddings, table.embedding_dim, token_rank)
        table.register_forward_hook(self._shift_tokens)
        self.push: Tensor | None = None
        """Added to the tokens' vectors, for adversarial training."""

    def _shift_tokens(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        shift = nn.functional.embedding(inputs[0], self.tokens.up) @ self.tokens.down
        return output + shift if self.push is None else output + shift + self.push

    def to_bytes(self) -> bytes:
        """In the form that `merge_adapter` reads."""
        tensors = {
            f"{name}.weight/{part}": weight.detach().half().cpu()
            for name, change in zip(
                [*self._names, self._table_name], [*self.layers, self.tokens], strict=True
            )
            for part, weight in change.named_parameters()
        }
        table = f"{self._table_name}.weight"
        met = tensors[f"{table}/up"].any(1).nonzero()[:, 0]
        tensors[f"{table}/up"], tensors[f"{table}/rows"] = tensors[f"{table}/up"][met], met.int()
        return save(tensors)
