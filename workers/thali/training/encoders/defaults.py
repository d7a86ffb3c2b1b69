"""The preprocessing and pooling that a checkpoint was made for."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from PIL import Image
from torchvision import models
from transformers import AutoConfig, AutoImageProcessor, AutoTokenizer

from thali.domain.errors import BadInput
from thali_schema.models import EncoderSpec

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
# Their pooler, if they have one, belongs to the pre-training task, so [CLS] is used instead.
_CLASS_TOKEN_MODELS = ("vit", "deit")
_USUAL_WINDOW = 256


def for_torchvision(architecture: str) -> dict[str, Any]:
    preset = models.get_model_weights(architecture).DEFAULT.transforms()
    return {
        "architecture": architecture,
        "side": preset.crop_size[0],
        "resize": preset.resize_size[0],
        "resample": preset.interpolation.value,
        "mean": preset.mean,
        "std": preset.std,
    }


def for_images(body: Any, source: str, revision: str | None) -> dict[str, Any]:
    """From the checkpoint's image processor; ImageNet's preprocessing if a folder has none."""
    pooling = {"pooling": "cls" if body.config.model_type in _CLASS_TOKEN_MODELS else "pooled"}
    if Path(source).is_dir() and not any(Path(source).glob("*processor_config.json")):
        side = getattr(body.config, "image_size", 224)
        return {"side": side, "resize": side * 8 // 7, **_IMAGENET, **pooling}
    try:
        processor = AutoImageProcessor.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot load the image processor of {source}: {error}") from error
    side = processor.size.get("shortest_edge") or processor.size.get("height")
    resize = side if processor.size.get("shortest_edge") else 0
    if getattr(processor, "do_center_crop", False):
        side, resize = processor.crop_size["height"], side
    elif share := getattr(processor, "crop_pct", None):  # ResNet and ConvNeXt, below 384 pixels
        resize = int(side / share) if side < 384 else 0
    normalised = processor.do_normalize
    return {
        "side": side,
        "resize": resize,
        "resample": "bilinear" if processor.resample == Image.Resampling.BILINEAR else "bicubic",
        "mean": processor.image_mean if normalised else (0, 0, 0),
        "std": processor.image_std if normalised else (1, 1, 1),
        **pooling,
    }


def for_texts(body: Any, source: str, revision: str | None) -> dict[str, Any]:
    """[CLS], unless it is a sentence-transformers checkpoint that was trained for the mean."""
    file = Path(source, "1_Pooling", "config.json")
    if not Path(source).is_dir():
        with suppress(EntryNotFoundError):
            file = Path(hf_hub_download(source, "1_Pooling/config.json", revision=revision))
    stated = json.loads(file.read_bytes()) if file.exists() else {}
    mean = stated.get("pooling_mode_mean_tokens") or stated.get("pooling_mode") == "mean"
    return {
        "pooling": "mean" if mean else "cls",
        "window": min(_USUAL_WINDOW, longest_window(body)),
    }


def longest_window(body: Any) -> int:
    return int(getattr(body.config, "max_position_embeddings", 512)) - 2  # RoBERTa reserves two


def tokenizer_json(body: Any, source: str, revision: str | None) -> bytes:
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
        backend = tokenizer.backend_tokenizer
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise BadInput(f"cannot load the tokenizer of {source}: {error}") from error
    words, rows = backend.get_vocab_size(), body.get_input_embeddings().num_embeddings
    # Given no files, transformers makes a tokenizer that knows only its special tokens.
    if not rows / 2 < words <= rows:
        raise BadInput(
            f"the tokenizer of {source} has {words:,} words and its network {rows:,}: "
            "save the tokenizer that it was trained with into the same folder"
        )
    return str(backend.to_str()).encode()


def width_of(spec: EncoderSpec) -> int:
    if "width" in spec.options:
        return int(str(spec.options["width"]))
    return int(AutoConfig.from_pretrained(spec.source, revision=spec.revision).hidden_size)
