"""Which parts of a complaint a trained model may judge by.

A *gap* is a kind of part that the default model cannot vouch for: a photo that shows no food, a
text in an untaught script, fields that report nothing. A classifier answers whatever it is shown,
so the default model's "no evidence" and its doubts stand unless labels have filled that gap.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import torch

from thali.domain.evidence import Evidence
from thali.domain.place_fields import without_places
from thali.fusion.decision import Opinion, Opinions
from thali.fusion.languages import main_script
from thali.fusion.trained.inputs import Inputs
from thali.fusion.trained.options import Coverage
from thali_schema.words import Modality


@dataclass(frozen=True, slots=True)
class Standing:
    is_read: bool = True  # the model sees it, at least beside other evidence
    is_evidence: bool = True  # it is enough for a level
    doubtful: bool = False


Standings: TypeAlias = dict[Modality, Standing]


def gap_of(modality: Modality, evidence: Evidence, opinion: Opinion | None) -> str | None:
    """The names are stored in models. `opinion` is None where there is no default model."""
    is_blank = opinion is not None and opinion.probabilities is None
    if modality is Modality.METADATA:
        return modality.value if is_blank or opinion is None else None
    if modality is not Modality.TEXT:
        kind = "unread" if opinion and opinion.doubtful else "blank"
        return f"{modality} {kind}" if is_blank else None
    if opinion and not (is_blank or opinion.doubtful):
        return None
    cause = opinion.reason.code if opinion else "any"
    return f"{modality} {cause} {main_script(evidence.content.text or '')}"


class Screen:
    def __init__(
        self, coverage: Coverage, fields: Collection[str], overruled: Collection[Modality] = ()
    ) -> None:
        """`fields` are those learnt from. For a model that records no gaps, `overruled` are the
        modalities in which all count as taught.
        """
        self._coverage, self._overruled = coverage, overruled
        self._fields = {name.casefold() for name in fields}

    def standings(self, batch: Sequence[Evidence], opinions: Sequence[Opinions]) -> list[Standings]:
        return [
            {m: self._standing(m, evidence, said.get(m)) for m in self._coverage.learnt}
            for evidence, said in zip(batch, opinions, strict=True)
        ]

    def _standing(
        self, modality: Modality, evidence: Evidence, opinion: Opinion | None
    ) -> Standing:
        gap, gaps = gap_of(modality, evidence, opinion), self._coverage.gaps
        is_seen = gaps is None or gap in gaps
        is_taught = modality in self._overruled if gaps is None else gaps.get(gap or "", False)
        doubtful = bool(opinion and opinion.doubtful)
        if modality is Modality.METADATA:
            names = map(str.casefold, without_places(evidence.content.metadata))
            is_known = is_taught and not self._fields.isdisjoint(names)
            return Standing(True, is_known or (not gap and self._coverage.facts), doubtful)
        if opinion is None:
            return Standing(doubtful=bool(gap) and not is_seen)
        # No labels teach a model to read a photographed letter, so the doubts about photos stay.
        doubtful &= not (is_taught and modality is Modality.TEXT)
        if opinion.probabilities is None:
            return Standing(is_seen, is_taught, doubtful)
        return Standing(doubtful=doubtful)


def screened(inputs: Inputs, standings: Sequence[Standings]) -> Inputs:
    found = Inputs(inputs)
    for modality, part in inputs.items():
        each = [own.get(modality, Standing()) for own in standings]
        flags = torch.tensor([(one.is_read, one.is_evidence) for one in each])
        found[modality] = replace(part, present=part.present & flags[:, 0], stands=flags[:, 1])
    return found
