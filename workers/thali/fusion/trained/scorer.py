"""Scores complaints with a model that `thali train` made."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load
from torch import Tensor

from thali.domain.errors import SetupError
from thali.domain.evidence import Evidence, FileSource, Floats, Verdict
from thali.fusion.decision import at_least
from thali.fusion.default.scorer import DefaultScorer
from thali.fusion.strategies.base import Inputs
from thali.fusion.trained.network import WEIGHTS_FILE, Network, TrainedOptions
from thali.fusion.trained.pooling import Pooled, pool
from thali.fusion.trained.reasons import Explainer, Reading
from thali.fusion.trained.threads import one_thread
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality

_CHUNK = 512
_MODALITIES = tuple(Modality)
_TEXT = _MODALITIES.index(Modality.TEXT)


class TrainedScorer:
    def __init__(self, spec: ModelSpec, files: FileSource) -> None:
        self._options = options = TrainedOptions.model_validate(spec.options)
        self._start = DefaultScorer(options.start, files) if options.start else None
        weights = load(files(spec.files[WEIGHTS_FILE]))
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise SetupError(f"model '{spec.name}' has a weight that is not a number")
        self._network = Network(options).eval().requires_grad_(False)
        self._network.load_state_dict(weights)
        self._heads = list(self._network.heads)
        self._explainer = Explainer(options)

    @one_thread()
    def score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        chunks = (batch[first : first + _CHUNK] for first in range(0, len(batch), _CHUNK))
        return [verdict for chunk in chunks for verdict in self._score(chunk)]

    def _score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        rule = self._options.decision
        pooled = pool(batch, self._options.coverage.widths, self._start)
        inputs: Inputs = self._network.heads(pooled)
        chances: Tensor = self._network(inputs)
        probabilities = chances.numpy()
        ranks = rule.rank(probabilities)
        doubts = rule.in_doubt(probabilities, ranks).tolist()
        influence = self._influence(inputs, chances).tolist()
        alone = rule.rank(inputs.opinions.exp().numpy()).tolist()
        sentences = self._telling_sentences(batch, pooled, ranks)
        starts = inputs.start.numpy()
        unknown = (starts if self._options.follows_start else probabilities).sum(1) == 0
        moved = (rule.rank(starts) != ranks).tolist()
        verdicts = []
        for row, present in enumerate(pooled.present.tolist()):
            shares = {m: influence[row][n] for n, m in enumerate(_MODALITIES) if present[n]}
            levels = {m: LEVELS[rank] for m, rank in zip(_MODALITIES, alone[row], strict=True)}
            reading = Reading(shares, levels, pooled.defaults[row], sentences[row], moved[row])
            reasons, doubtful = self._explainer.explain(batch[row].content, reading)
            if unknown[row]:
                verdicts.append(Verdict(reasons=reasons))
            else:
                level, chance = LEVELS[ranks[row]], probabilities[row].tolist()
                verdicts.append(Verdict(level, chance, doubtful or doubts[row], reasons, shares))
        return verdicts

    def _influence(self, inputs: Inputs, chances: Tensor) -> Tensor:
        """Each modality's share in how far the probabilities move when one is taken away."""
        moves = torch.zeros(inputs.present.shape)
        for m, others in enumerate(~torch.eye(len(Modality), dtype=torch.bool)):
            if inputs.present[:, m].any():
                moves[:, m] = (chances - self._network(inputs.only(others))).abs().sum(1)
        moves = (moves + 1e-6) * inputs.present
        return moves / moves.sum(1, keepdim=True).clamp(min=1e-9)

    def _telling_sentences(
        self, batch: Sequence[Evidence], pooled: Pooled, ranks: NDArray[np.intp]
    ) -> list[str]:
        """Of each text, the sentence that alone comes nearest to the level given."""
        telling = list(pooled.texts)
        parts = {
            row: batch[row].embeddings[Modality.TEXT]
            for row in pooled.present[:, _TEXT].nonzero()[:, 0].tolist()
        }
        long = {row: part for row, part in parts.items() if len(part.spans) > 1}
        if not (long and Modality.TEXT in self._explainer.learnt):
            return telling
        head = self._heads[_TEXT]
        vectors = torch.from_numpy(np.concatenate([part.vectors for part in long.values()]))
        sentences = [telling[row][a:b] for row, part in long.items() for a, b in part.spans]
        reached: Floats = at_least(head(head.standardise(vectors), sentences).exp().numpy())
        first = 0
        for row, part in long.items():
            own = reached[first : first + len(part.spans)]
            best = own[:, ranks[row]].argmax() if ranks[row] else own[:, 1].argmin()
            telling[row] = sentences[first + best]
            first += len(part.spans)
        return telling
