"""Tiny networks of real architectures, saved as users save theirs."""

import string

import torch
from tokenizers import BertWordPieceTokenizer
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    BertModel,
    BertTokenizer,
    ResNetConfig,
    ResNetForImageClassification,
)

from tests.support.commands import ROOT


def save_bert(folder, seed):
    folder.mkdir()
    words = BertWordPieceTokenizer()
    words.train([str(ROOT / "tests/fusion/behaviour/defects.tsv")], 400, show_progress=False)
    BertTokenizer(vocab=words.get_vocab()).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig(vocab_size=400, num_hidden_layers=2, initializer_range=0.2, **sizes)
    BertForSequenceClassification(config).save_pretrained(folder)
    return folder


def save_letter_bert(folder):
    """Its vocabulary is the single letters."""
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *letters]
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=600, **sizes)).save_pretrained(folder)
    return str(folder)


def save_resnet(folder):
    torch.manual_seed(0)
    config = ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 24, 32], depths=[1] * 4, layer_type="basic"
    )
    ResNetForImageClassification(config).save_pretrained(folder)
    return folder
