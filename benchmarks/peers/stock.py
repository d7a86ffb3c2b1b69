"""What both peers do with complaints: stock transformers, concatenation, a linear head."""

import base64
from functools import cached_property

import numpy as np
import torch

from benchmarks.stock_encoders import StockImageEncoder, StockTextEncoder
from thali.domain.evidence import Content
from thali.registry.bundled import default_spec

WIDTH = 2048


def content_of(complaint: dict) -> Content:
    photos = [base64.b64decode(photo) for photo in complaint.get("photos", ())]
    return Content(text=complaint.get("text"), photos=photos)


class StockModel:
    def __init__(self, dtype: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self._dtype = getattr(torch, dtype)
        self._head = np.random.default_rng(0).standard_normal((WIDTH, 4), np.float32)

    @cached_property
    def image(self) -> StockImageEncoder:
        return StockImageEncoder(default_spec().encoders["image"], dtype=self._dtype)

    @cached_property
    def text(self) -> StockTextEncoder:
        return StockTextEncoder(default_spec().encoders["text"], dtype=self._dtype)

    def severity(self, vectors: list) -> int:
        joined = np.concatenate(vectors)
        return int((joined @ self._head[: len(joined)]).argmax())
