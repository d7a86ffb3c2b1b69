"""Turns what a user gives as `--image-encoder` or `--text-encoder` into a spec and its files.

A choice is `SOURCE[,SETTING=VALUE…]`. The source is `default`, a hub name, a transformers folder,
a folder that `thali finetune` wrote, or `ARCHITECTURE:FILE` for a torchvision state dict.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import torch
from huggingface_hub import hf_hub_download
from pydantic import BaseModel, ValidationError
from safetensors.torch import save

from thali.domain.errors import BadInput
from thali.encoders import checkpoints, pair
from thali.encoders.image.backbone import Backbone
from thali.encoders.image.network import MERGE_FILE
from thali.encoders.image.options import ImageOptions
from thali.encoders.text.encoder import TOKENIZER_FILE
from thali.encoders.text.windows import TextOptions
from thali.registry import bundled
from thali.training.encoders import defaults as defaults
from thali_schema.models import EncoderSpec, digested
from thali_schema.words import Modality

Options = TypeVar("Options", bound=BaseModel)
OPTIONS_FILE = "thali.json"
_SETTINGS = re.compile(r",(?=[a-z]+=)")
_TORCHVISION = re.compile(r"(?:torchvision:)?([a-z]\w+):(.+)")


@dataclass(slots=True)
class _Found:
    source: str
    body: Any
    options: dict[str, Any]
    revision: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)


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
        found = _from_torchvision(torchvision[1], Path(torchvision[2]).expanduser())
    else:
        found = _from_transformers(modality, source)
    for setting in settings:
        name, _, value = setting.partition("=")
        found.options[name] = value.split(",") if name in ("mean", "std") else value
    options, width = _image_options(found) if modality is Modality.IMAGE else _text_options(found)
    digests, contents = digested(found.files)
    spec = EncoderSpec(
        modality=modality,
        kind="backbone" if modality is Modality.IMAGE else "transformer",
        source=found.source,
        revision=found.revision,
        options=options.model_dump(mode="json", exclude_none=True),
        files=digests,
    )
    return spec, contents, width


def _from_torchvision(architecture: str, file: Path) -> _Found:
    body = checkpoints.load_torchvision(architecture, checkpoints.read_state_dict(file), str(file))
    weights = save({name: tensor.contiguous() for name, tensor in body.state_dict().items()})
    options = defaults.for_torchvision(architecture)
    return _Found(
        f"{architecture}:{file.name}", body, options, files={checkpoints.WEIGHTS_FILE: weights}
    )


def _from_transformers(modality: Modality, source: str) -> _Found:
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
    return _loaded(modality, source, revision)


def _from_folder(modality: Modality, folder: Path) -> _Found:
    """Its weights travel with the model, as workers on other nodes do not have the folder."""
    stated = _read_stated(folder / OPTIONS_FILE)
    if architecture := modality is Modality.IMAGE and stated.get("architecture"):
        found = _from_torchvision(architecture, folder / checkpoints.WEIGHTS_FILE)
    else:
        found = _loaded(modality, str(folder), None)
        with TemporaryDirectory() as scratch:  # saved again: safetensors, and without any head
            found.body.save_pretrained(scratch, max_shard_size="100GB")
            for name in (checkpoints.CONFIG_FILE, checkpoints.WEIGHTS_FILE):
                found.files[name] = Path(scratch, name).read_bytes()
    if "merge" in stated:
        found.files[MERGE_FILE] = (folder / MERGE_FILE).read_bytes()
    found.source, found.options = folder.resolve().name, found.options | stated
    return found


def _read_stated(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise BadInput(f"{file} is not a JSON object") from error


def _loaded(modality: Modality, source: str, revision: str | None) -> _Found:
    body = checkpoints.load_transformer(source, revision)
    if body.main_input_name != ("pixel_values" if modality is Modality.IMAGE else "input_ids"):
        raise BadInput(f"{source} ({body.config.model_type}) is not an encoder for {modality}")
    if modality is Modality.IMAGE:
        return _Found(source, body, defaults.for_images(body, source, revision), revision)
    tokenizer = {TOKENIZER_FILE: defaults.tokenizer_json(body, source, revision)}
    return _Found(source, body, defaults.for_texts(body, source, revision), revision, tokenizer)


def _image_options(found: _Found) -> tuple[ImageOptions, int]:
    options = _checked(ImageOptions, found, width=1)
    probe = torch.zeros(1, options.side, options.side, 3)
    try:
        with torch.no_grad():
            width = Backbone(found.body, options.model_copy(update={"merge": None}))(probe).shape[1]
    except (RuntimeError, ValueError, AssertionError) as error:
        raise BadInput(f"{found.source} cannot read {options.side} pixels: {error}") from error
    return options.model_copy(update={"width": width}), width


def _text_options(found: _Found) -> tuple[TextOptions, int]:
    options, longest = _checked(TextOptions, found), defaults.longest_window(found.body)
    if options.window > longest:
        raise BadInput(f"{found.source} reads at most {longest} tokens at once", "window")
    return options, found.body.config.hidden_size


def _checked(kind: type[Options], found: _Found, **fixed: object) -> Options:
    try:
        return kind.model_validate(found.options | fixed)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{first['msg']}, for {found.source}", str(first["loc"][0])) from error
