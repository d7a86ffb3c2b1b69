import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from tests.support.commands import ROOT
from thali.domain.errors import BadInput
from thali.domain.evidence import Content
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import pick_device
from thali.encoders.runtime.network import cosines, is_accurate
from thali.training.encoders.own_encoders import resolve
from thali_schema.words import Modality

pytestmark = pytest.mark.model

PHOTO = ROOT / "docs/examples/photos/meal.jpg"
TEXT = "There were worms in the rice."


def encode(modality, *choices):
    spec, files = resolve(Modality(modality), [str(choice) for choice in choices])
    encoder = load_encoder(spec, pick_device("cpu"), files.__getitem__)
    return encoder.encode([Content(TEXT, photos=[PHOTO.read_bytes()])])[0].vectors


def test_a_hub_resnet_on_the_fast_path_gives_what_transformers_gives():
    name = "microsoft/resnet-18"
    pixels = AutoImageProcessor.from_pretrained(name)(Image.open(PHOTO), return_tensors="pt")
    with torch.no_grad():
        reference = AutoModel.from_pretrained(name)(**pixels).pooler_output.flatten(1).numpy()
    assert reference.shape == (1, 512)
    assert is_accurate(encode("image", name), reference)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_a_bert_folder_gives_what_transformers_gives(bert, plain_torch, pooling):
    tokens = AutoTokenizer.from_pretrained(bert)(TEXT, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(bert)(**tokens).last_hidden_state.numpy()
    ours = encode("text", bert if pooling == "cls" else f"{bert},pooling=mean")
    assert ours == pytest.approx(states[:, 0] if pooling == "cls" else states.mean(1), abs=1e-4)


@pytest.fixture(scope="module")
def trained_resnet():
    torch.manual_seed(0)
    return torchvision.models.resnet18(num_classes=4).eval()


def test_a_torchvision_state_dict_loses_its_head_and_its_wrapper(
    tmp_path, trained_resnet, plain_torch
):
    wrapped = {f"module.{name}": tensor for name, tensor in trained_resnet.state_dict().items()}
    torch.save({"epoch": 3, "state_dict": wrapped}, tmp_path / "w.pth")
    pixels = torchvision.models.ResNet18_Weights.DEFAULT.transforms()(Image.open(PHOTO))
    with torch.no_grad():
        reference = torch.nn.Sequential(*list(trained_resnet.children())[:-1])(pixels[None])
    ours = encode("image", f"resnet18:{tmp_path}/w.pth")
    assert cosines(ours, reference.flatten(1).numpy()) > 0.999


def test_a_state_dict_of_another_architecture_names_the_layer(tmp_path, trained_resnet):
    torch.save(trained_resnet.state_dict(), tmp_path / "w.pth")
    with pytest.raises(BadInput, match=r"layer1\.2\.bn1\.bias is missing"):
        resolve(Modality.IMAGE, [f"resnet34:{tmp_path}/w.pth"])


def test_no_code_runs_from_a_file(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    torch.save({"conv1.weight": Trap()}, tmp_path / "w.pth")
    with pytest.raises(BadInput, match="runs no code"):
        resolve(Modality.IMAGE, [f"resnet18:{tmp_path}/w.pth"])
    assert not (tmp_path / "sprung").exists()


def edit_config(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def drop_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["bert.encoder.layer.1.output.dense.weight"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (drop_a_layer, "layer.1.output.dense.weight is missing"),
        (lambda f: edit_config(f, intermediate_size=48), r"dense.bias is \(64,\), not \(48,\)"),
        (lambda f: edit_config(f, num_hidden_layers=1), "layer.1.* has no place"),
        (lambda f: (f / "tokenizer.json").unlink(), "tokenizer"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused_by_name(tmp_path, bert, spoil, named):
    spoil(shutil.copytree(bert, tmp_path / "bert"))
    with pytest.raises(BadInput, match=named):
        resolve(Modality.TEXT, [str(tmp_path / "bert")])


def test_a_wrong_kind_or_setting_is_named(bert):
    with pytest.raises(BadInput, match="not an encoder for image"):
        resolve(Modality.IMAGE, [str(bert)])
    with pytest.raises(BadInput, match=r"^pooling: "):
        resolve(Modality.TEXT, [f"{bert},pooling=max"])


def test_the_fingerprint_follows_the_weights_and_the_preprocessing(resnet):
    choices = [f"{resnet}", f"{resnet}", f"{resnet},side=64", f"{resnet},mean=0,0,0"]
    first, again, *others = (resolve(Modality.IMAGE, [c])[0].fingerprint for c in choices)
    assert first == again
    assert len({first, *others}) == 3


def test_two_encoders_are_joined_row_for_row(bert, plain_torch):
    first, second = encode("text", bert), encode("text", f"{bert},pooling=mean")
    halves = np.hsplit(encode("text", bert, f"{bert},pooling=mean"), 2)
    assert [cosines(h, alone) for h, alone in zip(halves, (first, second), strict=True)] == [
        pytest.approx(1, abs=1e-5)
    ] * 2
