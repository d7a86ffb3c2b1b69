"""Cross-validates strategies, on every subset of modalities that a complaint may come with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from thali.fusion.strategies import STRATEGIES
from thali.fusion.strategies.base import Strategy, strategy_class
from thali.fusion.strategies.combinations import Combination
from thali.fusion.trained.inputs import Inputs
from thali.fusion.trained.network import TRUSTED, Calibration, answer, subset_numbers
from thali.fusion.trained.prior import Prior, learnt_inputs
from thali.training.data.splits import Split
from thali.training.fusion import calibrating
from thali.training.fusion.features import Features
from thali.training.fusion.fitting import fit_strategy
from thali_schema.words import LEVELS, Modality

# A view shows the complaints with one subset of their modalities, and has that subset's number.
# The empty subset is of no use, so view 0 instead gives each complaint another's metadata.
SHUFFLED, WHOLE = 0, -1

_FEW_LABELS, _VERY_FEW_LABELS = 300, 100
_FAR_BETTER = 0.2  # in log loss


@dataclass(frozen=True, slots=True)
class Candidate:
    """A strategy and its out-of-fold results."""

    name: str
    logits: Tensor  # views × complaints × levels
    calibration: Calibration
    losses: Tensor  # per complaint
    combination: Combination | None = None  # fitted, except for its parts
    parts: Sequence[str] = ()


class CrossValidation:
    def __init__(self, features: Features, split: Split, prior: Prior, seed: int) -> None:
        inputs, self._ranks, self._coverage = features.inputs, features.ranks, features.coverage
        self._folds = [(torch.from_numpy(a), torch.from_numpy(b)) for a, b in split]
        self._seed = seed
        numbers = range(2 ** len(inputs))
        self._subsets = [{m for bit, m in enumerate(inputs) if n >> bit & 1} for n in numbers]
        self._views = [self._shuffled(inputs), *map(inputs.only, self._subsets[1:])]
        self._learnt = [learnt_inputs(view, self._coverage) for view in self._views]
        self._present = torch.stack([view.present for view in self._learnt])
        self._priors = torch.stack([view.prior for view in self._learnt])
        # Each complaint counts once for each subset that it can be cut down to.
        self._counted = subset_numbers(self._present) == torch.tensor(numbers)[:, None]
        self._counted[SHUFFLED] = False
        self._regulariser = calibrating.FROM_PRIOR if prior.model else calibrating.FROM_SCRATCH
        self.follows_prior = bool(prior.model) and self._prior_beats_labels()
        if self.follows_prior:
            self._regulariser = calibrating.FOLLOWING_PRIOR

    def candidates(self, wanted: str) -> list[Candidate]:
        """`auto` tries all. So does a combination, which joins the best of each family."""
        kinds = {name: strategy_class(name) for name in STRATEGIES}
        combinations = [name for name in kinds if issubclass(kinds[name], Combination)]
        correcting = [name for name in kinds if kinds[name].corrects_prior]
        if wanted == "auto" and self.follows_prior:
            # Cross-validation on a few labels cannot see what other strategies would break.
            return list(map(self._single, correcting))
        if wanted not in ("auto", *combinations):
            return [self._single(wanted)]
        names = [name for name in kinds if name not in combinations + correcting]
        tried = list(map(self._single, tqdm(names, "trying strategies", leave=False, disable=None)))
        features = _best([each for each in tried if kinds[each.name].fuses_features])
        decisions = _best([each for each in tried if not kinds[each.name].fuses_features])
        return tried + [self._combined(name, features, decisions) for name in combinations]

    def view_without(self, modality: Modality) -> int:
        return self._subsets.index(self._subsets[WHOLE] - {modality})

    def probabilities(self, candidate: Candidate, view: int = WHOLE) -> Tensor:
        """Out of fold, as the finished model would give them."""

        def alone(modality: Modality) -> Tensor:
            return candidate.logits[self._subsets.index({modality})]

        logits, inputs, followed = (
            candidate.logits[view],
            self._views[view],
            self.follows(candidate),
        )
        return answer(logits, alone, candidate.calibration, inputs, self._coverage, followed)

    def follows(self, candidate: Candidate) -> bool:
        return self.follows_prior or strategy_class(candidate.name).corrects_prior

    def refit(self, candidate: Candidate) -> Strategy:
        """Trains the strategy on every complaint."""
        every = torch.arange(len(self._ranks))
        if candidate.combination is None:
            return self._fitted(candidate.name, every)
        parts = (self._fitted(name, every) for name in candidate.parts)
        candidate.combination.parts = torch.nn.ModuleList(parts)
        return candidate.combination

    def _single(self, name: str) -> Candidate:
        logits = torch.zeros(len(self._views), len(self._ranks), len(LEVELS))
        for learn, test in self._folds:
            strategy, whole = self._fitted(name, learn), self._learnt[WHOLE].rows(test)
            views = [self._learnt[SHUFFLED].rows(test), *map(whole.only, self._subsets[1:])]
            logits[:, test] = torch.stack(list(map(strategy, views)))
        corrects = strategy_class(name).corrects_prior
        regulariser = calibrating.CORRECTING_PRIOR if corrects else self._regulariser
        return Candidate(name, logits, *self._calibrated(logits, self._priors, regulariser))

    def _combined(self, name: str, *parts: Candidate) -> Candidate:
        names = [part.name for part in parts]
        combination = strategy_class(name)(dict.fromkeys(self._coverage.modalities, 1), *names)
        assert isinstance(combination, Combination)
        answers = []
        for n, part in enumerate(parts):
            own, _ = self._calibrated(part.logits, 0 * self._priors, calibrating.FROM_SCRATCH)
            combination.calibrations[n] = own
            answers.append(own(part.logits, self._present))
        features, decisions = answers
        combination.choose(features[WHOLE], decisions[WHOLE], self._ranks)
        logits = combination.join(features, decisions)
        calibrated = self._calibrated(logits, self._priors, self._regulariser)
        return Candidate(name, logits, *calibrated, combination, names)

    def _prior_beats_labels(self) -> bool:
        """True for few labels, unless they contradict the prior or do far better without it."""
        if len(self._ranks) >= _FEW_LABELS:
            return False
        answered = self._priors[WHOLE].any(1)
        alone, losses = self._calibrated(0 * self._priors, self._priors, calibrating.FROM_PRIOR)
        trust = alone.trust[subset_numbers(self._present[WHOLE])]
        if answered.float().mean() < 0.5 or trust[answered].mean() < TRUSTED:
            return False
        gain = (losses - self._single("average").losses).mean()
        return bool(len(losses) < _VERY_FEW_LABELS or gain < _FAR_BETTER)

    def _fitted(self, name: str, rows: Tensor) -> Strategy:
        readable = rows[self._present[WHOLE][rows].any(1)]
        rows = readable if len(readable) else rows
        return fit_strategy(name, self._learnt[WHOLE].rows(rows), self._ranks[rows], self._seed)

    def _calibrated(
        self, logits: Tensor, priors: Tensor, regulariser: calibrating.Regulariser
    ) -> tuple[Calibration, Tensor]:
        """Also gives each complaint's log loss with all its modalities."""
        counted, ranks = self._counted, self._ranks.expand_as(self._counted)
        losses = torch.zeros(counted.shape)
        calibration, losses[counted] = calibrating.fit_calibration(
            logits[counted], self._present[counted], ranks[counted], priors[counted], regulariser
        )
        return calibration, losses.gather(0, subset_numbers(self._present[WHOLE])[None])[0]

    def _shuffled(self, inputs: Inputs) -> Inputs:
        """Within each fold, so that no complaint gets metadata that its model has seen."""
        if not (metadata := inputs.get(Modality.METADATA)):
            return inputs
        chance, order = np.random.default_rng(self._seed), torch.arange(len(self._ranks))
        for _, test in self._folds:
            having = test[metadata.present[test]]
            order[having] = having[chance.permutation(len(having))]
        return Inputs(inputs | {Modality.METADATA: metadata.rows(order)})


def _best(candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: float(candidate.losses.mean()))


def simplest_of_the_best(candidates: Sequence[Candidate]) -> Candidate:
    """The first whose log loss is within one paired standard error of the lowest.

    Log loss decides, because macro-F1 is too noisy to tell close strategies apart.
    """
    gaps = ((each, each.losses - _best(candidates).losses) for each in candidates)
    return next(each for each, gap in gaps if gap.mean() <= gap.std() / len(gap) ** 0.5)
