"""The image and text encoders, and their examples, in the form that fine-tuning needs."""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Protocol, cast

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torchvision.transforms import v2

from thali.decoding.jobs import training_jpeg
from thali.decoding.pool import FOR_SCORING
from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Evidence, FileSource, Floats
from thali.encoders import checkpoints
from thali.encoders.image.backbone import Backbone
from thali.encoders.image.network import MERGE_FILE, build_image_network
from thali.encoders.image.options import ImageOptions, MergeOptions
from thali.encoders.metadata import METADATA_ENCODER, MetadataEncoder
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.network import Batch
from thali.encoders.text.network import TAGGER_FILE, build_text_network
from thali.encoders.text.windows import TOKENIZER_FILE, WindowSplitter, tokenizer_json
from thali.registry import bundled
from thali.training.data.examples import Example, Labelled, label_ranks
from thali.training.data.leakage import fields_to_leave_out
from thali.training.encoders.own_encoders import OPTIONS_FILE, resolve
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality

_METADATA_DROPOUT = 0.25  # of training examples, so that the encoder also works without metadata
_TYPO_RATE = 0.01  # of characters. Dropping whole words could drop a "not", or the illness.
_MAX_WINDOWS = 8  # of one text in a step, to bound the memory: its first window and its last ones


class TrainableEncoder(Protocol):
    module: nn.Module  # the same module that the workers run
    body: nn.Module  # its pretrained part
    learning_rate: float

    def batch(self, contents: Sequence[Content], *, augment: bool) -> tuple[Batch, Floats]:
        """The module's inputs, and the weights that pool its output rows into complaints."""

    def save(self, folder: Path) -> None:
        """Writes the files that `own_encoders.resolve` reads."""


