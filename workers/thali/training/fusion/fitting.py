"""Trains one strategy. A few hundred steps are enough for networks this small."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy, strategy_class
from thali.fusion.trained.inputs import Inputs
from thali.fusion.trained.network import one_thread
from thali_schema.words import LEVELS

_EPOCHS = 10
_LEAST_STEPS = 50
_MODALITY_DROPOUT = 0.2


def fit_strategy(
    name: str, inputs: Inputs, ranks: Tensor, seed: int, most_steps: int = 250
) -> Strategy:
    with torch.random.fork_rng(devices=()):
        torch.manual_seed(seed)
        strategy = strategy_class(name)({m: part.vectors.shape[1] for m, part in inputs.items()})
        strategy.prepare(inputs, ranks)
        if any(weights.requires_grad for weights in strategy.parameters()):
            _descend(strategy, inputs, ranks, most_steps)
    return strategy.eval().requires_grad_(False)


def drop_modalities(present: Tensor, chance: float) -> Tensor:
    """Hides modalities at random, but never all of a complaint's."""
    kept = present & (torch.rand(present.shape) >= chance)
    return kept.where(kept.any(1, keepdim=True), present)


@one_thread()
def _descend(strategy: Strategy, inputs: Inputs, ranks: Tensor, most_steps: int) -> None:
    size = min(len(ranks), 128 if len(ranks) < 3000 else 256)
    steps = min(max(_EPOCHS * len(ranks) // size, _LEAST_STEPS), most_steps)
    orders = [torch.randperm(len(ranks)) for _ in range(steps * size // len(ranks) + 1)]
    # Halfway to balanced classes, so that three examples of a level cannot outweigh the rest.
    weights = torch.bincount(ranks, minlength=len(LEVELS)).clamp(min=1).rsqrt()
    rate, decay = strategy.learning_rate, strategy.weight_decay
    optimiser = torch.optim.AdamW(strategy.parameters(), weight_decay=decay, fused=True)
    for step, rows in enumerate(torch.split(torch.cat(orders), size)[:steps]):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 5, 1 - step / steps)
        batch = inputs.rows(rows)
        if strategy.fuses_features:
            for part in batch.values():  # one mask for the whole batch is much cheaper
                ones = torch.ones(part.vectors.shape[1])
                part.vectors.mul_(nn.functional.dropout(ones, strategy.feature_dropout))
        logits = strategy(batch.with_present(drop_modalities(batch.present, _MODALITY_DROPOUT)))
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(logits, ranks[rows], weights))
        optimiser.step()
