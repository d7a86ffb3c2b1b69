"""Merges a photo's most alike tokens, so that later layers have fewer to read.

After Token Merging (Bolya et al. 2023), but pairs are chosen by Ward's criterion: those whose mean
loses least. A small thing that is unlike its surroundings, such as an insect in rice, goes last.
"""

import torch
from torch import Tensor


def merge_tokens(
    tokens: Tensor, sizes: Tensor, weights: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """Gives `count` fewer tokens, and their sizes.

    `sizes` counts the patches that each token stands for. `weights` says how much each matters.
    """
    places = torch.arange(len(tokens))
    products = tokens @ tokens.T
    squares = products[places, places]
    costs = (squares[:, None] + squares - 2 * products) / (1 / weights[:, None] + 1 / weights)
    # Only later tokens count as partners, or both tokens of a close pair would go.
    cheapest = (costs + (places[:, None] >= places) * 1e30).amin(1)
    order = cheapest.topk(len(tokens), largest=False).indices
    merged, kept = order[:count], order[count:]

    targets = costs[merged].T[kept].argmin(0)
    joining = (targets == places[:-count, None]) * sizes[merged]
    new_sizes = sizes[kept] + joining.sum(1)
    own = tokens[kept] * (sizes[kept] / new_sizes)[:, None]
    return torch.addmm(own, joining / new_sizes[:, None], tokens[merged]), new_sizes
