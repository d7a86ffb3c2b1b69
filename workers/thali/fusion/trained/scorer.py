"""Scores complaints with a model that `thali train` made, and gives the reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import assert_never

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from thali.domain.errors import SetupError
from thali.domain.evidence import Content, Evidence, FileSource, Verdict
from thali.domain.modalities import KINDS
from thali.domain.reasons import CodedReason, Reason
from thali.fusion.decision import Opinion, at_least
from thali.fusion.strategies.base import strategy_class
from thali.fusion.trained.inputs import Inputs, pool
from thali.fusion.trained.modality_head import ModalityHead
from thali.fusion.trained.network import WEIGHTS_FILE, Calibration, FusionNetwork, one_thread
from thali.fusion.trained.options import TrainedOptions
from thali.fusion.trained.prior import Prior
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality, Severity

_CHUNK = 512
_LONGEST_QUOTE = 240
_NAMED_FIELDS = 2


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one modality of a complaint gave to the answer."""

    influence: float
    level: Severity  # by its own head
    prior: Opinion | None


class TrainedScorer:
    def __init__(self, spec: ModelSpec, files: FileSource) -> None:
        options = TrainedOptions.model_validate(spec.options)
        self._coverage, self._rule = options.coverage, options.decision
        self._prior = Prior(options.start, files, options.follows_start)
        weights = load(files(spec.files[WEIGHTS_FILE]))
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise SetupError(f"model '{spec.name}' has a weight that is not a number")
        sizes = zip(self._coverage.width_of.items(), self._coverage.centres, strict=True)
        self._heads = {m: ModalityHead(m, width, centres) for (m, width), centres in sizes}
        widths = {modality: head.width for modality, head in self._heads.items()}
        strategy = strategy_class(options.strategy)(widths, *options.parts)
        self._network = FusionNetwork(self._heads.values(), strategy, Calibration(len(widths)))
        self._network.eval().requires_grad_(False).load_state_dict(weights)
        self._fields, self._corrects_prior = options.fields, strategy.corrects_prior
        # A model that only corrects the prior gives the prior's reasons, and none of its own.
        self._explained = [] if strategy.corrects_prior else self._coverage.learnt

    @one_thread()
    def score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        chunks = (batch[first : first + _CHUNK] for first in range(0, len(batch), _CHUNK))
        return [verdict for chunk in chunks for verdict in self._score(chunk)]

    def _score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        priors = self._prior.opinions(batch)
        pooled = pool(batch, self._coverage.width_of, priors)
        texts = [evidence.content.text or "" for evidence in batch]
        inputs = Inputs({m: head(pooled[m], texts) for m, head in self._heads.items()})
        chances: Tensor = self._network(inputs, self._coverage)
        probabilities, by_prior = chances.numpy(), inputs.prior.numpy()
        ranks = self._rule.rank(probabilities)
        doubts = self._rule.in_doubt(probabilities, ranks).tolist()
        influence = self._influence(inputs, chances).tolist()
        alone = self._rule.rank(inputs.opinions.exp().numpy()).tolist()
        quotes = self._key_sentences(batch, inputs, ranks.tolist())
        answered = (by_prior if self._prior.followed else probabilities).sum(1) > 0
        changed = (self._rule.rank(by_prior) != ranks).tolist()
        verdicts = []
        for row, present in enumerate(inputs.present.tolist()):
            parts = {
                m: Contribution(influence[row][n], LEVELS[alone[row][n]], priors[row].get(m))
                for n, m in enumerate(inputs)
                if present[n]
            }
            content, quote = batch[row].content, quotes.get(row, texts[row])
            reasons, doubtful = self._explain(content, parts, quote, changed[row])
            if answered[row]:
                level, chance = LEVELS[ranks[row]], probabilities[row].tolist()
                shares = {modality: part.influence for modality, part in parts.items()}
                verdicts.append(Verdict(level, chance, doubtful or doubts[row], reasons, shares))
            else:
                verdicts.append(Verdict(reasons=reasons))
        return verdicts

    def _influence(self, inputs: Inputs, chances: Tensor) -> Tensor:
        """Each modality's share in how far the probabilities move when one is taken away."""
        moves = torch.zeros(inputs.present.shape)
        for n, modality in enumerate(inputs):
            if inputs[modality].present.any():
                without = self._network(inputs.only(inputs.keys() - {modality}), self._coverage)
                moves[:, n] = (chances - without).abs().sum(1)
        moves = (moves + 1e-6) * inputs.present
        return moves / moves.sum(1, keepdim=True).clamp(min=1e-9)

    def _key_sentences(
        self, batch: Sequence[Evidence], inputs: Inputs, ranks: Sequence[int]
    ) -> dict[int, str]:
        """By row, for texts of several sentences: the one that best supports the level given."""
        if Modality.TEXT not in self._explained:
            return {}
        rows = inputs[Modality.TEXT].present.nonzero()[:, 0].tolist()
        parts = {row: batch[row].embeddings[Modality.TEXT] for row in rows}
        if not (long := {row: part for row, part in parts.items() if len(part.spans) > 1}):
            return {}
        vectors = torch.from_numpy(np.concatenate([part.vectors for part in long.values()]))
        texts = {row: batch[row].content.text or "" for row in long}
        sentences = [texts[row][a:b] for row, part in long.items() for a, b in part.spans]
        reached = at_least(self._heads[Modality.TEXT].opinion(vectors, sentences).exp().numpy())
        found, first = {}, 0
        for row, part in long.items():
            own = reached[first : first + len(part.spans)]
            best = own[:, ranks[row]].argmax() if ranks[row] else own[:, 1].argmin()
            found[row] = sentences[first + best]
            first += len(part.spans)
        return found

    def _explain(
        self, content: Content, parts: Mapping[Modality, Contribution], quote: str, changed: bool
    ) -> tuple[list[CodedReason], bool]:
        """Reasons by influence, and whether to review. `changed`: the prior's level is another."""
        reasons = [Reason.LABELS_CHANGE_LEVEL()] if self._corrects_prior and changed else []
        doubtful = False
        for modality in sorted(parts, key=lambda modality: -parts[modality].influence):
            prior = parts[modality].prior
            if modality in self._explained:
                reasons.append(self._own_reason(modality, parts[modality], content, quote))
            if modality is Modality.METADATA:
                if prior and (prior.probabilities is not None or prior.doubtful):
                    reasons.append(prior.reason)
                    doubtful |= prior.doubtful
                elif len(parts) == 1 and self._explained != [modality]:
                    reasons.append(Reason.ONLY_METADATA())
                    doubtful = True
            elif modality in self._explained:
                doubtful |= bool(prior and prior.doubtful and self._prior.followed)
            else:
                untaught = Reason.UNTAUGHT_PART(part=KINDS[modality].plural)
                reasons.append(prior.reason if prior else untaught)
                doubtful |= prior is None or prior.doubtful
        return reasons, doubtful

    def _own_reason(
        self, modality: Modality, part: Contribution, content: Content, quote: str
    ) -> CodedReason:
        level, seen = part.level, part.prior
        if modality is Modality.TEXT:
            return Reason.TEXT_POINTS_TO(level=level, quote=_short(quote, _LONGEST_QUOTE))
        if modality is Modality.IMAGE:
            likeliest = seen and seen.probabilities is not None and seen.probabilities.argmax()
            if seen and likeliest == level.rank > 0:
                return seen.reason  # the default model agrees, and can name what it sees
            return Reason.PHOTO_RESEMBLES(level=level)
        if modality is Modality.METADATA:
            named = [name for name in self._fields if name in content.metadata][:_NAMED_FIELDS]
            if values := [f"{name}: {_short(str(content.metadata[name]), 60)}" for name in named]:
                return Reason.FIELDS_POINT_TO(level=level, fields=", ".join(values))
            return Reason.METADATA_POINTS_TO(level=level)
        assert_never(modality)  # so mypy asks for the wording of a new modality


def _short(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"
