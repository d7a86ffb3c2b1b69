"""Trains an encoder under a linear head, and keeps the epoch that did best on held-out rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn
from tqdm import tqdm

from thali.domain.errors import BadInput
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.torch_runner import device_errors
from thali.training.data import splits
from thali.training.data.examples import Example
from thali.training.encoders.trainable import Subject, freeze_all_but
from thali_schema.words import LEVELS

_FEWEST = 20
_NEW_LAYER_RATE = 1e-3


@dataclass(frozen=True, slots=True)
class Schedule:
    last_blocks: int | None = 2  # None trains every layer
    epochs: int = 10
    patience: int = 2
    batch_size: int = 16
    learning_rate: float | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Epoch:
    number: int
    loss: float  # both on the held-out rows
    macro_f1: float


class FineTuning:
    def __init__(self, subject: Subject, device: Device, schedule: Schedule) -> None:
        self._subject, self._device, self._schedule = subject, device, schedule
        self._head = nn.LazyLinear(len(LEVELS))
        self._network = nn.ModuleList([subject.module, self._head])

    def run(self, examples: Sequence[Example], report: Callable[[Epoch], None]) -> Epoch:
        """Leaves the subject at its best epoch, and gives that."""
        schedule, ranks = self._schedule, _ranks(examples)
        levels = len(set(ranks.tolist()))
        if len(examples) < _FEWEST or levels < 2:
            raise BadInput(
                f"fine-tuning needs {_FEWEST} labelled complaints with this part, of two levels "
                f"or more; there are {len(examples)}, of {levels}"
            )
        learnt, held_out = (
            [examples[row] for row in rows]
            for rows in next(iter(splits.by_groups(examples, ranks.numpy(), schedule.seed)))
        )
        torch.manual_seed(schedule.seed)
        # Rare levels count for more, but not so much that three examples rule the loss.
        rarity = ranks.bincount(minlength=len(LEVELS)).clamp(min=1).rsqrt()
        with device_errors(self._device):
            self._network.to(self._device.name)
            optimiser = self._optimiser(learnt[:1])
            best, kept = None, {}
            for number in range(1, schedule.epochs + 1):
                self._learn(learnt, optimiser, rarity.to(self._device.name), number)
                logits, truth = self.logits(held_out), _ranks(held_out)
                loss = float(nn.functional.cross_entropy(logits, truth, rarity))
                epoch = Epoch(number, loss, f1_score(truth, logits.argmax(1), average="macro"))
                report(epoch)
                if best is None or epoch.loss < best.loss:
                    best, kept = epoch, self._snapshot()
                elif number - best.number >= schedule.patience:
                    break
            self._network.load_state_dict(kept, strict=False)
        if best is None or not np.isfinite(best.loss):
            raise BadInput("the training diverged: lower --learning-rate")
        return best

    def logits(self, examples: Sequence[Example]) -> Tensor:
        self._network.eval()
        with torch.no_grad():
            batches = self._batches(examples)
            return torch.cat([self._forward(batch, augment=False).cpu() for batch in batches])

    def _optimiser(self, sample: Sequence[Example]) -> torch.optim.Optimizer:
        self.logits(sample)  # tells the head its width
        nn.init.zeros_(self._head.weight)  # so that no noise reaches the body in the first steps
        body = self._subject.body
        freeze_all_but(body, self._schedule.last_blocks)
        pretrained = {id(parameter) for parameter in body.parameters()}
        new = [p for p in self._network.parameters() if id(p) not in pretrained]
        rate = self._schedule.learning_rate or self._subject.learning_rate
        groups = [{"params": [p for p in body.parameters() if p.requires_grad], "lr": rate}]
        return torch.optim.AdamW([*groups, {"params": new, "lr": _NEW_LAYER_RATE}])

    def _learn(
        self,
        learnt: Sequence[Example],
        optimiser: torch.optim.Optimizer,
        rarity: Tensor,
        epoch: int,
    ) -> None:
        self._network.train()
        for layer in self._network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()  # small batches would spoil its statistics
        batches = list(self._batches([learnt[row] for row in torch.randperm(len(learnt))]))
        for batch in tqdm(batches, f"epoch {epoch}", leave=False, disable=None):
            truth = _ranks(batch).to(rarity.device)
            loss = nn.functional.cross_entropy(self._forward(batch, augment=True), truth, rarity)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
            optimiser.step()

    def _forward(self, batch: Sequence[Example], *, augment: bool) -> Tensor:
        arrays, weights = self._subject.batch([e.evidence.content for e in batch], augment=augment)
        *inputs, shares = (torch.tensor(a, device=self._device.name) for a in (*arrays, weights))
        with torch.autocast("cuda", torch.bfloat16, enabled=self._device.is_cuda):
            rows = self._subject.module(*inputs).flatten(0, -2)
        vectors = shares @ rows.float()
        logits: Tensor = self._head(nn.functional.layer_norm(vectors, vectors.shape[1:], eps=1e-12))
        return logits

    def _batches(self, examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
        size = self._schedule.batch_size
        return (examples[start : start + size] for start in range(0, len(examples), size))

    def _snapshot(self) -> dict[str, Tensor]:
        named = self._network.named_parameters()
        return {name: p.detach().clone() for name, p in named if p.requires_grad}


def _ranks(examples: Sequence[Example]) -> Tensor:
    return torch.tensor(
        [example.label.rank for example in examples if example.label], dtype=torch.long
    )
