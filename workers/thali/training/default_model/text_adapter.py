"""Fine-tunes the default model's text adapter, with the linear head that scores each sentence."""

import copy
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm
from transformers import PreTrainedModel

from thali.domain.evidence import Floats
from thali.encoders.text.encoder import load_windows
from thali.encoders.text.network import build_text_network
from thali.encoders.text.windows import Stretch, Windows, length
from thali.training.default_model.adapter import Adapter
from thali.training.default_model.augment import variant
from thali.training.default_model.corpus import Sample
from thali.training.default_model.sentence_loss import sentence_loss
from thali_schema.models import EncoderSpec
from thali_schema.words import LEVELS


@dataclass(frozen=True, slots=True)
class Recipe:
    epochs: int = 10
    batch: int = 192
    rate: float = 3e-3
    rank: int = 32
    joined: float = 0.2  # the share of texts read after another, so a level stays in its sentence
    anchor: float = 0.3  # holds vectors near the checkpoint's, for heads trained on other texts
    push: float = 0.5  # length of the adversarial step on a window's token vectors
    smoothing: float = 0.05
    seed: int = 0


@dataclass(frozen=True, slots=True)
class TunedText:
    adapter: bytes
    weights: Floats  # width × levels
    bias: Floats

    def save(self, path: Path) -> None:
        adapter = np.frombuffer(self.adapter, np.uint8)
        np.savez(path, adapter=adapter, weights=self.weights, bias=self.bias)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as kept:
            return cls(kept["adapter"].tobytes(), kept["weights"], kept["bias"])


Passage = list[tuple[Sample, list[Stretch]]]
"""Texts that are read as one, each keeping its own label."""


class _Push:
    """Adds `step` to the tokens' vectors. Their table stays frozen: trained, it memorised."""

    def __init__(self, table: nn.Module) -> None:
        self.step = torch.zeros(())
        table.register_forward_hook(lambda _, __, vectors: vectors + self.step)


def tune_text(
    spec: EncoderSpec, samples: Sequence[Sample], recipe: Recipe, device: str
) -> TunedText:
    torch.manual_seed(recipe.seed)
    cutter = load_windows(spec, lambda _: b"")
    network = build_text_network(spec, lambda _: b"").module
    original = copy.deepcopy(network).requires_grad_(False).eval().to(device)
    body = cast(PreTrainedModel, network.body)
    adapter, push = Adapter(body, recipe.rank), _Push(body.get_input_embeddings())
    width = body.config.hidden_size
    head = nn.Linear(width, len(LEVELS))
    nn.ModuleList([network, adapter, head]).train().to(device)
    learnt = [*adapter.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(learnt, recipe.rate, fused=True)
    total = recipe.epochs * _batches_per_epoch(samples, recipe)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.08 * total), 1 - step / total)
    )

    def embed(module: nn.Module, inputs: list[Tensor], rows: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=device != "cpu"):
            vectors: Tensor = module(*inputs).flatten(0, 1)[rows].float()
        return vectors

    batches = passage_batches(samples, cutter, recipe)
    for passages in tqdm(batches, "Tuning the text adapter", total, disable=None):
        *inputs, rows, owners, ranks = _tensors(passages, cutter, device)
        push.step = torch.zeros(*inputs[0].shape, width, device=device, requires_grad=True)
        vectors, before = embed(network, inputs, rows), embed(original, inputs, rows)
        drift = (vectors - before).square().mean() / before.var(0).mean()
        loss = sentence_loss(head(vectors), owners, ranks, recipe.smoothing)
        torch.autograd.backward(loss + recipe.anchor * drift)
        # Again, with the tokens pushed the way that raises the loss most.
        slope = cast(Tensor, push.step.grad)
        push.step = recipe.push * nn.functional.normalize(slope.flatten(1)).view_as(slope)
        pushed = head(embed(network, inputs, rows))
        torch.autograd.backward(sentence_loss(pushed, owners, ranks, recipe.smoothing))
        nn.utils.clip_grad_norm_(learnt, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    weights, bias = (parameter.detach().cpu().numpy() for parameter in head.parameters())
    return TunedText(adapter.to_bytes(), np.ascontiguousarray(weights.T), bias)


def passage_batches(
    samples: Sequence[Sample], cutter: Windows, recipe: Recipe
) -> Iterator[list[Passage]]:
    """Every epoch, each text in a new variant, batched with others of about its length."""
    chance = random.Random(recipe.seed)
    for _ in range(recipe.epochs):
        passages: list[Passage] = []
        for sample in sorted(samples, key=lambda sample: (sample.language, chance.random())):
            text = cutter.stretches(variant(sample.text, sample.language, chance))
            if passages and chance.random() < recipe.joined:
                passages[-1].append((sample, text))
            else:
                passages.append([(sample, text)])
        passages.sort(key=lambda p: sum(length(text) for _, text in p) * chance.uniform(1, 1.15))
        count = _batches_per_epoch(samples, recipe)
        for n in chance.sample(range(count), count):
            yield passages[n * len(passages) // count : (n + 1) * len(passages) // count]


def _batches_per_epoch(samples: Sequence[Sample], recipe: Recipe) -> int:
    return max(1, len(samples) // recipe.batch)


def _tensors(passages: list[Passage], cutter: Windows, device: str) -> list[Tensor]:
    """The network's inputs; which of its rows are real; the text of each; the texts' levels."""
    texts = [text for passage in passages for text in passage]
    windows = [
        window
        for passage in passages
        for window in cutter.pack([stretch for _, text in passage for stretch in text])
    ]
    ids, mask, weights = cutter.batch(windows)
    owners = np.repeat(np.arange(len(texts)), [len(text) for _, text in texts])
    ranks = np.array([sample.rank for sample, _ in texts])
    arrays = ids, mask, weights, np.flatnonzero(weights.any(-1)), owners, ranks
    return [torch.from_numpy(array).to(device) for array in arrays]
