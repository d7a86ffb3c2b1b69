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
from thali.domain.place_fields import without_places
from thali.domain.reasons import CodedReason, Reason
from thali.fusion.decision import Opinion, Opinions, at_least
from thali.fusion.strategies.base import strategy_class
from thali.fusion.trained.fields import field_encoder, with_fields_encoded
from thali.fusion.trained.inputs import Inputs, pool
from thali.fusion.trained.modality_head import ModalityHead
from thali.fusion.trained.network import (
    TRUSTED,
    WEIGHTS_FILE,
    Calibration,
    FusionNetwork,
    one_thread,
    subset_numbers,
)
from thali.fusion.trained.options import TrainedOptions
from thali.fusion.trained.prior import Prior
from thali.fusion.trained.screening import Screen, Standing, screened
from thali.fusion.violations import violations_of
from thali_schema.models import ModelSpec
from thali_schema.words import LEVELS, Modality, Severity

_CHUNK = 512
_LONGEST_QUOTE = 240
_NAMED_FIELDS = 2


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one modality of a complaint gave to the answer."""

    is_read: bool
    standing: Standing | None  # None for a modality that was not learnt
    influence: float
    level: Severity  # by its own head
    prior: Opinion | None


class TrainedScorer:
    def __init__(self, spec: ModelSpec, files: FileSource) -> None:
        options = TrainedOptions.model_validate(spec.options)
        self._coverage, self._rule = options.coverage, options.decision
        self._prior = Prior(options.start, files, options.follows_start, options.from_scratch)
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
        fields = spec.encoders.get(Modality.METADATA)
        self._field_encoder = field_encoder(fields) if fields else None
        self._screen = Screen(self._coverage, options.fields, self._overruled())

    def _overruled(self) -> list[Modality]:
        """For a model that records no gaps: where its labels were of another kind than meals."""
        learnt, calibration = self._coverage.learnt, self._network.calibration
        if self._prior.followed:
            return []
        if learnt == [Modality.METADATA]:
            return learnt
        alone = subset_numbers(torch.eye(len(self._heads), dtype=torch.bool))
        trust = dict(zip(self._heads, calibration.trust[alone, 0].tolist(), strict=True))
        return [m for m in learnt if m is not Modality.METADATA and trust[m] < TRUSTED]

    @one_thread()
    def score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        if encoder := self._field_encoder:
            batch = [
                with_fields_encoded(each, encoder, self._fields)
                if Modality.METADATA in each.embeddings
                else each
                for each in batch
            ]
        chunks = (batch[first : first + _CHUNK] for first in range(0, len(batch), _CHUNK))
        return [verdict for chunk in chunks for verdict in self._score(chunk)]

    def _score(self, batch: Sequence[Evidence]) -> list[Verdict]:
        opinions = self._prior.opinions(batch)
        priors, standings = self._prior.weighed(opinions), self._screen.standings(batch, opinions)
        pooled = screened(pool(batch, self._coverage.width_of, priors), standings)
        texts = [evidence.content.text or "" for evidence in batch]
        inputs = Inputs({m: head(pooled[m], texts) for m, head in self._heads.items()})
        chances = self._chances(inputs)
        probabilities = chances.numpy()
        ranks = self._rule.rank(probabilities)
        doubts = self._rule.in_doubt(probabilities, ranks).tolist()
        influence = self._influence(inputs, chances).tolist()
        alone = self._rule.rank(inputs.opinions.exp().numpy()).tolist()
        quotes = self._key_sentences(batch, inputs, ranks.tolist())
        changed = (self._rule.rank(inputs.prior.numpy()) != ranks).tolist()
        verdicts = []
        for row, present in enumerate(inputs.present.tolist()):
            said, standing = opinions[row], standings[row]
            parts = {
                m: Contribution(
                    present[n],
                    standing.get(m),
                    influence[row][n],
                    LEVELS[alone[row][n]],
                    (said if m in standing else priors[row]).get(m),
                )
                for n, m in enumerate(inputs)
                if present[n] or m in said
            }
            if not probabilities[row].any():
                verdicts.append(Verdict(reasons=[_why_not(m, parts[m]) for m in parts]))
                continue
            content, quote = batch[row].content, quotes.get(row, texts[row])
            reasons, doubtful = self._explain(content, parts, quote, changed[row])
            level, chance = LEVELS[ranks[row]], probabilities[row].tolist()
            if level is not Severity.CRITICAL and self._prior_finds_critical(said):
                reasons, doubtful = [*reasons, Reason.DEFAULT_FINDS_CRITICAL()], True
            shares = {m: part.influence for m, part in parts.items() if part.is_read}
            violations = violations_of(said, self._prior.rule, level)
            doubtful |= doubts[row]
            verdicts.append(Verdict(level, chance, doubtful, reasons, shares, violations))
        return verdicts

    def _chances(self, inputs: Inputs) -> Tensor:
        chances: Tensor = self._network(inputs, self._coverage, self._prior.followed)
        return chances

    def _prior_finds_critical(self, opinions: Opinions) -> bool:
        """By a violation, or by a part's probabilities where the prior names no violations."""
        least = self._prior.rule.threshold(Severity.CRITICAL)
        chances = (said.probabilities for said in opinions.values())
        if any(own is not None and own[Severity.CRITICAL.rank] >= least for own in chances):
            return True
        violations = violations_of(opinions, self._prior.rule, None)
        return any(violation.severity is Severity.CRITICAL for violation in violations)

    def _influence(self, inputs: Inputs, chances: Tensor) -> Tensor:
        """Each modality's share in how far the probabilities move when one is taken away."""
        moves = torch.zeros(inputs.present.shape)
        for n, modality in enumerate(inputs):
            if inputs[modality].present.any():
                without = self._chances(inputs.only(inputs.keys() - {modality}))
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
            part = parts[modality]
            prior, standing = part.prior, part.standing
            is_explained = modality in self._explained and part.is_read
            if is_explained:
                reasons.append(self._own_reason(modality, part, content, quote))
            if modality is Modality.METADATA:
                if prior and (prior.probabilities is not None or prior.doubtful):
                    reasons.append(prior.reason)
                    doubtful |= prior.doubtful
                elif self._explained != [modality] and _only_metadata_speaks(parts):
                    reasons.append(Reason.ONLY_METADATA())
                    doubtful = True
            elif is_explained and standing:
                if standing.doubtful:
                    untaught = Reason.UNTAUGHT_LANGUAGE(quote=_short(quote, _LONGEST_QUOTE))
                    cause = prior.reason if prior else untaught
                    reasons += [] if cause in reasons else [cause]
                    doubtful = True
            else:
                reasons.append(_why_not(modality, part))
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
            given = without_places(content.metadata)
            named = [name for name in self._fields if name in given][:_NAMED_FIELDS]
            if values := [f"{name}: {_short(str(content.metadata[name]), 60)}" for name in named]:
                return Reason.FIELDS_POINT_TO(level=level, fields=", ".join(values))
            return Reason.METADATA_POINTS_TO(level=level)
        assert_never(modality)  # so mypy asks for the wording of a new modality


def _why_not(modality: Modality, part: Contribution) -> CodedReason:
    """The reason for a part of which the model has no opinion of its own."""
    return part.prior.reason if part.prior else Reason.UNTAUGHT_PART(part=KINDS[modality].plural)


def _only_metadata_speaks(parts: Mapping[Modality, Contribution]) -> bool:
    return not any(
        part.is_read and part.standing.is_evidence
        if part.standing
        else part.prior and part.prior.probabilities is not None
        for modality, part in parts.items()
        if modality is not Modality.METADATA
    )


def _short(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"
