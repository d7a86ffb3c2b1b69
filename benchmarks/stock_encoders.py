"""The encoders as a plain transformers script would run them: the reference and the peer."""

import io
from collections.abc import Sequence

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer, SiglipVisionModel

from thali.domain.evidence import Content, Embedding
from thali_schema.models import EncoderSpec


def native_dtypes() -> list[str]:
    """The precisions in which torch is fast on this processor, the fastest first."""
    bfloat16 = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return ["bfloat16", "float32"] if bfloat16 else ["float32"]


class StockImageEncoder:
    """Reads each content's first photo."""

    batch_limit = 8

    def __init__(self, spec: EncoderSpec, device: str = "cpu", dtype: torch.dtype = torch.float32):
        revision = spec.revision or "main"
        self._processor = AutoImageProcessor.from_pretrained(spec.source, revision=revision)
        self._model = SiglipVisionModel.from_pretrained(spec.source, revision=revision, dtype=dtype)
        self._model.to(device)

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        return self.forward(self.prepare(contents))

    def prepare(self, contents: Sequence[Content]) -> torch.Tensor:
        images = [Image.open(io.BytesIO(content.photos[0])).convert("RGB") for content in contents]
        return self._processor(images=images, return_tensors="pt").pixel_values

    def forward(self, pixels: torch.Tensor) -> list[Embedding]:
        with torch.inference_mode():
            pooled = self._model(pixels.to(self._model.device, self._model.dtype)).pooler_output
            vectors = torch.nn.functional.normalize(pooled.float(), dim=-1).cpu().numpy()
        return [Embedding(vector[None]) for vector in vectors]


class StockTextEncoder:
    """One vector a text, from the first 512 tokens: a peer for speed, not a reference."""

    batch_limit = 32

    def __init__(self, spec: EncoderSpec, device: str = "cpu", dtype: torch.dtype = torch.float32):
        self._tokenizer = AutoTokenizer.from_pretrained(spec.source, revision=spec.revision)
        self._model = AutoModel.from_pretrained(spec.source, revision=spec.revision, dtype=dtype)
        self._model.to(device)

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        texts = [content.text for content in contents]
        tokens = self._tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            states = self._model(**tokens.to(self._model.device)).last_hidden_state
            return [Embedding(vector[None]) for vector in states[:, 0].float().cpu().numpy()]
