"""Loads users' checkpoints strictly, and runs no code from them."""

import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, load_file

from thali.domain.errors import BadInput
from thali.domain.evidence import FileSource
from thali_schema.models import EncoderSpec

CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
_TORCHVISION_HEADS = ("fc", "classifier", "heads", "head")
_WRAPPERS = ("module.", "_orig_mod.", "model.", "backbone.")


def stored_transformer(spec: EncoderSpec, files: FileSource) -> Any:
    """From the files stored with the model if it has them, otherwise from the hub."""
    if WEIGHTS_FILE not in spec.files:
        return load_transformer(spec.source, spec.revision)
    with TemporaryDirectory() as folder:
        for name in (CONFIG_FILE, WEIGHTS_FILE):
            Path(folder, name).write_bytes(files(spec.files[name]))
        return load_transformer(folder, spec.revision)


def load_transformer(source: str, revision: str | None = None) -> Any:
    """The bare encoder: no task head, and of an image-text model only the vision tower."""
    from transformers import AutoConfig, AutoModel
    from transformers.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]  # mismatches are named below
    if not sys.stderr.isatty():
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    safely: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    try:
        config = AutoConfig.from_pretrained(source, **safely)
        body, report = AutoModel.from_pretrained(
            source,
            config=getattr(config, "vision_config", config),
            dtype=torch.float32,
            weights_only=True,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **safely,
        )
    except Exception as error:  # the hub, the config and each file format have errors of their own
        raise BadInput(f"cannot load {source}: {str(error).splitlines()[0]}") from error
    missing = set(report["missing_keys"])
    if unpooled := {name for name in missing if name.startswith("pooler.")}:
        body.pooler = None  # many checkpoints have none, and it must not be left random
    own = tuple(f"{name}." for name, _ in body.named_children())
    unexpected = (
        key.removeprefix(f"{body.base_model_prefix}.") for key in report["unexpected_keys"]
    )
    _refuse_mismatch(
        source,
        missing - unpooled,
        [key for key in unexpected if key.startswith(own) and not key.endswith("position_ids")],
        report["mismatched_keys"],
    )
    return body.eval()


def merge_adapter(body: torch.nn.Module, adapter: bytes) -> None:
    """Applies a LoRA adapter: adds `NAME/up @ NAME/down` to each parameter NAME.

    If there is a `NAME/rows`, only those rows change.
    """
    tensors = load(adapter)
    for name in {key.rpartition("/")[0] for key in tensors}:
        change = tensors[f"{name}/up"].float() @ tensors[f"{name}/down"].float()
        body.get_parameter(name).data[tensors.get(f"{name}/rows", slice(None))] += change


def read_state_dict(file: Path) -> dict[str, torch.Tensor]:
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        found = torch.load(file, map_location="cpu", weights_only=True)
    except (OSError, SafetensorError) as error:
        raise BadInput(f"cannot read {file}: {error}") from error
    except Exception as error:
        raise BadInput(
            f"{file} is not a plain state dict, and thali runs no code from a file: "
            "save it with torch.save(model.state_dict(), …)"
        ) from error
    for key in ("state_dict", "model_state_dict", "model"):
        if isinstance(found, dict) and isinstance(found.get(key), dict):
            found = found[key]
    if not isinstance(found, dict) or not all(map(torch.is_tensor, found.values())):
        raise BadInput(f"{file} holds something other than named tensors")
    return found


def load_torchvision(
    architecture: str, state: Mapping[str, torch.Tensor], source: str
) -> torch.nn.Module:
    """The network without its classifier, which in `state` may have any shape or be missing."""
    from torchvision import models

    if architecture not in models.list_models(models):
        raise BadInput(f"torchvision has no image classifier named '{architecture}'")
    body: torch.nn.Module = models.get_model(architecture, weights=None)
    head = next(name for name in _TORCHVISION_HEADS if hasattr(body, name))
    # ConvNeXt keeps its last norm and its flattening in the classifier.
    head = "classifier.2" if architecture.startswith("convnext") else head
    body.set_submodule(head, torch.nn.Identity())
    for wrapper in _WRAPPERS:
        if any(name.startswith(wrapper) for name in state):
            state = {n.removeprefix(wrapper): t for n, t in state.items() if n.startswith(wrapper)}
    given = {name: tensor for name, tensor in state.items() if not name.startswith(f"{head}.")}
    load_strictly(body, given, source)
    return body.eval()


def load_strictly(module: torch.nn.Module, given: Mapping[str, torch.Tensor], source: str) -> None:
    wanted = module.state_dict()
    _refuse_mismatch(
        source,
        [name for name in wanted.keys() - given if not name.endswith("num_batches_tracked")],
        given.keys() - wanted.keys(),
        [
            (name, given[name].shape, wanted[name].shape)
            for name in wanted.keys() & given
            if given[name].shape != wanted[name].shape
        ],
    )
    module.load_state_dict(given, strict=False)


def _refuse_mismatch(
    source: str,
    missing: Collection[str],
    unexpected: Collection[str],
    reshaped: Collection[tuple[str, Any, Any]],
) -> None:
    faults = [
        *(f"{n} is {tuple(given)}, not {tuple(wanted)}" for n, given, wanted in sorted(reshaped)),
        *(f"{name} is missing" for name in sorted(missing)),
        *(f"{name} has no place in the network" for name in sorted(unexpected)),
    ]
    if faults:
        more = f"; and {len(faults) - 3} more" if len(faults) > 3 else ""
        raise BadInput(f"{source} does not fit its architecture: {'; '.join(faults[:3])}{more}")
