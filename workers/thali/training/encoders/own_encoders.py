"""Turns what a user gives as `--image-encoder` or `--text-encoder` into a spec and its files.

A choice is `SOURCE[,SETTING=VALUE…]`. The source is `default`, a hub name, a transformers folder,
a folder that `thali finetune` wrote, or `ARCHITECTURE:FILE` for a torchvision state dict.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

import torch
from huggingface_hub import hf_hub_download
from pydantic import BaseModel, ValidationError
from safetensors.torch import save

from thali.domain.errors import BadInput
from thali.encoders import checkpoints, pair
from thali.encoders.image.backbone import Backbone
from thali.encoders.image.network import MERGE_FILE
from thali.encoders.image.options import ImageOptions
from thali.encoders.text.windows import TOKENIZER_FILE, TextOptions
from thali.registry import bundled
from thali.training.encoders import defaults
from thali_schema.models import EncoderSpec, digested
from thali_schema.words import Modality

Options = TypeVar("Options", bound=BaseModel)
OPTIONS_FILE = "thali.json"
_SETTINGS = re.compile(r",(?=[a-z]+=)")
_TORCHVISION = re.compile(r"(?:torchvision:)?([a-z]\w+):(.+)")


@dataclass(slots=True)
class _Checkpoint:
    source: str
    body: Any
    options: dict[str, Any]
    revision: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)


class _Loader(NamedTuple):
    """How one modality's checkpoints are read."""

    kind: str  # of its specs
    input_name: str  # of its transformers models
    defaults: Callable[[Any, str, str | None], dict[str, Any]]
    final_options: Callable[[_Checkpoint], tuple[BaseModel, int]]  # and the width of its vectors


def resolve(modality: Modality, choices: Sequence[str]) -> tuple[EncoderSpec, dict[str, bytes]]:
    """The spec, and the contents of its files by SHA-256. Two choices make a pair."""
    if len(choices) > 2:
        raise BadInput(f"at most two {modality} encoders can be joined, not {len(choices)}")
    members = [_resolve_one(modality, choice) for choice in choices]
    files = {digest: data for _, own, _ in members for digest, data in own.items()}
    if len(members) == 1:
        return members[0][0], files
    (first, _, width), (second, _, _) = members
    options = pair.PairOptions(members=(first, second), first_width=width)
    spec = EncoderSpec(
        modality=modality,
        kind=pair.KIND,
        source=f"{first.source} + {second.source}",
        options=options.model_dump(mode="json"),
        files={
            f"{n}/{name}": d for n, m in enumerate((first, second)) for name, d in m.files.items()
        },
    )
    return spec, files


def _resolve_one(modality: Modality, choice: str) -> tuple[EncoderSpec, dict[str, bytes], int]:
    """Also gives the width of its vectors."""
    source, *settings = _SETTINGS.split(choice)
    if source == "default" and not settings:
        spec = bundled.default_spec().encoders[modality]
        files = {digest: bundled.default_file(digest) for digest in spec.files.values()}
        return spec, files, defaults.width_of(spec)
    torchvision = _TORCHVISION.fullmatch(source)
    if torchvision and modality is Modality.IMAGE and not Path(source).exists():
        checkpoint = _from_torchvision(torchvision[1], Path(torchvision[2]).expanduser())
    else:
        checkpoint = _from_transformers(modality, source)
    for setting in settings:
        name, _, value = setting.partition("=")
        checkpoint.options[name] = value.split(",") if name in ("mean", "std") else value
    options, width = _LOADERS[modality].final_options(checkpoint)
    digests, contents = digested(checkpoint.files)
    spec = EncoderSpec(
        modality=modality,
        kind=_LOADERS[modality].kind,
        source=checkpoint.source,
        revision=checkpoint.revision,
        options=options.model_dump(mode="json", exclude_none=True),
        files=digests,
    )
    return spec, contents, width


def _from_torchvision(architecture: str, file: Path) -> _Checkpoint:
    body = checkpoints.load_torchvision(architecture, checkpoints.read_state_dict(file), str(file))
    weights = save({name: tensor.contiguous() for name, tensor in body.state_dict().items()})
    options, files = defaults.for_torchvision(architecture), {checkpoints.WEIGHTS_FILE: weights}
    return _Checkpoint(f"{architecture}:{file.name}", body, options, files=files)


