"""Places a kernel's centres among the training vectors, and on none of them.

A model is never changed, so erasure could not reach a complaint's vector inside one.
"""

import torch
from torch import Tensor

_GROUP = 5
_NOISE = 0.15  # of a standardised feature's spread, so the centres span more than the vectors do


def anonymous_centres(vectors: Tensor, count: int, seed: int) -> Tensor:
    """Means of groups of neighbours, then random mixtures of all, each with noise added.

    Copies count once, and no two groups overlap, so no vector can be solved for.
    """
    chance, distinct = torch.Generator().manual_seed(seed), torch.unique(vectors, dim=0)
    centres = torch.randn(count, vectors.shape[1], generator=chance) * _NOISE
    groups = min(count, len(distinct) // _GROUP)
    if not groups:
        return centres / _NOISE
    distinct = distinct[torch.randperm(len(distinct), generator=chance)]
    lengths = distinct.square().sum(1)  # infinite once a vector is in a group
    for group in range(groups):
        anchor = distinct[lengths.isfinite().nonzero()[0, 0]]
        members = (lengths - 2 * distinct @ anchor).topk(_GROUP, largest=False).indices
        centres[group] += distinct[members].mean(0)
        lengths[members] = torch.inf
    signs = torch.randint(2, (count - groups, len(distinct)), generator=chance) * 2.0 - 1
    centres[groups:] += signs @ distinct / len(distinct) ** 0.5
    return centres
