"""Trains one strategy. A few hundred steps are enough for networks this small."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Inputs, Strategy
from thali.fusion.strategies.building import build_strategy
from thali.fusion.trained.threads import one_thread
from thali_schema.words import LEVELS


@dataclass(frozen=True, slots=True)
class Schedule:
    epochs: int = 10
    least_steps: int = 50
    most_steps: int = 250
    modality_dropout: float = 0.2


def fit_strategy(
    name: str, inputs: Inputs, ranks: Tensor, seed: int, schedule: Schedule | None = None
) -> Strategy:
    with torch.random.fork_rng(devices=()):
        torch.manual_seed(seed)
        strategy = build_strategy(name, [vectors.shape[1] for vectors in inputs.vectors])
        strategy.prepare(inputs, ranks)
        if any(weights.requires_grad for weights in strategy.parameters()):
            _descend(strategy, inputs, ranks, schedule or Schedule())
    return strategy.eval().requires_grad_(False)


def level_weights(ranks: Tensor) -> Tensor:
    """Halfway to balanced, so that three examples of a level cannot outweigh the rest."""
    return torch.bincount(ranks, minlength=len(LEVELS)).clamp(min=1).rsqrt()


def drop_modalities(present: Tensor, chance: float) -> Tensor:
    """Never all of a complaint's."""
    kept = present & (torch.rand(present.shape) >= chance)
    return kept.where(kept.any(1, keepdim=True), present)


@one_thread()
def _descend(strategy: Strategy, inputs: Inputs, ranks: Tensor, schedule: Schedule) -> None:
    size = min(len(inputs), 128 if len(inputs) < 3000 else 256)
    steps = schedule.epochs * len(inputs) // size
    steps = min(max(steps, schedule.least_steps), schedule.most_steps)
    orders = [torch.randperm(len(inputs)) for _ in range(steps * size // len(inputs) + 1)]
    weights = level_weights(ranks)
    optimiser = torch.optim.AdamW(strategy.parameters(), weight_decay=strategy.decay, fused=True)
    if not strategy.fuses_features:
        inputs = replace(inputs, vectors=())
    for step, rows in enumerate(torch.split(torch.cat(orders), size)[:steps]):
        optimiser.param_groups[0]["lr"] = strategy.rate * min((step + 1) / 5, 1 - step / steps)
        batch = inputs.rows(rows)
        for vectors in batch.vectors:  # one mask for the batch costs next to nothing
            vectors *= nn.functional.dropout(torch.ones(vectors.shape[1]), strategy.feature_dropout)
        logits = strategy(batch.only(drop_modalities(batch.present, schedule.modality_dropout)))
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(logits, ranks[rows], weights))
        optimiser.step()
