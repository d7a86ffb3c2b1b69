"""What one modality says by itself: the opinion that fusions of decisions combine."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from thali.fusion.ngrams import ngram_sums
from thali.fusion.trained.kernel import Kernel
from thali_schema.words import LEVELS, Modality

NGRAM_BUCKETS = 2**18
_SHARPNESS = {Modality.IMAGE: 0.2, Modality.TEXT: 0.5, Modality.METADATA: 0.5}


class ModalityHead(nn.Module):
    def __init__(self, modality: Modality, width: int, centres: int) -> None:
        super().__init__()
        reads_text = modality is Modality.TEXT and centres > 0
        self.centre = nn.Buffer(torch.zeros(width))
        self.scale = nn.Buffer(torch.zeros(width))
        self.kernel = Kernel(width, centres, _SHARPNESS[modality])
        self.bias = nn.Buffer(torch.zeros(len(LEVELS)))
        # Per n-gram, a weight for each level and the square of its rarity (TF-IDF).
        self.ngrams = nn.Buffer(torch.zeros(NGRAM_BUCKETS * reads_text, len(LEVELS) + 1))

    def standardise(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) * self.scale

    def forward(self, standardised: Tensor, texts: Sequence[str]) -> Tensor:
        """Log-probabilities."""
        logits: Tensor = self.kernel(standardised) + self.bias
        if len(self.ngrams):
            sums, _ = ngram_sums(texts, self.ngrams.numpy())
            logits += torch.from_numpy(sums[:, :-1] / np.sqrt(sums[:, -1:] + 1))
        return logits.log_softmax(-1)
