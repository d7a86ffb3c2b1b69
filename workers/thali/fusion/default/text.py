"""The default model's opinion of a text: what its reader makes of it, if it can read it."""

from collections.abc import Sequence

from safetensors.numpy import load

from thali.domain.evidence import Embedding
from thali.domain.reasons import Reason
from thali.fusion.decision import DecisionRule, Opinion
from thali.fusion.default.reading import Reader, Reading
from thali.fusion.default.sentence_reader import SentenceReader
from thali.fusion.default.tag_reader import TagReader
from thali.fusion.languages import SHARED_SCRIPTS, familiarity, scripts_in


class TextJudge:
    def __init__(self, weights: bytes, rule: DecisionRule) -> None:
        tensors = load(weights)
        self._reader: Reader = (TagReader if "blend" in tensors else SentenceReader)(tensors, rule)
        self._seen, self._least_familiar = tensors["seen"], float(tensors["least_familiar"][0])

    def judge(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[Opinion]:
        if not texts:
            return []
        readings = self._reader.read(texts, embeddings)
        return list(map(self._opinion, texts, familiarity(texts, self._seen), readings))

    def _opinion(self, text: str, familiar: float, reading: Reading) -> Opinion:
        if not (scripts := scripts_in(text)):
            return Opinion(None, Reason.TEXT_HAS_NO_WORDS())
        is_foreign = scripts[0] in SHARED_SCRIPTS and familiar < self._least_familiar
        if is_foreign or not self._reader.scripts.issuperset(scripts):
            reason = Reason.UNTAUGHT_LANGUAGE(quote=reading.quote)
            return Opinion(reading.probabilities, reason, True, reading.findings)
        if reading.is_empty:
            return Opinion(None, Reason.TEXT_IS_EMPTY(), reading.is_unsure)
        reason = Reason.TEXT_SAYS(quote=reading.quote)
        return Opinion(reading.probabilities, reason, reading.is_unsure, reading.findings)
