"""Downloads from the model hub that failed, or were killed."""

import time
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

OFFLINE_CURE = "on a machine with no internet, copy in the folders that 'thali fetch' fills"
_ABANDONED_SECONDS = 600  # a download that is alive writes far more often


def delete_partial_downloads(source: str) -> None:
    """No later download resumes them. Only this checkpoint's: other programs share the cache."""
    blobs = Path(constants.HF_HUB_CACHE, f"models--{source.replace('/', '--')}", "blobs")
    with suppress(OSError):
        for partial in blobs.glob("*.incomplete"):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
