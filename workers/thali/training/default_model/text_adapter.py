"""Trains the default model's LoRA text adapter, and the linear head that scores each sentence."""

import copy
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from tqdm import tqdm
from transformers import PreTrainedModel

from thali.domain.evidence import Floats
from thali.encoders.text.network import build_text_network
from thali.encoders.text.windows import Segment, WindowSplitter, length
from thali.training.default_model.augment import augment_text
from thali.training.default_model.corpus import Sample
from thali_schema.models import EncoderSpec
from thali_schema.words import LEVELS


@dataclass(frozen=True, slots=True)
class AdapterConfig:
    epochs: int = 10
    batch_size: int = 192
    learning_rate: float = 3e-3
    rank: int = 32
    joined_share: float = 0.2  # of texts appended to another, so each sentence keeps its own level
    drift_penalty: float = 0.3  # keeps vectors near the checkpoint's, for heads that users train
    adversarial_step: float = 0.5  # the size of the perturbation of a window's token embeddings
    label_smoothing: float = 0.05
    seed: int = 0


@dataclass(frozen=True, slots=True)
class TrainedAdapter:
    adapter: bytes
    weights: Floats  # of the linear head: width × levels
    bias: Floats


Passage = list[tuple[Sample, list[Segment]]]
"""Texts that the network reads as one, each keeping its own label."""


def train_adapter(
    spec: EncoderSpec, samples: Sequence[Sample], config: AdapterConfig, device: str
) -> TrainedAdapter:
    torch.manual_seed(config.seed)
    splitter = WindowSplitter(spec, lambda _: b"")
    network = build_text_network(spec, lambda _: b"").module
    original = copy.deepcopy(network).requires_grad_(False).eval().to(device)
    body = cast(PreTrainedModel, network.body)
    adapter = LoraAdapter(body, config.rank)
    # The token embeddings are perturbed but never trained, as they would memorise the corpus.
    perturbation = torch.zeros(())
    body.get_input_embeddings().register_forward_hook(lambda _, __, tokens: tokens + perturbation)
    width = body.config.hidden_size
    head = nn.Linear(width, len(LEVELS))
    nn.ModuleList([network, adapter, head]).train().to(device)
    parameters = [*adapter.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(parameters, config.learning_rate, fused=True)
    total = config.epochs * _batches_per_epoch(samples, config)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.08 * total), 1 - step / total)
    )

    def embed(module: nn.Module, inputs: list[Tensor], rows: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=device != "cpu"):
            vectors: Tensor = module(*inputs).flatten(0, 1)[rows].float()
        return vectors

    batches = _passage_batches(samples, splitter, config)
    for passages in tqdm(batches, "Tuning the text adapter", total, disable=None):
        *inputs, rows, owners, ranks = _tensors(passages, splitter, device)
        perturbation = torch.zeros(*inputs[0].shape, width, device=device, requires_grad=True)
        vectors, before = embed(network, inputs, rows), embed(original, inputs, rows)
        drift = (vectors - before).square().mean() / before.var(0).mean()
        loss = sentence_loss(head(vectors), owners, ranks, config.label_smoothing)
        torch.autograd.backward(loss + config.drift_penalty * drift)
        # Adversarial training: a second pass, perturbed in the direction that raises the loss.
        direction = nn.functional.normalize(cast(Tensor, perturbation.grad).flatten(1))
        perturbation = config.adversarial_step * direction.view_as(perturbation)
        perturbed = head(embed(network, inputs, rows))
        torch.autograd.backward(sentence_loss(perturbed, owners, ranks, config.label_smoothing))
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    weights, bias = (parameter.detach().cpu().numpy() for parameter in head.parameters())
    return TrainedAdapter(adapter.to_bytes(), np.ascontiguousarray(weights.T), bias)


def _passage_batches(
    samples: Sequence[Sample], splitter: WindowSplitter, config: AdapterConfig
) -> Iterator[list[Passage]]:
    """Each epoch augments every text anew, and batches it with others of about its length."""
    rng = random.Random(config.seed)
    for _ in range(config.epochs):
        passages: list[Passage] = []
        for sample in sorted(samples, key=lambda sample: (sample.language, rng.random())):
            text = splitter.segments(augment_text(sample.text, sample.language, rng))
            if passages and rng.random() < config.joined_share:
                passages[-1].append((sample, text))
            else:
                passages.append([(sample, text)])
        passages.sort(key=lambda p: sum(length(text) for _, text in p) * rng.uniform(1, 1.15))
        count = _batches_per_epoch(samples, config)
        for n in rng.sample(range(count), count):
            yield passages[n * len(passages) // count : (n + 1) * len(passages) // count]


def _batches_per_epoch(samples: Sequence[Sample], config: AdapterConfig) -> int:
    return max(1, len(samples) // config.batch_size)


def _tensors(passages: list[Passage], splitter: WindowSplitter, device: str) -> list[Tensor]:
    """The network's inputs, the output rows that are not padding, their texts, and the labels."""
    texts = [text for passage in passages for text in passage]
    windows = [
        window
        for passage in passages
        for window in splitter.pack([segment for _, text in passage for segment in text])
    ]
    ids, mask, weights = splitter.batch(windows)
    owners = np.repeat(np.arange(len(texts)), [len(text) for _, text in texts])
    ranks = np.array([sample.rank for sample, _ in texts])
    arrays = ids, mask, weights, np.flatnonzero(weights.any(-1)), owners, ranks
    return [torch.from_numpy(array).to(device) for array in arrays]


class _LoraLayer(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)
        layer.register_forward_hook(self._shift)

    def _shift(self, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        return output + inputs[0] @ self.down.T @ self.up.T


class LoraAdapter(nn.Module):
    """Freezes `body`, and adds a trainable low-rank update to each of its linear layers."""

    def __init__(self, body: nn.Module, rank: int) -> None:
        super().__init__()
        body.requires_grad_(False)
        linear = {name: m for name, m in body.named_modules() if isinstance(m, nn.Linear)}
        self._names = list(linear)
        self.layers = nn.ModuleList(_LoraLayer(layer, rank) for layer in linear.values())

    def to_bytes(self) -> bytes:
        """In the form that `merge_adapter` reads."""
        return save(
            {
                f"{name}.weight/{part}": weight.detach().half().cpu()
                for name, change in zip(self._names, self.layers, strict=True)
                for part, weight in change.named_parameters()
            }
        )


def sentence_loss(logits: Tensor, owners: Tensor, ranks: Tensor, smoothing: float = 0) -> Tensor:
    """Cross-entropy on texts' labels, where each text takes the level of its most severe sentence.

    `owners` gives each sentence's text. This is `fusion.decision.gravest` with a gradient.
    """
    at_least = logits.float().softmax(1).flip(1).cumsum(1).flip(1)
    by_text = at_least.new_zeros(len(ranks), at_least.shape[1]).scatter_reduce(
        0, owners[:, None].expand_as(at_least), at_least, "amax"
    )
    probabilities = by_text - nn.functional.pad(by_text[:, 1:], (0, 1))
    log_probabilities = (probabilities + 1e-5).log()
    return nn.functional.cross_entropy(log_probabilities, ranks, label_smoothing=smoothing)
