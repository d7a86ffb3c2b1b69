"""From a user's choice of encoder and labelled rows to what the fine-tuning loop takes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np

from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Evidence
from thali.encoders.metadata import METADATA_ENCODER
from thali.encoders.runtime.devices import Device
from thali.registry import bundled
from thali.training.data.examples import Example, Labelled
from thali.training.data.leakage import fields_to_leave_out
from thali.training.encoders.finetune_image import ImageSubject
from thali.training.encoders.finetune_text import TextSubject
from thali.training.encoders.own_encoders import resolve
from thali.training.encoders.trainable import Subject
from thali_schema.words import Modality


def prepare(
    modality: Modality,
    choice: str,
    rows: Iterable[Labelled],
    device: Device,
    merge: Literal["concat", "attention"] | None = None,
    ignore: Sequence[str] = (),
    say: Callable[[str], None] = lambda _: None,
) -> tuple[Subject, list[Example]]:
    """The examples are the rows that have the part."""
    if modality is Modality.TEXT:
        spec, files = resolve(modality, [choice])
        examples = _examples(rows, lambda content: Content(content.text, content.metadata))
        return TextSubject(spec, files.__getitem__), examples

    # The default model has a builder of its own, which can save no folder.
    by_name = bundled.default_spec().encoders[modality].source if choice == "default" else choice
    spec, files = resolve(modality, [by_name])
    subject = ImageSubject(spec, files.__getitem__, device)
    examples = _examples(rows, subject.shrunk)
    if merge and examples:
        fields = [example.evidence.content.metadata for example in examples]
        ranks = np.array([example.label.rank for example in examples if example.label], np.intp)
        left_out = fields_to_leave_out(fields, ranks, ignore)
        for name, why in left_out.items():
            say(f"left out '{name}': {why}")
        if all(row.keys() <= left_out.keys() for row in fields):
            raise BadInput("no labelled photo comes with metadata to learn from")
        options = METADATA_ENCODER.model_dump()["options"] | {"ignore": sorted(left_out)}
        subject.add_metadata(merge, METADATA_ENCODER.model_copy(update={"options": options}))
    return subject, examples


def _examples(rows: Iterable[Labelled], keep: Callable[[Content], Content]) -> list[Example]:
    examples = []
    for row in rows:
        sent = row.submission
        content = keep(Content(sent.text, sent.metadata, sent.photos))
        if content.text or content.photos:
            examples.append(Example(sent.id or "", Evidence({}, content), row.label))
    return examples
