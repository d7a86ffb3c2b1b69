"""Says in words what each modality told a trained model, and what calls for a review."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import assert_never

from thali.domain.evidence import Content
from thali.domain.modalities import KINDS
from thali.domain.reasons import Reason
from thali.fusion.decision import Opinion
from thali.fusion.trained.options import TrainedOptions
from thali.fusion.trained.prior import Prior
from thali_schema.results import CodedReason
from thali_schema.words import Modality, Severity

_LONGEST_QUOTE = 240
_NAMED_FIELDS = 2


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one modality of a complaint gave to the answer."""

    influence: float
    level: Severity  # by its own head
    prior: Opinion | None


class Explainer:
    def __init__(self, options: TrainedOptions, prior: Prior, corrects_prior: bool) -> None:
        self._fields, self._prior, self._corrects_prior = options.fields, prior, corrects_prior
        # A model that only corrects the prior gives the prior's reasons.
        self.learnt = [] if corrects_prior else options.coverage.learnt

    def explain(
        self, content: Content, parts: Mapping[Modality, Contribution], quote: str, changed: bool
    ) -> tuple[list[CodedReason], bool]:
        """Reasons by influence, and whether to review. `changed`: the prior's level is another."""
        reasons = [Reason.LABELS_CHANGE_LEVEL()] if self._corrects_prior and changed else []
        doubtful = False
        for modality in sorted(parts, key=lambda modality: -parts[modality].influence):
            prior = parts[modality].prior
            if modality in self.learnt:
                reasons.append(self._own_reason(modality, parts[modality], content, quote))
            if modality is Modality.METADATA:
                if prior and (prior.probabilities is not None or prior.doubtful):
                    reasons.append(prior.reason)
                    doubtful |= prior.doubtful
                elif len(parts) == 1 and self.learnt != [modality]:
                    reasons.append(Reason.ONLY_METADATA())
                    doubtful = True
            elif modality in self.learnt:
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
