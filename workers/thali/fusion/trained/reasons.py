"""Says in words what each modality told a trained model, and what calls for a review."""

from collections.abc import Mapping
from dataclasses import dataclass

from thali.domain.evidence import Content
from thali.domain.modalities import KINDS
from thali.domain.reasons import Reason
from thali.fusion.default.opinion import Opinion
from thali.fusion.trained.network import TrainedOptions
from thali_schema.results import CodedReason
from thali_schema.words import Modality, Severity

_LONGEST_QUOTE = 240
_NAMED_FIELDS = 2


@dataclass(frozen=True, slots=True)
class Reading:
    influence: Mapping[Modality, float]  # of those that are present
    levels: Mapping[Modality, Severity]  # that each alone points to
    defaults: Mapping[Modality, Opinion]
    sentence: str  # the most telling one
    moved: bool  # the default model gives another level


class Explainer:
    def __init__(self, options: TrainedOptions) -> None:
        self._options = options
        self._corrects = options.strategy == "corrections"
        widths = zip(Modality, options.coverage.widths, strict=True)
        self.learnt = {modality for modality, width in widths if width and not self._corrects}

    def explain(self, content: Content, reading: Reading) -> tuple[list[CodedReason], bool]:
        """The reasons come weightiest first."""
        reasons, doubtful = [], False
        if self._corrects and reading.moved:
            reasons.append(Reason.LABELS_CHANGE_LEVEL())
        for modality in sorted(reading.influence, key=reading.influence.__getitem__, reverse=True):
            default = reading.defaults.get(modality)
            if modality in self.learnt:
                reasons.append(self._own_reason(modality, content, reading))
            if modality is Modality.METADATA:
                if default and (default.probabilities is not None or default.doubtful):
                    reasons.append(default.reason)
                    doubtful |= default.doubtful
                elif len(reading.influence) == 1 and self.learnt != {modality}:
                    reasons.append(Reason.ONLY_METADATA())
                    doubtful = True
            elif modality in self.learnt:
                doubtful |= bool(default and default.doubtful and self._options.follows_start)
            else:
                untaught = Reason.UNTAUGHT_PART(part=KINDS[modality].plural)
                reasons.append(default.reason if default else untaught)
                doubtful |= default is None or default.doubtful
        return reasons, doubtful

    def _own_reason(self, modality: Modality, content: Content, reading: Reading) -> CodedReason:
        level = reading.levels[modality]
        if modality is Modality.TEXT:
            return Reason.TEXT_POINTS_TO(
                level=level, quote=_short(reading.sentence, _LONGEST_QUOTE)
            )
        if modality is Modality.IMAGE:
            seen = reading.defaults.get(modality)
            if (
                seen
                and seen.probabilities is not None
                and seen.probabilities.argmax() == level.rank > 0
            ):
                return seen.reason  # the default model agrees, and can name what it sees
            return Reason.PHOTO_RESEMBLES(level=level)
        named = [name for name in self._options.fields if name in content.metadata][:_NAMED_FIELDS]
        values = ", ".join(f"{name}: {_short(str(content.metadata[name]), 60)}" for name in named)
        if values:
            return Reason.FIELDS_POINT_TO(level=level, fields=values)
        return Reason.METADATA_POINTS_TO(level=level)


def _short(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"
