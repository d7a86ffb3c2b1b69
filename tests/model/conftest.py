import csv
import string

import pytest

from thali import bundled
from thali.encoders.devices import pick_device
from thali.evidence import Content
from thali.fusion.loading import load_scorer
from thali.training.embedding import Embedder


@pytest.fixture(scope="session")
def embedder():
    return Embedder(bundled.default_spec().encoders, bundled.default_file, pick_device("cpu"))


@pytest.fixture(scope="session")
def scorer():
    return load_scorer(bundled.default_spec(), bundled.default_file)


@pytest.fixture(scope="session")
def judge(embedder, scorer):
    def verdict(text=None, **metadata):
        return scorer.score(list(embedder.embed([Content(text, metadata)])))[0]

    return verdict


@pytest.fixture(scope="session")
def meal_texts(shared_data):
    with (shared_data / "meal-texts" / "complaints.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def own_bert(tmp_path_factory):
    """A checkpoint of a user's own, in a folder."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *letters]
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=600, **sizes)).save_pretrained(folder)
    return str(folder)
