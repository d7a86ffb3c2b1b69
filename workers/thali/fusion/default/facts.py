"""The default model's opinion of the metadata. Only facts about the incident count.

The probabilities follow the severity scale and are not learnt. They allow for a mistyped form.
"""

import math
from functools import reduce

import numpy as np

from thali.domain.evidence import Embedding, Floats
from thali.domain.facts import FACT_SLOTS, FACTS, Slot, slot
from thali.domain.reasons import CodedReason, Reason
from thali.fusion.decision import Opinion

_ILLNESS = np.array([0.01, 0.005, 0.005, 0.98], np.float32)
_DAYS_WITHOUT = np.array([0.02, 0.04, 0.94, 0.0], np.float32)
_ONE_DAY_WITHOUT = np.array([0.04, 0.76, 0.2, 0.0], np.float32)


def judge_facts(embedding: Embedding) -> Opinion:
    """A count of zero says nothing about the food, so it is no evidence."""
    vector = embedding.vectors[0, :FACT_SLOTS].tolist()
    ill, days = (round(math.expm1(vector[slot(fact, Slot.LOG_COUNT)]), 1) for fact in FACTS)
    probabilities: Floats | None = None
    reported = []
    if days:
        probabilities = _DAYS_WITHOUT if days > 1 else _ONE_DAY_WITHOUT
        missed = Reason.DAY_WITHOUT_MEAL if days == 1 else Reason.DAYS_WITHOUT_MEAL
        reported.append(missed(n=_count(days)))
    if ill:
        probabilities = _ILLNESS
        reported.insert(0, Reason.ILLNESS() if ill <= 1 else Reason.CHILDREN_ILL(n=_count(ill)))
    unclear = [fact for fact in FACTS if vector[slot(fact, Slot.UNCLEAR)]]
    reported += [Reason.NOT_A_COUNT(field=fact) for fact in unclear]
    if not reported:
        return Opinion(None, Reason.METADATA_REPORTS_NOTHING())
    facts = reduce(lambda first, second: Reason.AND(first=first, second=second), reported)
    return Opinion(probabilities, Reason.METADATA_REPORTS(facts=facts), bool(unclear))


def _count(count: float) -> str | CodedReason:
    """A large count is rounded, because storing it as float16 lost its last digits."""
    return f"{count:.0f}" if count < 200 else Reason.ABOUT(n=f"{float(f'{count:.2g}'):,.0f}")
