"""A classifier for one modality alone. Decision fusion combines the opinions of these heads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from thali.fusion.ngrams import ngram_sums
from thali.fusion.trained.inputs import ModalityInputs
from thali_schema.words import LEVELS, Modality

NGRAM_BUCKETS = 2**18


class Kernel(nn.Module):
    """Scores a standardised vector by its nearness to some centres (RBF). Far away, it gives 0."""

    def __init__(self, width: int, centres: int, sharpness: float) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.zeros(centres, width))
        self.weights = nn.Buffer(torch.zeros(centres, len(LEVELS)))
        self._sharpness = sharpness / width

    def nearness(self, vectors: Tensor) -> Tensor:
        lengths = vectors.square().sum(1, keepdim=True) + self.centres.square().sum(1)
        distances = torch.addmm(lengths, vectors, self.centres.T, alpha=-2)
        # Bounded, because arithmetic on subnormal floats is a hundred times slower.
        return (-self._sharpness * distances).clamp(-30, 0).exp()

    def whitening(self) -> Tensor:
        """Turns nearness into features whose products are the kernel (Nyström's approximation)."""
        among_centres = self.nearness(self.centres).double() + 1e-3 * torch.eye(len(self.centres))
        inverse: Tensor = torch.linalg.inv(torch.linalg.cholesky(among_centres))
        return inverse.T.float()

    def forward(self, vectors: Tensor) -> Tensor:
        return self.nearness(vectors) @ self.weights


class ModalityHead(nn.Module):
    def __init__(self, modality: Modality, width: int, centres: int) -> None:
        super().__init__()
        self.width = max(width, 1)  # a modality that was not learnt keeps a column of zeros
        self.centre = nn.Buffer(torch.zeros(self.width))
        self.scale = nn.Buffer(torch.zeros(self.width))
        self.kernel = Kernel(self.width, centres, 0.2 if modality is Modality.IMAGE else 0.5)
        self.bias = nn.Buffer(torch.zeros(len(LEVELS)))
        # Per n-gram, a weight for each level and the square of its inverse document frequency.
        buckets = NGRAM_BUCKETS if modality is Modality.TEXT and centres else 0
        self.ngrams = nn.Buffer(torch.zeros(buckets, len(LEVELS) + 1))

    def standardise(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) * self.scale

    def opinion(self, vectors: Tensor, texts: Sequence[str] = ()) -> Tensor:
        """Log-probabilities, from vectors that are not standardised yet."""
        logits: Tensor = self.kernel(self.standardise(vectors)) + self.bias
        if len(self.ngrams):
            sums, _ = ngram_sums(texts, self.ngrams.numpy())
            logits += torch.from_numpy(sums[:, :-1] / np.sqrt(sums[:, -1:] + 1))
        return logits.log_softmax(-1)

    def forward(self, pooled: ModalityInputs, texts: Sequence[str]) -> ModalityInputs:
        opinion = self.opinion(pooled.vectors, texts)
        return replace(pooled, vectors=self.standardise(pooled.vectors), opinion=opinion)
