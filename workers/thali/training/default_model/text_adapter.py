"""Trains the default model's text encoder: a LoRA adapter, and the tagger that reads each token."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from tqdm import tqdm
from transformers import PreTrainedModel

from thali.encoders.text.network import ADAPTER_FILE, TAGGER_FILE, build_text_network
from thali.encoders.text.windows import WindowSplitter, length, token_ends
from thali.fusion.default.tags import TAGS
from thali.training.default_model.corpus import Sample
from thali.training.default_model.lora import LoraAdapter
from thali.training.default_model.loss import strongest, tag_loss, tags_of, warm_up_and_decay
from thali.training.default_model.passages import (
    Passage,
    batches_per_epoch,
    owners_of,
    passage_batches,
)
from thali_schema.models import EncoderSpec

_UNLIKELY = -4.0  # the logit at which every token starts
_ANCHORED = slice(None, None, 6)  # the windows that are compared with the checkpoint, to save time


@dataclass(frozen=True, slots=True)
class AdapterConfig:
    epochs: int = 10
    batch_size: int = 64
    learning_rate: float = 1.5e-3
    token_learning_rate: float = 8e-3  # higher, as most tokens are seen seldom
    rank: int = 64
    token_rank: int = 32
    drift_penalty: float = 0.15  # keeps [CLS] near the checkpoint's, for heads that users train
    seed: int = 0


def train_adapter(
    spec: EncoderSpec, samples: Sequence[Sample], config: AdapterConfig, device: str
) -> dict[str, bytes]:
    """The encoder's files, by name."""
    torch.manual_seed(config.seed)
    splitter = WindowSplitter(spec, lambda _: b"")
    body = cast(PreTrainedModel, build_text_network(spec, lambda _: b"").module.body)
    original: nn.Module = copy.deepcopy(body).requires_grad_(False)
    adapter = LoraAdapter(body, config.rank, config.token_rank)
    tagger = nn.Linear(body.config.hidden_size, len(TAGS))
    nn.init.constant_(tagger.bias, _UNLIKELY)
    # Only the adapter has dropout. It is slow on a CPU, and the texts differ in each epoch anyway.
    nn.ModuleList([original, body, adapter, tagger]).eval().to(device)
    adapter.train()
    body.set_attn_implementation("eager")  # on a CPU, the fused kind is slower to train
    parameters = [*adapter.parameters(), *tagger.parameters()]
    groups: list[dict[str, Any]] = [
        {"params": [each for each in parameters if each is not adapter.token_table]},
        {"params": [adapter.token_table], "lr": config.token_learning_rate},
    ]
    optimiser = torch.optim.AdamW(groups, config.learning_rate, fused=True)
    steps = config.epochs * batches_per_epoch(samples, config.batch_size)
    schedule = warm_up_and_decay(optimiser, steps)

    def states_of(network: nn.Module, rows: slice = slice(None)) -> Tensor:
        with _bfloat16(device):
            states: Tensor = network(input_ids=ids[rows], attention_mask=mask[rows])[0]
        return states.float()

    def lengths(texts: list[str]) -> Iterable[int]:
        return map(length, splitter.segments_of(texts))

    batches = passage_batches(samples, config.epochs, config.batch_size, config.seed, lengths)
    for passages in tqdm(batches, "Tuning the text encoder", steps, disable=None):
        ids, mask, tokens, owners, tags = _tensors(passages, splitter, device)
        states = states_of(body)
        vectors, before = states[_ANCHORED, 0], states_of(original, _ANCHORED)[:, 0]
        drift = (vectors - before).square().mean() / before.var(0, correction=0).mean()
        logits = strongest(tagger(states).flatten(0, 1)[tokens], owners, len(tags))
        torch.autograd.backward(tag_loss(logits, tags) + config.drift_penalty * drift)
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return {ADAPTER_FILE: adapter.to_bytes(), TAGGER_FILE: save(tagger.cpu().state_dict())}


def _bfloat16(device: str) -> torch.autocast:
    """On a processor without instructions for it, it would be far slower than float32."""
    is_cuda = device != "cpu"
    is_fast = is_cuda or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cuda" if is_cuda else "cpu", torch.bfloat16, enabled=is_fast)


def _tensors(passages: list[Passage], splitter: WindowSplitter, device: str) -> list[Tensor]:
    """The network's inputs, where the texts' own tokens lie, each one's text, and their tags."""
    texts = splitter.segments_of([passage.text for passage in passages])
    windows = [window for text in texts for window in splitter.pack(text)]
    ids, mask, _ = splitter.batch(windows)
    places = np.arange(ids.size).reshape(ids.shape)
    tokens = [row[splitter.positions(window)] for row, window in zip(places, windows, strict=True)]
    owners = owners_of(passages, list(map(token_ends, texts)))
    arrays = ids, mask, np.concatenate(tokens), owners, tags_of(passages).numpy()
    return [torch.from_numpy(array).to(device) for array in arrays]
