"""Learning from a text's label, when each sentence is scored and the gravest decides."""

import torch
from torch import Tensor


def text_probabilities(logits: Tensor, owners: Tensor, texts: int) -> Tensor:
    """`fusion.decision.gravest` for many texts at once, with a gradient."""
    reached = logits.float().softmax(1).flip(1).cumsum(1).flip(1)
    gravest = reached.new_zeros(texts, reached.shape[1]).scatter_reduce(
        0, owners[:, None].expand_as(reached), reached, "amax"
    )
    return gravest - torch.nn.functional.pad(gravest[:, 1:], (0, 1))


def sentence_loss(logits: Tensor, owners: Tensor, ranks: Tensor, smoothing: float = 0) -> Tensor:
    probabilities = text_probabilities(logits, owners, len(ranks))
    return torch.nn.functional.cross_entropy(
        (probabilities + 1e-5).log(), ranks, label_smoothing=smoothing
    )
