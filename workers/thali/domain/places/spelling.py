"""Keys and a similarity for Indian place names that do not depend on the script."""

import re

from anyascii import anyascii
from rapidfuzz.distance import Indel


def sound_key(written: str) -> str:
    """Equal for "Mashrakh", "Masrakh", "मशरख" and "મશરખ"."""
    key = re.sub(r"[^a-z0-9]", "", anyascii(written[:256]).lower())
    key = key.replace("ee", "i").replace("oo", "u").replace("w", "v").replace("z", "j")
    return re.sub(r"([a-z])\1+", r"\1", re.sub(r"(?<=.)[ah]", "", key))


def similarity(one: str, other: str) -> float:
    """From 0 to 1: how alike two written names sound."""
    return Indel.normalized_similarity(sound_key(one), sound_key(other))
