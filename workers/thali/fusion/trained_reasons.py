"""Says in words what each modality told a trained model, and what calls for a review."""

from collections.abc import Mapping
from dataclasses import dataclass

from thali.evidence import Content
from thali.fusion.network import TrainedOptions
from thali.fusion.opinion import Opinion
from thali_schema.words import Modality, Severity

NOUNS = {Modality.IMAGE: "photos", Modality.TEXT: "texts", Modality.METADATA: "metadata"}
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

    def explain(self, content: Content, reading: Reading) -> tuple[list[str], bool]:
        """The reasons come weightiest first."""
        reasons, doubtful = [], False
        if self._corrects and reading.moved:
            reasons.append("labels on similar complaints change the default model's level")
        for modality in sorted(reading.influence, key=reading.influence.__getitem__, reverse=True):
            default = reading.defaults.get(modality)
            if modality in self.learnt:
                reasons.append(self._own_reason(modality, content, reading))
            if modality is Modality.METADATA:
                if default and (default.probabilities is not None or default.doubtful):
                    reasons.append(default.reason)
                    doubtful |= default.doubtful
                elif len(reading.influence) == 1 and self.learnt != {modality}:
                    reasons.append("there is no text or photo to judge by")
                    doubtful = True
            elif modality in self.learnt:
                doubtful |= bool(default and default.doubtful and self._options.follows_start)
            else:
                untaught = f"the model was not taught to read {NOUNS[modality]}"
                reasons.append(default.reason if default else untaught)
                doubtful |= default is None or default.doubtful
        return reasons, doubtful

    def _own_reason(self, modality: Modality, content: Content, reading: Reading) -> str:
        level = reading.levels[modality]
        if modality is Modality.TEXT:
            return f"the text points to {level}: “{_short(reading.sentence, _LONGEST_QUOTE)}”"
        if modality is Modality.IMAGE:
            seen = reading.defaults.get(modality)
            if (
                seen
                and seen.probabilities is not None
                and seen.probabilities.argmax() == level.rank > 0
            ):
                return seen.reason  # the default model agrees, and can name what it sees
            return f"the photo resembles those labelled {level}"
        named = [name for name in self._options.fields if name in content.metadata][:_NAMED_FIELDS]
        values = ", ".join(f"{name}: {_short(str(content.metadata[name]), 60)}" for name in named)
        return f"the metadata points to {level}" + (f" ({values})" if values else "")


def _short(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"
