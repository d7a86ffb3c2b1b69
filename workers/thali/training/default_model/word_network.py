"""Trains the network that `fusion.default.word_tagger` runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import tqdm

from thali.fusion.default.tags import TAGS
from thali.fusion.default.word_tagger import TAPS, Words, word_ends
from thali.training.default_model.corpus import Sample
from thali.training.default_model.loss import strongest, tag_loss, tags_of, warm_up_and_decay
from thali.training.default_model.passages import batches_per_epoch, owners_of, passage_batches


@dataclass(frozen=True, slots=True)
class WordConfig:
    epochs: int = 20
    batch_size: int = 96
    buckets: int = 2**16
    width: int = 48
    hidden: int = 128
    dropout: float = 0.2
    learning_rate: float = 8e-3
    seed: int = 0


class WordNetwork(nn.Module):
    def __init__(self, config: WordConfig) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(config.buckets, config.width, mode="sum")
        nn.init.zeros_(self.table.weight)  # so an n-gram that was never seen says nothing
        self.near = nn.Linear(len(TAPS[0]) * config.width, config.hidden)
        self.far = nn.Linear(len(TAPS[1]) * config.hidden, config.hidden)
        self.out = nn.Linear(config.hidden, len(TAGS))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, words: Words) -> Tensor:
        def tensor(array: NDArray[Any]) -> Tensor:
            return torch.as_tensor(array, dtype=torch.long, device=self.out.bias.device)

        def convolve(layer: nn.Linear, rows: Tensor, taps: Sequence[int]) -> Tensor:
            padded = nn.functional.pad(self.dropout(rows), (0, 0, 0, 1))
            return torch.relu(layer(padded[tensor(words.neighbours(taps))].flatten(1)))

        kept = self.dropout(self.out.bias.new_ones(len(words.ngrams)))
        bags = self.table(tensor(words.ngrams), tensor(words.starts), kept)
        near = convolve(self.near, bags[tensor(words.bags)], TAPS[0])
        logits: Tensor = self.out(self.dropout(near + convolve(self.far, near, TAPS[1])))
        return logits

    def tensors(self) -> dict[str, NDArray[Any]]:
        """As `WordTagger` reads them. The table is in int8, and the first layer holds its scale."""
        weights = {name: weight.detach().cpu() for name, weight in self.named_parameters()}
        table = weights.pop("table.weight")
        scale = table.abs().max() / 127
        weights["table"] = (table / scale).round().to(torch.int8)
        weights["near.weight"] = weights["near.weight"] * scale
        return {f"words.{name}": weight.numpy() for name, weight in weights.items()}


def train_words(
    samples: Sequence[Sample], config: WordConfig, device: str
) -> dict[str, NDArray[Any]]:
    torch.manual_seed(config.seed)
    network = WordNetwork(config).train().to(device)
    optimiser = torch.optim.AdamW(network.parameters(), config.learning_rate, fused=True)
    steps = config.epochs * batches_per_epoch(samples, config.batch_size)
    schedule = warm_up_and_decay(optimiser, steps)
    batches = passage_batches(samples, config.epochs, config.batch_size, config.seed)
    for passages in tqdm(batches, "Training the word tagger", steps, disable=None):
        texts, tags = [passage.text for passage in passages], tags_of(passages).to(device)
        owners = torch.from_numpy(owners_of(passages, list(map(word_ends, texts)))).to(device)
        logits = network(Words.of(texts, config.buckets))
        torch.autograd.backward(tag_loss(strongest(logits, owners, len(tags)), tags))
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return network.tensors()
