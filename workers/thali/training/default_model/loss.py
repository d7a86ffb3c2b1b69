"""The loss that both text networks learn by, and its optimiser's schedule."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from thali.fusion.default.tags import ABOUT_MEALS, RANKS
from thali.training.default_model.passages import Passage

_LABEL_NOISE = 0.005  # a model wrote the labels and nobody checked them, so none is certain
_NO_TOKEN = -20.0
_REACHES = (torch.from_numpy(RANKS)[:, None] >= torch.arange(1, 4)).float()  # medium and above


def tags_of(passages: Sequence[Passage]) -> Tensor:
    tags = [sample.tags for passage in passages for sample in passage.samples]
    return torch.tensor(tags, dtype=torch.float32)


def strongest(logits: Tensor, owners: Tensor, texts: int) -> Tensor:
    """A text has a tag if any of its tokens has, so harmless words cannot drown a fact."""
    floor = logits.new_full((texts, logits.shape[1]), _NO_TOKEN)
    return floor.scatter_reduce(0, owners[:, None].expand_as(logits), logits, "amax")


def tag_loss(logits: Tensor, tags: Tensor) -> Tensor:
    """Cross-entropy on each text's tags, and on the levels that follow from them."""
    reaches = _REACHES.to(logits.device)
    log_none = nn.functional.logsigmoid(-logits[:, :ABOUT_MEALS]) @ reaches - 1e-6
    level_logits = (-log_none.expm1()).log() - log_none
    truth = torch.cat([tags, (tags[:, :ABOUT_MEALS] @ reaches).clamp(max=1)], 1)
    smoothed = truth * (1 - 3 * _LABEL_NOISE) + _LABEL_NOISE / 4
    both = torch.cat([logits, level_logits], 1)
    losses = nn.functional.binary_cross_entropy_with_logits(both, smoothed, reduction="none")
    return losses.sum(1).mean()


def warm_up_and_decay(optimiser: torch.optim.Optimizer, steps: int) -> LambdaLR:
    return LambdaLR(optimiser, lambda step: min((step + 1) / (0.06 * steps), 1 - step / steps))
