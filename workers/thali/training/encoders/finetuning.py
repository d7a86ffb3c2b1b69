"""Fine-tunes an encoder under a linear head, and keeps the epoch with least held-out loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from tqdm import tqdm

from thali.domain.errors import BadInput
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.torch_runner import device_errors
from thali.training.data import splits
from thali.training.data.examples import Example, label_ranks
from thali.training.encoders.trainable import TrainableEncoder, freeze_all_but
from thali_schema.words import LEVELS

_MIN_EXAMPLES = 20
_NEW_LAYER_RATE = 1e-3


@dataclass(frozen=True, slots=True)
class FineTuningConfig:
    last_blocks: int | None = 2  # None trains every layer
    epochs: int = 10
    patience: int = 2
    batch_size: int = 16
    learning_rate: float | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True)
class EpochResult:
    number: int
    loss: float  # both on the held-out rows
    macro_f1: float


class FineTuner:
    def __init__(
        self, trainable: TrainableEncoder, device: Device, config: FineTuningConfig
    ) -> None:
        self._trainable, self._device, self._config = trainable, device, config
        self._head = nn.LazyLinear(len(LEVELS))
        self._network = nn.ModuleList([trainable.module, self._head])

    def run(self, examples: list[Example], report: Callable[[EpochResult], None]) -> EpochResult:
        """Returns the best epoch, and leaves the encoder with that epoch's weights."""
        config, ranks = self._config, _ranks(examples)
        levels = len(set(ranks.tolist()))
        if len(examples) < _MIN_EXAMPLES or levels < 2:
            raise BadInput(
                f"fine-tuning needs {_MIN_EXAMPLES} labelled complaints with this part, of two "
                f"levels or more; there are {len(examples)}, of {levels}"
            )
        first_fold = next(iter(splits.by_groups(examples, ranks.numpy(), config.seed)))
        train, held_out = ([examples[row] for row in rows] for rows in first_fold)
        torch.manual_seed(config.seed)
        # Rare levels count for more, but not so much that three examples dominate the loss.
        weights = ranks.bincount(minlength=len(LEVELS)).clamp(min=1).rsqrt()
        with device_errors(self._device):
            self._network.to(self._device.name)
            optimiser = self._optimiser(train[:1])
            trained = {n: p for n, p in self._network.named_parameters() if p.requires_grad}
            best, best_state = None, {}
            for number in range(1, config.epochs + 1):
                self._train_epoch(train, optimiser, weights.to(self._device.name), number)
                logits, truth = self._predict(held_out), _ranks(held_out)
                loss = float(nn.functional.cross_entropy(logits, truth, weights))
                macro_f1 = f1_score(truth, logits.argmax(1), average="macro")
                report(epoch := EpochResult(number, loss, macro_f1))
                if best is None or epoch.loss < best.loss:
                    best, best_state = epoch, {n: p.detach().clone() for n, p in trained.items()}
                elif number - best.number >= config.patience:
                    break
            self._network.load_state_dict(best_state, strict=False)
        if best is None or not np.isfinite(best.loss):
            raise BadInput("the training diverged: lower --learning-rate")
        return best

    @torch.no_grad()
    def _predict(self, examples: list[Example]) -> Tensor:
        self._network.eval()
        return torch.cat([self._forward(b, augment=False).cpu() for b in self._batches(examples)])

    def _optimiser(self, sample: list[Example]) -> Optimizer:
        self._predict(sample)  # the lazy head learns its input width from this
        nn.init.zeros_(self._head.weight)  # so that no noise reaches the body in the first steps
        body = self._trainable.body
        freeze_all_but(body, self._config.last_blocks)
        pretrained = {id(parameter) for parameter in body.parameters()}
        new = [p for p in self._network.parameters() if id(p) not in pretrained]
        rate = self._config.learning_rate or self._trainable.learning_rate
        groups = [{"params": [p for p in body.parameters() if p.requires_grad], "lr": rate}]
        return AdamW([*groups, {"params": new, "lr": _NEW_LAYER_RATE}])

    def _train_epoch(
        self, examples: list[Example], optimiser: Optimizer, weights: Tensor, epoch: int
    ) -> None:
        self._network.train()
        for layer in self._network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()  # small batches would spoil its statistics
        batches = self._batches([examples[row] for row in torch.randperm(len(examples))])
        for batch in tqdm(batches, f"epoch {epoch}", leave=False, disable=None):
            truth = _ranks(batch).to(weights.device)
            loss = nn.functional.cross_entropy(self._forward(batch, augment=True), truth, weights)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
            optimiser.step()

    def _forward(self, batch: list[Example], *, augment: bool) -> Tensor:
        contents = [example.evidence.content for example in batch]
        arrays, pooling = self._trainable.batch(contents, augment=augment)
        *inputs, shares = (torch.tensor(a, device=self._device.name) for a in (*arrays, pooling))
        with torch.autocast("cuda", torch.bfloat16, enabled=self._device.is_cuda):
            rows = self._trainable.module(*inputs).flatten(0, -2)
        vectors = shares @ rows.float()
        logits: Tensor = self._head(nn.functional.layer_norm(vectors, vectors.shape[1:], eps=1e-12))
        return logits

    def _batches(self, examples: list[Example]) -> list[list[Example]]:
        size = self._config.batch_size
        return [examples[start : start + size] for start in range(0, len(examples), size)]


def _ranks(examples: Sequence[Example]) -> Tensor:
    return torch.from_numpy(label_ranks(examples))