class TrainableImageEncoder:
    def __init__(self, spec: EncoderSpec, files: FileSource, device: Device) -> None:
        self._files, self._device = files, device
        self._options = ImageOptions.model_validate(spec.options)
        self.module = build_image_network(spec, files).module
        self.body = self.module.get_submodule("body")
        has_batch_norm = any(isinstance(each, nn.BatchNorm2d) for each in self.body.modules())
        self.learning_rate = 1e-4 if has_batch_norm else 3e-5
        self._threads = ThreadPoolExecutor(device.threads)
        crop = v2.RandomResizedCrop(self._options.side, scale=(0.5, 1))
        jitter = v2.ColorJitter(brightness=0.25, contrast=0.2)  # not hue: colour shows mould
        self._augment = v2.Compose([crop, v2.RandomHorizontalFlip(), jitter])

    def add_metadata(self, method: Literal["concat", "attention"], fields: EncoderSpec) -> None:
        """Merges it three quarters of the way up, where features are abstract but still spatial."""
        names = blocks(self.body)
        if self._options.merge or not names:
            raise BadInput("this encoder reads the metadata already, or has no place to merge it")
        merge = MergeOptions(method=method, after=names[len(names) * 3 // 4 - 1], fields=fields)
        self._options = self._options.model_copy(update={"merge": merge})
        self.module = Backbone(self.body, self._options)

    def preprocess(self, content: Content) -> Content:
        """Keeps the readable photos only, downscaled so that thousands fit in memory."""
        photos = []
        for data in content.photos:
            with suppress(BadInput):
                photos.append(
                    FOR_SCORING.run(training_jpeg, data, self._options.square.shortest_side)
                )
        return replace(content, text=None, photos=photos)

    def batch(self, contents: Sequence[Content], *, augment: bool) -> tuple[Batch, Floats]:
        owners = np.array([n for n, content in enumerate(contents) for _ in content.photos])
        opened = (Image.open(io.BytesIO(data)) for content in contents for data in content.photos)
        photos = list(self._threads.map(lambda photo: photo.convert("RGB"), opened))
        transform = self._augment if augment else self._options.square.of
        inputs: Batch = (np.stack([np.asarray(transform(photo)) for photo in photos]),)
        if merge := self._options.merge:
            encoder = MetadataEncoder(merge.fields, self._device, self._files)
            fields = np.stack([encoder.vector(content.metadata) for content in contents])
            if augment:
                fields[torch.rand(len(fields)).numpy() < _METADATA_DROPOUT] = 0
            inputs += (fields[owners],)
        weights = (owners == np.arange(len(contents))[:, None]).astype(np.float32)
        return inputs, weights / weights.sum(1, keepdims=True)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if self._options.architecture:
            save_file(self.body.state_dict(), folder / checkpoints.WEIGHTS_FILE)
        else:
            cast(Any, self.body).save_pretrained(folder)
        if self._options.merge:
            save_file(self.module.get_submodule("merge").state_dict(), folder / MERGE_FILE)
        options = self._options.model_dump_json(indent=2, exclude_none=True)
        (folder / OPTIONS_FILE).write_text(options)


class TrainableTextEncoder:
    learning_rate = 5e-5

    def __init__(self, spec: EncoderSpec, files: FileSource) -> None:
        self._spec, self._files = spec, files
        self._splitter = WindowSplitter(spec, files)
        untagged = {name: digest for name, digest in spec.files.items() if name != TAGGER_FILE}
        self.module = build_text_network(spec.model_copy(update={"files": untagged}), files).module
        self.body = self.module.get_submodule("body")

    def batch(self, contents: Sequence[Content], *, augment: bool) -> tuple[Batch, Floats]:
        splitter, owners, windows = self._splitter, [], []
        for n, content in enumerate(contents):
            text = content.text or ""
            own = splitter.pack(splitter.segments(_mistyped(text) if augment else text))
            own = own[:1] + own[1:][1 - _MAX_WINDOWS :]
            owners += [n] * len(own)
            windows += own
        inputs = splitter.batch(windows)
        weights = np.zeros((len(contents), len(windows), inputs[2].shape[1]), np.float32)
        for place, (owner, window) in enumerate(zip(owners, windows, strict=True)):
            lengths = [end - start + 1 for start, end in splitter.spans(window)]
            weights[owner, place, : len(lengths)] = lengths
        flat = weights.reshape(len(contents), -1)
        return inputs, flat / flat.sum(1, keepdims=True)

    def save(self, folder: Path) -> None:
        cast(Any, self.body).save_pretrained(folder)
        (folder / TOKENIZER_FILE).write_bytes(tokenizer_json(self._spec, self._files))
        (folder / OPTIONS_FILE).write_text(json.dumps(self._spec.options, indent=2))


def prepare(
    modality: Modality,
    choice: str,
    rows: Iterable[Labelled],
    device: Device,
    merge: Literal["concat", "attention"] | None = None,
    ignore: Sequence[str] = (),
    say: Callable[[str], None] = lambda _: None,
) -> tuple[TrainableEncoder, list[Example]]:
    """Loads the chosen encoder, and makes an example of each row that has a part for it."""
    if modality is Modality.TEXT:
        spec, files = resolve(modality, [choice])
        examples = _examples(rows, lambda content: Content(content.text, content.metadata))
        return TrainableTextEncoder(spec, files.__getitem__), examples

    # The default is loaded by its hub name, so that it is saved like any other checkpoint.
    by_name = bundled.default_spec().encoders[modality].source if choice == "default" else choice
    spec, files = resolve(modality, [by_name])
    trainable = TrainableImageEncoder(spec, files.__getitem__, device)
    examples = _examples(rows, trainable.preprocess)
    if merge and examples:
        fields = [example.evidence.content.metadata for example in examples]
        left_out = fields_to_leave_out(fields, label_ranks(examples), ignore)
        for name, why in left_out.items():
            say(f"left out '{name}': {why}")
        if all(row.keys() <= left_out.keys() for row in fields):
            raise BadInput("no labelled photo comes with metadata to learn from")
        options = METADATA_ENCODER.model_dump()["options"] | {"ignore": sorted(left_out)}
        trainable.add_metadata(merge, METADATA_ENCODER.model_copy(update={"options": options}))
    return trainable, examples


def _examples(rows: Iterable[Labelled], keep: Callable[[Content], Content]) -> list[Example]:
    examples = []
    for row in rows:
        sent = row.submission
        content = keep(Content(sent.text, sent.metadata, sent.photos))
        if content.text or content.photos:
            examples.append(Example(sent.id or "", Evidence({}, content), row.label))
    return examples


def _mistyped(text: str) -> str:
    """Some characters left out, and some typed twice."""
    draws = torch.rand(len(text))
    times = (draws > _TYPO_RATE).int() + (draws > 1 - _TYPO_RATE).int()
    return "".join(character * n for character, n in zip(text, times.tolist(), strict=True))


def _parameter_count(module: nn.Module) -> int:
    layers = (each for each in module.modules() if not isinstance(each, nn.Embedding))
    return sum(p.numel() for layer in layers for p in layer.parameters(recurse=False))


def blocks(body: nn.Module) -> list[str]:
    """The names of a transformer's layers, or of a convolutional network's stages."""
    stacks = [
        name
        for name, module in body.named_modules()
        if isinstance(module, nn.ModuleList | nn.Sequential)
        and len(module) > 1
        and _parameter_count(module) > 0.85 * _parameter_count(body)
    ]
    stack = stacks[0] if stacks else ""
    children = body.get_submodule(stack).named_children()
    found = [name for name, each in children if _parameter_count(each) and list(each.children())]
    return [f"{stack}.{name}".lstrip(".") for name in found]


def freeze_all_but(body: nn.Module, last_blocks: int | None) -> None:
    """With None, every layer is trained. Layers after the last block always are."""
    names = blocks(body)
    first = f"{names[-last_blocks:][0]}." if last_blocks and names else ""
    trained = False
    for name, parameter in body.named_parameters():
        trained = trained or name.startswith(first)
        parameter.requires_grad_(trained)
