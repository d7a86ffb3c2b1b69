"""An image encoder under fine-tuning, with or without the metadata merged into it."""

import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torchvision.transforms import v2

from thali.domain.errors import BadInput
from thali.domain.evidence import Content, FileSource, Floats
from thali.domain.photos import read_photo
from thali.encoders import checkpoints
from thali.encoders.image.backbone import Backbone
from thali.encoders.image.network import MERGE_FILE, build_image_network
from thali.encoders.image.options import ImageOptions, MergeOptions
from thali.encoders.metadata import MetadataEncoder
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.network import Batch
from thali.training.encoders.own_encoders import OPTIONS_FILE
from thali.training.encoders.trainable import blocks
from thali_schema.models import EncoderSpec

_WITHOUT_METADATA = 0.25  # of training examples, so that the encoder also works without any


class ImageSubject:
    def __init__(self, spec: EncoderSpec, files: FileSource, device: Device) -> None:
        self._files, self._device = files, device
        self._options = ImageOptions.model_validate(spec.options)
        self._backbone = cast(Backbone, build_image_network(spec, files).module)
        self.module: nn.Module = self._backbone
        self.body = self._backbone.body
        normed_by_batch = any(isinstance(each, nn.BatchNorm2d) for each in self.body.modules())
        self.learning_rate = 1e-4 if normed_by_batch else 3e-5
        self._threads = ThreadPoolExecutor(device.threads)

    def add_metadata(self, method: Literal["concat", "attention"], fields: EncoderSpec) -> None:
        """Three quarters of the way up, where features are abstract but still have a place."""
        names = blocks(self.body)
        if self._options.merge or not names:
            raise BadInput("this encoder reads the metadata already, or has no place to merge it")
        merge = MergeOptions(method=method, after=names[len(names) * 3 // 4 - 1], fields=fields)
        self._options = self._options.model_copy(update={"merge": merge})
        self.module = self._backbone = Backbone(self.body, self._options)

    def shrunk(self, content: Content) -> Content:
        """With its readable photos only, at a size that thousands of them fit in memory at."""
        photos = []
        for data in content.photos:
            try:
                photo = read_photo(data, self._options.shortest_side).image
            except BadInput:
                continue
            scale = min(1.0, 1.25 * self._options.shortest_side / min(photo.size))
            photo.thumbnail((photo.width * scale, photo.height * scale))
            photo.save(file := io.BytesIO(), "JPEG", quality=92)
            photos.append(file.getvalue())
        return replace(content, text=None, photos=photos)

    def batch(self, contents: Sequence[Content], *, augment: bool) -> tuple[Batch, Floats]:
        owners = np.array([n for n, content in enumerate(contents) for _ in content.photos])
        opened = (Image.open(io.BytesIO(data)) for content in contents for data in content.photos)
        photos = list(self._threads.map(lambda photo: photo.convert("RGB"), opened))
        prepare = self._augmented if augment else self._options.square
        inputs: Batch = (np.stack([np.asarray(prepare(photo)) for photo in photos]),)
        if merge := self._options.merge:
            encoder = MetadataEncoder(merge.fields, self._device, self._files)
            fields = np.stack([encoder.vector(content.metadata) for content in contents])
            if augment:
                fields[torch.rand(len(fields)).numpy() < _WITHOUT_METADATA] = 0
            inputs += (fields[owners],)
        weights = (owners == np.arange(len(contents))[:, None]).astype(np.float32)
        return inputs, weights / weights.sum(1, keepdims=True)

    def _augmented(self, photo: Image.Image) -> Image.Image:
        # No change of hue: colour is what tells mould from food.
        steps = [
            v2.RandomResizedCrop(self._options.side, scale=(0.5, 1)),
            v2.RandomHorizontalFlip(),
            v2.ColorJitter(brightness=0.25, contrast=0.2),
        ]
        changed: Image.Image = v2.Compose(steps)(photo)
        return changed

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if self._options.architecture:
            save_file(self.body.state_dict(), folder / checkpoints.WEIGHTS_FILE)
        else:
            cast(Any, self.body).save_pretrained(folder)
        if self._backbone.merge:
            save_file(self._backbone.merge.state_dict(), folder / MERGE_FILE)
        (folder / OPTIONS_FILE).write_text(
            self._options.model_dump_json(indent=2, exclude_none=True)
        )
