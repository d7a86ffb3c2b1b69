"""The features that strategies learn from: standardised vectors, and each modality's opinion."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from thali.domain.errors import BadInput
from thali.domain.evidence import Floats
from thali.fusion.ngrams import ngram_matrix
from thali.fusion.trained.centres import anonymous_centres
from thali.fusion.trained.inputs import Inputs, Widths, pool, usable
from thali.fusion.trained.modality_head import NGRAM_BUCKETS, ModalityHead
from thali.fusion.trained.options import Coverage
from thali.fusion.trained.prior import Prior
from thali.fusion.trained.screening import Screen, screened
from thali.training.data.examples import Example, label_ranks
from thali.training.data.splits import Split
from thali.training.fusion.gaps import find_gaps
from thali_schema.words import LEVELS, Modality, Severity

_FEWEST_EXAMPLES = 10  # with a modality, for it to be learnt
_FEWEST_OF_A_LEVEL = 5
_FEWEST_FACTS = 20
_MOST_CENTRES = 768
_CENTRES_PER_EXAMPLE = 2
_FEWEST_TEXTS_OF_AN_NGRAM = 3
_KERNEL_PENALTIES = (0.3, 1.0, 3.0)
_NGRAM_PENALTY = 1.5
_NGRAM_STEPS = 20
Fit: TypeAlias = tuple[Tensor, Tensor]
"""Out-of-fold scores, and the weights learnt from all rows."""


@dataclass(frozen=True, slots=True)
class Features:
    coverage: Coverage
    heads: dict[Modality, ModalityHead]
    inputs: Inputs  # with out-of-fold opinions
    ranks: Tensor


def learnable_widths(examples: Sequence[Example], modalities: Iterable[Modality]) -> Widths:
    """The width is 0 for a modality that too few examples have."""
    widths = {}
    for modality in modalities:
        parts = [part for example in examples if (part := usable(example.evidence, modality))]
        widths[modality] = parts[0].vectors.shape[1] if len(parts) >= _FEWEST_EXAMPLES else 0
    if not any(widths.values()):
        raise BadInput(
            f"training needs {_FEWEST_EXAMPLES} labelled complaints with a text, a photo or "
            f"metadata; there are {len(examples)} labels in all"
        )
    return widths


def prepare_features(
    examples: Sequence[Example],
    widths: Widths,
    fields: Sequence[str],
    split: Split,
    prior: Prior,
    seed: int,
) -> Features:
    """Fits each modality's head, and finds what the labels cover."""
    ranks, batch = torch.from_numpy(label_ranks(examples)), [e.evidence for e in examples]
    opinions = prior.opinions(batch)
    inputs, heads = pool(batch, widths, prior.weighed(opinions)), {}
    for modality, part in inputs.items():
        rows = (part.present & (widths[modality] > 0)).nonzero()[:, 0]
        centres = min(_CENTRES_PER_EXAMPLE * len(rows), _MOST_CENTRES)
        head = ModalityHead(modality, widths[modality], centres)
        if len(rows):
            texts = [batch[row].content.text or "" for row in rows.tolist()]
            folds = split.folds[rows.numpy()]
            part.opinion[rows] = _fit_head(
                head, part.vectors[rows], texts, ranks[rows], folds, seed
            )
        heads[modality] = head
        inputs[modality] = replace(part, vectors=head.standardise(part.vectors))
    grave = Severity.HIGH, Severity.CRITICAL
    coverage = Coverage(
        modalities=tuple(widths),
        widths=tuple(widths.values()),
        centres=tuple(len(head.kernel.centres) for head in heads.values()),
        facts=int(inputs.only({Modality.METADATA}).prior.any(1).sum()) >= _FEWEST_FACTS,
        scarce=[level for level in grave if (ranks == level.rank).sum() < _FEWEST_OF_A_LEVEL],
        gaps=find_gaps(batch, opinions, inputs, ranks, filter(widths.get, widths)),
    )
    standings = Screen(coverage, fields).standings(batch, opinions)
    return Features(coverage, heads, screened(inputs, standings), ranks)


def _fit_head(
    head: ModalityHead,
    vectors: Tensor,
    texts: Sequence[str],
    ranks: Tensor,
    folds: NDArray[np.intp],
    seed: int,
) -> Tensor:
    """By ridge regression, which has a closed form. Gives the out-of-fold log-probabilities."""
    spread = vectors.std(0, correction=0)
    head.centre[:] = vectors.mean(0)
    # Only halfway to unit variance, which would inflate rare categories. Constants are ignored.
    scale = (spread > 1e-6) / (spread + spread.mean() + 1e-9)
    head.scale[:] = scale / ((spread * scale).square().mean().sqrt() + 1e-9)

    # Which rows each fit learns from: a column per fold, and a last one for the final fit.
    learns = torch.from_numpy(folds[:, None] != np.append(np.unique(folds), -1))
    labels = torch.eye(len(LEVELS))[ranks][:, None] * learns[..., None]
    targets = (labels - labels.sum(0) / learns.sum(0).clamp(min=1)[:, None]) * learns[..., None]
    fits = [_by_kernel(head, head.standardise(vectors), targets, learns, seed)]
    if len(head.ngrams):
        fits.append(_by_ngrams(head, texts, targets, learns))

    scores = torch.cat([held_out for held_out, _ in fits], 1)
    mixing, head.bias[:] = _as_logits(scores, ranks)
    mixed = [w @ part for (_, w), part in zip(fits, torch.split(mixing, len(LEVELS)), strict=True)]
    head.kernel.weights[:] = mixed[0]
    if len(head.ngrams):
        head.ngrams[:, :-1] = mixed[1]
    return (scores @ mixing + head.bias).log_softmax(-1)


