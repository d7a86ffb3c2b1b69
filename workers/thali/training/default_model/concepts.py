"""Makes the default model's photo concepts: descriptions, embedded by SigLIP's text tower."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from tqdm import tqdm
from transformers import AutoTokenizer, SiglipTextModel

from thali.domain.evidence import Floats
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality

IMAGE_ENCODER = EncoderSpec(
    modality=Modality.IMAGE,
    kind="siglip",
    source="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    options={"side": 224, "width": 768},
)
_PROMPT_TOKENS = 64  # SigLIP was trained on lower-case text, padded to this length


def build_concepts() -> bytes:
    """The contents of `photo_concepts.safetensors`."""
    described = tomllib.loads(Path(__file__).with_name("concepts.toml").read_text("utf-8"))
    concepts = described.pop("concept")
    prompts = [concept.pop("prompts") for concept in concepts]
    vectors = _embed_prompts([prompt for own in prompts for prompt in own])
    owners = np.repeat(np.arange(len(concepts), dtype=np.int16), [len(own) for own in prompts])
    writing = described["writing"]
    scenes = writing.pop("scenes")
    written, other = (_mean_vector(scenes, writing.pop(key)) for key in ("kinds", "others"))
    return save(
        {"vectors": vectors.astype(np.float16), "owners": owners, "writing": written - other},
        # One entry only: safetensors writes several in any order, which would change the digest.
        metadata={"concepts": json.dumps({**described, "concepts": concepts})},
    )


def _mean_vector(scenes: Sequence[str], things: Sequence[str]) -> Floats:
    prompts = [f"{scene} and {thing}." for scene in scenes for thing in things]
    mean: Floats = _embed_prompts(prompts).mean(0)
    return mean


def _embed_prompts(prompts: Sequence[str]) -> Floats:
    source, revision = IMAGE_ENCODER.source, str(IMAGE_ENCODER.revision)
    tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
    tower = SiglipTextModel.from_pretrained(source, revision=revision, dtype=torch.float32)
    lowered = [prompt.lower() for prompt in prompts]
    tokens = tokenizer(
        lowered, padding="max_length", max_length=_PROMPT_TOKENS, return_tensors="pt"
    ).input_ids
    with torch.inference_mode():
        batches = tqdm(tokens.split(16), "Embedding photo concepts", disable=None)
        pooled = torch.cat([tower(input_ids=batch).pooler_output for batch in batches])
        return torch.nn.functional.normalize(pooled, dim=-1).numpy()
