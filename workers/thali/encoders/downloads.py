"""Deletes what killed downloads leave in the model hub's cache, where no later one resumes them."""

import time
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

_ABANDONED_SECONDS = 600  # a download that is alive writes far more often


def delete_partial_downloads(source: str) -> None:
    """Only this checkpoint's: the cache is shared with the user's other programs."""
    blobs = Path(constants.HF_HUB_CACHE, f"models--{source.replace('/', '--')}", "blobs")
    with suppress(OSError):
        for partial in blobs.glob("*.incomplete"):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