def _from_transformers(modality: Modality, source: str) -> _Checkpoint:
    folder = Path(source).expanduser()
    if folder.is_dir():
        return _from_folder(modality, folder)
    if folder.exists() or source.startswith((".", "/", "~")):
        form = "a folder, or ARCHITECTURE:FILE for a state dict, as in resnet18:weights.pth"
        raise BadInput(f"{source} is not a folder: give a hub name, {form}")
    try:
        # Pinned, so that the vectors stay the same when the hub's checkpoint changes.
        revision = Path(hf_hub_download(source, checkpoints.CONFIG_FILE)).parent.name
    except Exception as error:
        cause = str(error).splitlines()[0]
        raise BadInput(f"{source} is neither a folder nor a model on the hub: {cause}") from error
    return _load(modality, source, revision)


def _from_folder(modality: Modality, folder: Path) -> _Checkpoint:
    """Its weights are stored with the model, as workers on other nodes do not have the folder."""
    saved = _saved_options(folder / OPTIONS_FILE)
    if architecture := modality is Modality.IMAGE and saved.get("architecture"):
        checkpoint = _from_torchvision(architecture, folder / checkpoints.WEIGHTS_FILE)
    else:
        checkpoint = _load(modality, str(folder), None)
        with TemporaryDirectory() as scratch:  # saved again: safetensors, and without any head
            checkpoint.body.save_pretrained(scratch, max_shard_size="100GB")
            for name in (checkpoints.CONFIG_FILE, checkpoints.WEIGHTS_FILE):
                checkpoint.files[name] = Path(scratch, name).read_bytes()
    if "merge" in saved:
        checkpoint.files[MERGE_FILE] = (folder / MERGE_FILE).read_bytes()
    checkpoint.source, checkpoint.options = folder.resolve().name, checkpoint.options | saved
    return checkpoint


def _saved_options(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise BadInput(f"{file} is not a JSON object") from error


def _load(modality: Modality, source: str, revision: str | None) -> _Checkpoint:
    body, loader = checkpoints.load_transformer(source, revision), _LOADERS[modality]
    if body.main_input_name != loader.input_name:
        raise BadInput(f"{source} ({body.config.model_type}) is not an encoder for {modality}")
    files = {}
    if loader.input_name == "input_ids":
        files[TOKENIZER_FILE] = defaults.tokenizer_json(body, source, revision)
    return _Checkpoint(source, body, loader.defaults(body, source, revision), revision, files)


def _image_options(checkpoint: _Checkpoint) -> tuple[ImageOptions, int]:
    options = _validated(ImageOptions, checkpoint, width=1)
    backbone = Backbone(checkpoint.body, options.model_copy(update={"merge": None}))
    try:
        with torch.no_grad():
            width = backbone(torch.zeros(1, options.side, options.side, 3)).shape[1]
    except (RuntimeError, ValueError, AssertionError) as error:
        raise BadInput(f"{checkpoint.source} cannot read {options.side} pixels: {error}") from error
    return options.model_copy(update={"width": width}), width


def _text_options(checkpoint: _Checkpoint) -> tuple[TextOptions, int]:
    options, longest = _validated(TextOptions, checkpoint), defaults.longest_window(checkpoint.body)
    if options.window > longest:
        raise BadInput(f"{checkpoint.source} reads at most {longest} tokens at once", "window")
    return options, checkpoint.body.config.hidden_size


def _validated(kind: type[Options], checkpoint: _Checkpoint, **fixed: object) -> Options:
    try:
        return kind.model_validate(checkpoint.options | fixed)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{first['msg']}, for {checkpoint.source}", str(first["loc"][0])) from error


_LOADERS = {
    Modality.IMAGE: _Loader("backbone", "pixel_values", defaults.for_images, _image_options),
    Modality.TEXT: _Loader("transformer", "input_ids", defaults.for_texts, _text_options),
}
