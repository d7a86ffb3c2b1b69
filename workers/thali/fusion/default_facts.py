"""The default model's opinion of the metadata. Only facts about the incident count.

The chances are set from the severity scale, not learnt; the remainder allows for a slip in a form.
"""

import math

import numpy as np

from thali.evidence import Embedding, Floats
from thali.facts import FACT_SLOTS, FACTS, Slot, slot
from thali.fusion.opinion import Opinion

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
        reported.append(f"{_count(days)} {'day' if days == 1 else 'days'} without a meal")
    if ill:
        probabilities = _ILLNESS
        reported.insert(0, "illness" if ill <= 1 else f"{_count(ill)} children ill")
    unclear = [fact for fact in FACTS if vector[slot(fact, Slot.UNCLEAR)]]
    reported += [f"a value for {fact} that is not a count" for fact in unclear]
    if not reported:
        return Opinion(None, "the metadata reports no illness and no missed meal")
    return Opinion(probabilities, f"the metadata reports {' and '.join(reported)}", bool(unclear))


def _count(count: float) -> str:
    """Stored in half precision, a larger count has lost its last digits."""
    return f"{count:.0f}" if count < 200 else f"about {float(f'{count:.2g}'):,.0f}"