def _held_out(scores: Tensor, learns: Tensor) -> Tensor:
    return (scores * ~learns[..., None]).sum(1)


def _by_kernel(
    head: ModalityHead, vectors: Tensor, targets: Tensor, learns: Tensor, seed: int
) -> Fit:
    """Nyström's approximation, with the penalty that does best out of fold."""
    kernel = head.kernel
    kernel.centres[:] = anonymous_centres(vectors, len(kernel.centres), seed)
    whitening = kernel.whitening()
    features = kernel.nearness(vectors) @ whitening
    own = [features[~rows].T @ features[~rows] for rows in learns.T]
    grams = [sum(own) - gram for gram in own]
    pulls = torch.einsum("nc,nfl->fcl", features, targets)
    fits = []
    for penalty in _KERNEL_PENALTIES:
        ridge = penalty * torch.eye(len(whitening))
        factors = (torch.linalg.cholesky(gram + ridge) for gram in grams)
        weights = torch.stack(list(map(torch.cholesky_solve, pulls, factors)))
        scores = _held_out(torch.einsum("nc,fcl->nfl", features, weights), learns)
        fits.append((scores, whitening @ weights[-1]))
    return min(fits, key=lambda fit: float((fit[0] - targets[:, -1]).square().sum()))


def _by_ngrams(head: ModalityHead, texts: Sequence[str], targets: Tensor, learns: Tensor) -> Fit:
    """TF-IDF of character n-grams. Rare ones are left out, as they could spell a name."""
    hits = ngram_matrix(texts, NGRAM_BUCKETS)
    counts = np.bincount(hits.indices, minlength=NGRAM_BUCKETS)
    distinct = list(
        {" ".join(text.casefold().split()): row for row, text in enumerate(texts)}.values()
    )
    kept = np.bincount(hits[distinct].indices, minlength=NGRAM_BUCKETS) >= _FEWEST_TEXTS_OF_AN_NGRAM
    idf = ((1 + np.log((len(texts) + 1) / (counts + 1))) * kept).astype(np.float32)
    hits.data = idf[hits.indices]
    features = hits[:, kept]
    features = (sparse.diags_array((features.power(2).sum(1) + 1) ** -0.5) @ features).tocsr()
    mask = learns[..., None].expand_as(targets).flatten(1).numpy()
    duals = _conjugate_gradients(
        lambda x: mask * (features @ (features.T @ x)) + _NGRAM_PENALTY * x,
        targets.flatten(1).numpy(),
    )
    weights = features.T @ duals
    head.ngrams[:, -1] = torch.from_numpy(idf**2)
    table = np.zeros((NGRAM_BUCKETS, len(LEVELS)), np.float32)
    table[kept] = weights[:, -len(LEVELS) :] * idf[kept, None]
    scores = torch.from_numpy(features @ weights).float().view_as(targets)
    return _held_out(scores, learns), torch.from_numpy(table)


def _conjugate_gradients(times: Callable[[Floats], Floats], wanted: Floats) -> Floats:
    """Solves for all folds and levels at once. SciPy's solver takes one column at a time."""
    solution, residual, direction = np.zeros_like(wanted), wanted, wanted
    for _ in range(_NGRAM_STEPS):
        pushed, before = times(direction), (residual**2).sum(0)
        step = before / ((direction * pushed).sum(0) + 1e-20)
        solution, residual = solution + step * direction, residual - step * pushed
        direction = residual + direction * (residual**2).sum(0) / (before + 1e-20)
    return solution


def _as_logits(scores: Tensor, ranks: Tensor) -> tuple[Tensor, Tensor]:
    """The linear map from scores to logits. A level with no example gets next to no chance."""
    mixing, bias = torch.zeros(scores.shape[1], len(LEVELS)), torch.full((len(LEVELS),), -8.0)
    levels = torch.unique(ranks)
    bias[levels] = 0
    if len(levels) > 1:
        regression = LogisticRegression(C=3, max_iter=300)
        regression.fit(scores.double().numpy(), ranks.numpy())
        learnt = levels[-len(regression.coef_) :]  # of two levels, only the second has weights
        mixing[:, learnt] = torch.from_numpy(regression.coef_.T).float()
        bias[learnt] = torch.from_numpy(regression.intercept_).float()
    return mixing, bias
