"""What the default model tags words with, and how tags make a level."""

import numpy as np

from thali.domain.evidence import Floats
from thali_schema.words import CATEGORIES, LEVELS

TAGS = (*CATEGORIES, "about_meals")
"""The last tells harmless words about a meal from greetings and chatter."""
ABOUT_MEALS = len(CATEGORIES)
RANKS = np.array([category.severity.rank for category in CATEGORIES])
_AT_LEVEL = np.equal.outer(RANKS, range(len(LEVELS))).astype(np.float32)


def reached(chances: Floats) -> Floats:
    """For each row of tags' chances, the chance that the text reaches each level.

    Categories of one level add up, as the model may be unsure which of them it is. Those of
    different levels do not, so that a level always has a violation of its own.
    """
    at_level = -np.expm1(np.log1p(-chances[:, :ABOUT_MEALS].clip(max=1 - 1e-6)) @ _AT_LEVEL)
    at_level[:, 0] = 1
    found: Floats = np.maximum.accumulate(at_level[:, ::-1], 1)[:, ::-1]
    return found
