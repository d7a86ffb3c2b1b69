"""Tiny networks of real architectures, saved as users save theirs."""

import pytest
import torch
from tokenizers import BertWordPieceTokenizer
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    BertTokenizer,
    ResNetConfig,
    ResNetForImageClassification,
)

from tests.support.commands import ROOT


def save_bert(folder, seed):
    folder.mkdir()
    words = BertWordPieceTokenizer()
    words.train([str(ROOT / "workers/corpus/en-plain.tsv")], vocab_size=400, show_progress=False)
    BertTokenizer(vocab=words.get_vocab()).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig(vocab_size=400, num_hidden_layers=2, initializer_range=0.2, **sizes)
    BertForSequenceClassification(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("own") / "bert", seed=0)


@pytest.fixture(scope="session")
def resnet(tmp_path_factory):
    torch.manual_seed(0)
    config = ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 24, 32], depths=[1] * 4, layer_type="basic"
    )
    folder = tmp_path_factory.mktemp("own") / "resnet"
    ResNetForImageClassification(config).save_pretrained(folder)
    return folder


@pytest.fixture
def plain_torch(monkeypatch):
    """For tests whose subject is not the runtime: it spares them the compiling."""
    monkeypatch.setenv("THALI_PRECISION", "float32")
