"""Joins the adapter's head and the n-gram weights into one calibrated text head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.numpy import save
from scipy.optimize import minimize

from thali.domain.evidence import Embedding, Floats
from thali.fusion.languages import LATIN, familiarity, main_script, seen_spellings
from thali.fusion.ngrams import in_context, ngram_logits
from thali.training.default_model.augment import romanised
from thali.training.default_model.corpus import Sample
from thali.training.default_model.sentence_loss import sentence_loss
from thali.training.default_model.text_adapter import TunedText

_LABEL_NOISE = 0.02  # the labels are one model's, unchecked: no text deserves full confidence
_UNFAMILIAR_SHARE = 0.01  # of taught texts in Latin letters, which go to review needlessly


@dataclass(frozen=True, slots=True)
class Calibration:
    head_scale: float
    ngram_scale: float
    bias: Floats
    least_familiar: float


def calibrate(
    tuned: TunedText,
    ngrams: Floats,
    taught: Sequence[Sample],
    held_out: Sequence[Sample],
    embeddings: Sequence[Embedding],
) -> Calibration:
    """The blend under which the held-out labels are likeliest."""
    by_head = np.concatenate([e.vectors for e in embeddings]) @ tuned.weights + tuned.bias
    pairs = zip(held_out, embeddings, strict=True)
    by_ngrams = ngram_logits([p for s, e in pairs for p in in_context(s.text, e.spans)], ngrams)
    owners = torch.tensor([n for n, e in enumerate(embeddings) for _ in e.spans])
    ranks = torch.tensor([sample.rank for sample in held_out])

    def loss(blend: Floats) -> float:
        logits = blend[0] * by_head + blend[1] * by_ngrams + np.r_[0, blend[2:]]
        return float(sentence_loss(torch.from_numpy(logits), owners, ranks, _LABEL_NOISE))

    best = minimize(loss, [0.7, 0.3, 0, 0, 0], method="Powell").x
    seen = _seen(taught)
    familiar = familiarity([s.text for s in held_out if main_script(s.text) == LATIN], seen)
    least_familiar = float(np.quantile(familiar, _UNFAMILIAR_SHARE))
    return Calibration(float(best[0]), float(best[1]), np.r_[0, best[2:]], least_familiar)


def text_head(
    tuned: TunedText,
    ngrams: Floats,
    emptiness: dict[str, Floats],
    taught: Sequence[Sample],
    calibration: Calibration,
) -> bytes:
    """The file that `TextJudge` reads."""
    return save(
        {
            "head": tuned.weights * calibration.head_scale,
            "bias": (tuned.bias * calibration.head_scale + calibration.bias).astype(np.float32),
            "ngrams": (ngrams * calibration.ngram_scale).astype(np.float16),
            **emptiness,
            "seen": _seen(taught),
            "least_familiar": np.array([calibration.least_familiar], np.float32),
        }
    )


def _seen(samples: Sequence[Sample]) -> np.typing.NDArray[np.uint8]:
    return seen_spellings([romanised(sample.text) for sample in samples])
