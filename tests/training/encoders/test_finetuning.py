import random

import numpy as np
import pytest
import torch

from tests.support.rig import jpeg
from thali.domain.evidence import Content, Encoder
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import pick_device
from thali.registry import bundled
from thali.store import models
from thali.training.data.examples import Labelled, file_examples
from thali.training.encoders import pairing
from thali.training.encoders.finetuning import FineTuner, FineTuningConfig
from thali.training.encoders.own_encoders import resolve
from thali.training.encoders.trainable import prepare
from thali.training.fusion.trainer import TrainingConfig, train_model
from thali_schema.complaints import Submission
from thali_schema.words import Modality, Severity

CPU = pick_device("cpu", 1)
pytestmark = [pytest.mark.model, pytest.mark.usefixtures("plain_torch")]


def rows():
    """The text and the field `fridge` tell the level, the field with some noise; the photo not."""
    rng = random.Random(0)
    for n in range(80):
        grave = n % 2
        colour = tuple(rng.randrange(256) for _ in range(3))
        sent = Submission(
            id=n,
            text=f"{('tasty food', 'worms in rice')[grave]} {n}",
            photos=[jpeg(colour)],
            metadata={"fridge": ("works", "broken")[grave ^ (n % 7 == 0)]},
        )
        yield Labelled(sent, (Severity.LOW, Severity.HIGH)[grave])


def finetune(folder, modality, choice, merge=None, **config):
    torch.manual_seed(0)
    trainable, examples = prepare(Modality(modality), choice, rows(), CPU, merge)
    before = {name: tensor.clone() for name, tensor in trainable.body.state_dict().items()}
    epochs = []
    best = FineTuner(trainable, CPU, FineTuningConfig(**config)).run(examples, epochs.append)
    trainable.save(folder)
    changed = {n for n, t in trainable.body.state_dict().items() if not t.equal(before[n])}
    return trainable, best, epochs, changed


def test_a_text_encoder_learns_in_its_last_layer_only_and_loads_again(tmp_path, bert):
    trainable, best, _, changed = finetune(
        tmp_path, "text", str(bert), last_blocks=1, epochs=6, learning_rate=0.003
    )
    assert best.macro_f1 == 1
    assert {name[:15] for name in changed} == {"encoder.layer.1"}
    spec, files = resolve(Modality.TEXT, [str(tmp_path)])
    content = Content("worms in rice")
    inputs, _ = trainable.batch([content], augment=False)
    trained = trainable.module.eval()(*map(torch.tensor, inputs))[0].detach().numpy()
    [loaded] = load_encoder(spec, CPU, files.__getitem__).encode([content])
    assert loaded.vectors == pytest.approx(trained, abs=1e-4)


def test_training_stops_when_the_held_out_loss_no_longer_falls(tmp_path, resnet):
    _, best, epochs, _ = finetune(
        tmp_path, "image", f"{resnet},side=32,resize=32", epochs=50, patience=1, learning_rate=0.01
    )
    assert len(epochs) == best.number + 1 < 50
    assert best.loss == min(epoch.loss for epoch in epochs)


@pytest.mark.parametrize("merge", ["concat", "attention"])
def test_middle_fusion_learns_what_only_the_metadata_tells(tmp_path, resnet, merge):
    _, best, _, _ = finetune(
        tmp_path, "image", f"{resnet},side=32,resize=32", merge, epochs=20, patience=20
    )
    assert best.macro_f1 > 0.7
    spec, files = resolve(Modality.IMAGE, [str(tmp_path)])
    fields = [{"fridge": "works"}, {"fridge": "broken"}, {}]
    encoder = load_encoder(spec, CPU, files.__getitem__)
    works, broken, unknown = encoder.encode([Content(None, f, [jpeg()]) for f in fields])
    assert not np.allclose(works.vectors, broken.vectors, atol=1e-3)
    assert np.linalg.norm(unknown.vectors) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_change_of_metadata_embeds_the_photo_again(tmp_path, rig, resnet):
    choice = f"{resnet},side=32,resize=32"
    finetune(folder := tmp_path / "tuned", "image", choice, "concat", epochs=1)
    spec, files = resolve(Modality.IMAGE, [str(folder)])
    seen = []

    class Watched(Encoder):
        batch_limit = 8

        def __init__(self, encoder):
            self.encoder = encoder

        def encode(self, contents):
            seen.extend(content.metadata for content in contents)
            return self.encoder.encode(contents)

    encoders = bundled.default_spec().encoders | {Modality.IMAGE: spec}
    file_of = (bundled.default_files() | files).__getitem__
    examples = list(file_examples(rows(), {Modality.IMAGE: spec}, file_of, CPU))
    trained = train_model("middle", examples, encoders, file_of, TrainingConfig("average"))
    with rig.store.write() as connection:
        models.add(connection, trained.spec, trained.files)
        models.activate(connection, "middle")
    rig.runners["image"] = rig.new_runner("image", Watched)
    rig.runners["image"].prepare()
    seen.clear()
    rig.send("c", photos=[jpeg()], metadata={"fridge": "works"})
    rig.work("image")  # it waits for no other pool
    rig.send("c", metadata={"cooks": 2})
    rig.work()
    assert seen == [{"fridge": "works"}, {"fridge": "works", "cooks": 2}]
    assert [result.status for result in rig.feed()] == ["complete"]


def test_pairing_prefers_the_weight_that_favours_the_informative_encoder():
    noise = np.random.default_rng(0)
    ranks = noise.integers(4, size=400)
    telling = np.eye(4, 8, dtype=np.float32)[ranks] + 0.5 * noise.standard_normal(
        (400, 8), np.float32
    )
    blind = noise.standard_normal((400, 8), np.float32)
    scores = pairing.compare(telling, blind, ranks, [(np.arange(300), np.arange(300, 400))])
    assert scores["weight 0.8"].retrieval > scores["weight 0.5"].retrieval
    assert scores["first alone"].accuracy > 0.6 > scores["second alone"].accuracy
