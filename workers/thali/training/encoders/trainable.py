"""What the fine-tuning loop needs of an encoder, and how any network divides into blocks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from torch import nn

from thali.domain.evidence import Content, Floats
from thali.encoders.runtime.network import Batch


class Subject(Protocol):
    module: nn.Module  # the same that the workers run
    body: nn.Module  # its pretrained part
    learning_rate: float

    def batch(self, contents: Sequence[Content], *, augment: bool) -> tuple[Batch, Floats]:
        """The module's inputs, and each complaint's weights over the rows that it will give."""

    def save(self, folder: Path) -> None: ...


def _size(module: nn.Module) -> int:
    layers = (each for each in module.modules() if not isinstance(each, nn.Embedding))
    return sum(p.numel() for layer in layers for p in layer.parameters(recurse=False))


def blocks(body: nn.Module) -> list[str]:
    """The names of a transformer's layers, or of a convolutional network's stages."""
    stacks = [
        name
        for name, module in body.named_modules()
        if isinstance(module, nn.ModuleList | nn.Sequential)
        and len(module) > 1
        and _size(module) > 0.85 * _size(body)
    ]
    stack = stacks[0] if stacks else ""
    children = body.get_submodule(stack).named_children()
    found = [
        name for name, child in children if _size(child) and any(True for _ in child.children())
    ]
    return [f"{stack}.{name}".lstrip(".") for name in found]


def freeze_all_but(body: nn.Module, last_blocks: int | None) -> None:
    """None trains everything. Whatever follows the last block is trained with it."""
    names = blocks(body)
    trained = last_blocks is None or not names
    first = "" if last_blocks is None or not names else f"{names[-min(last_blocks, len(names))]}."
    for name, parameter in body.named_parameters():
        trained = trained or name.startswith(first)
        parameter.requires_grad_(trained)
