"""Cross-validates strategies, with every set of modalities that a complaint may come with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from thali.fusion.strategies.base import Inputs, Strategy
from thali.fusion.strategies.building import build_strategy
from thali.fusion.strategies.pair import Pair
from thali.fusion.trained.calibration import SETS, Calibration, members, set_numbers
from thali.fusion.trained.network import Coverage
from thali.training.data.splits import Split
from thali.training.fusion.calibrating import (
    CORRECTING,
    FOLLOWING,
    FROM_SCRATCH,
    FROM_THE_DEFAULT,
    Beliefs,
    fit_calibration,
)
from thali.training.fusion.fitting import fit_strategy
from thali_schema.words import LEVELS, Modality

WHOLE = SETS - 1
SHUFFLED = 0
"""A view is a set's number: the modalities that are let through. Nothing needs the empty set, so
its number is the view in which each complaint has another's metadata."""

_FEW_LABELS, _VERY_FEW_LABELS = 300, 100
_FAR_BETTER = 0.2  # in log loss
_TRUSTED = 0.5  # from this weight, the default model knows more of the task than few labels do
_METADATA = list(Modality).index(Modality.METADATA)


@dataclass(frozen=True, slots=True)
class Trial:
    name: str
    logits: Tensor  # views × complaints × levels, out of fold
    calibration: Calibration
    losses: Tensor  # per complaint
    pair: Pair | None = None  # fitted but for its parts
    parts: Sequence[str] = ()


class Trials:
    def __init__(
        self,
        inputs: Inputs,
        ranks: Tensor,
        split: Split,
        coverage: Coverage,
        has_start: bool,
        seed: int,
    ) -> None:
        self._ranks, self._coverage, self._seed = ranks, coverage, seed
        self._beliefs = FROM_THE_DEFAULT if has_start else FROM_SCRATCH
        self._folds = [(torch.from_numpy(a), torch.from_numpy(b)) for a, b in split]
        self._views = [self._shuffled(inputs), *(inputs.only(members(n)) for n in range(1, SETS))]
        self._learnt = [coverage.learnt(view) for view in self._views]
        self._present = torch.stack([view.present for view in self._learnt])
        self._starts = torch.stack([view.start for view in self._learnt])
        # Each complaint counts once for each set that it can be cut down to.
        self._counted = set_numbers(self._present) == torch.arange(SETS)[:, None]
        self._counted[SHUFFLED] = False
        self.follows_default = has_start and len(ranks) < _FEW_LABELS and self._trusts_default()
        if self.follows_default:
            self._beliefs = FOLLOWING

    def single(self, name: str) -> Trial:
        logits = torch.zeros(SETS, len(self._ranks), len(LEVELS))
        taught = int(set_numbers(self._coverage.modalities))
        for learn, test in self._folds:
            strategy = self._fitted(name, learn)
            whole = self._learnt[WHOLE].rows(test)
            logits[SHUFFLED, test] = strategy(self._learnt[SHUFFLED].rows(test))
            found = {n: strategy(whole.only(members(n))) for n in {n & taught for n in range(SETS)}}
            for view in range(1, SETS):
                logits[view, test] = found[view & taught]
        beliefs = CORRECTING if name == "corrections" else self._beliefs
        return Trial(name, logits, *self._calibrated(logits, self._starts, beliefs))

    def paired(self, name: str, features: Trial, decisions: Trial) -> Trial:
        parts = features.name, decisions.name
        pair = build_strategy(name, [1] * len(Modality), parts)
        assert isinstance(pair, Pair)
        answers = []
        for n, part in enumerate((features, decisions)):
            pair.calibrations[n], _ = self._calibrated(part.logits, 0 * self._starts, FROM_SCRATCH)
            answers.append(pair.calibrations[n](part.logits, self._present))
        first, second = answers
        pair.choose(first[WHOLE], second[WHOLE], self._ranks)
        logits = pair.join(first, second)
        calibrated = self._calibrated(logits, self._starts, self._beliefs)
        return Trial(name, logits, *calibrated, pair, parts)

    def chances(self, trial: Trial, view: int = WHOLE) -> Tensor:
        """Out of fold, as the model would give them."""
        own = trial.calibration(trial.logits[view], self._present[view], self._starts[view])
        return self._coverage.completed(own.exp(), self._views[view])

    def final(self, trial: Trial) -> Strategy:
        """Trained on every complaint."""
        every = torch.arange(len(self._ranks))
        if trial.pair is None:
            return self._fitted(trial.name, every)
        trial.pair.parts = torch.nn.ModuleList(self._fitted(part, every) for part in trial.parts)
        return trial.pair

    def _trusts_default(self) -> bool:
        """Unless the labels show it to be no guide, or are enough to do far better without it."""
        answered = self._starts[WHOLE].any(1)
        alone, losses = self._calibrated(0 * self._starts, self._starts, FROM_THE_DEFAULT)
        trust = alone.trust[set_numbers(self._present[WHOLE])]
        if answered.float().mean() < 0.5 or trust[answered].mean() < _TRUSTED:
            return False
        gain = (losses - self.single("average").losses).mean()
        return bool(len(losses) < _VERY_FEW_LABELS or gain < _FAR_BETTER)

    def _fitted(self, name: str, rows: Tensor) -> Strategy:
        return fit_strategy(name, self._learnt[WHOLE].rows(rows), self._ranks[rows], self._seed)

    def _calibrated(
        self, logits: Tensor, starts: Tensor, beliefs: Beliefs
    ) -> tuple[Calibration, Tensor]:
        counted, ranks = self._counted, self._ranks.expand(SETS, -1)
        losses = torch.zeros(counted.shape)
        calibration, losses[counted] = fit_calibration(
            logits[counted], self._present[counted], ranks[counted], starts[counted], beliefs
        )
        return calibration, losses.gather(0, set_numbers(self._present[WHOLE])[None])[0]

    def _shuffled(self, inputs: Inputs) -> Inputs:
        """Within each fold, so that no complaint gets metadata that its model has seen."""
        chance, order = np.random.default_rng(self._seed), torch.arange(len(inputs))
        for _, test in self._folds:
            having = test[inputs.present[test, _METADATA]]
            order[having] = having[chance.permutation(len(having))]
        vectors, opinions, priors = list(inputs.vectors), inputs.opinions, inputs.priors
        vectors[_METADATA] = vectors[_METADATA][order]
        theirs = (torch.arange(len(Modality)) == _METADATA)[:, None]
        return replace(
            inputs,
            vectors=vectors,
            opinions=opinions[order].where(theirs, opinions),
            priors=priors[order].where(theirs, priors),
        )


def simplest_of_the_best(trials: Sequence[Trial]) -> Trial:
    """The first whose log loss is within one standard error of the lowest, complaint by complaint.

    Log loss, because macro-F1 is too noisy to tell close strategies apart.
    """
    best = min(trials, key=lambda trial: float(trial.losses.mean()))
    gaps = ((trial, trial.losses - best.losses) for trial in trials)
    return next(trial for trial, gap in gaps if gap.mean() <= gap.std() / len(gap) ** 0.5)
