import random

import numpy as np
import torch

from tests.support.behaviour import samples
from thali.fusion.default.word_tagger import Words, WordTagger, word_ends
from thali.training.default_model.passages import Passage, compose, owners_of
from thali.training.default_model.word_network import WordConfig, WordNetwork


def test_every_text_is_in_a_passage_and_most_passages_join_several():
    given = samples("defects") + samples("harmless")
    passages = compose(given, random.Random(0))
    assert all(sample in passage.samples for sample, passage in zip(given, passages, strict=True))
    assert 0.5 < np.mean([len(passage.samples) > 1 for passage in passages]) < 0.7


def test_each_word_belongs_to_the_text_that_it_came_from():
    one, two, three = samples("defects")[:3]
    passages = [Passage("raw rice, good dal", [one, two], [10, 20]), Passage("ok", [three], [3])]
    ends = [word_ends(passage.text) for passage in passages]
    assert owners_of(passages, ends).tolist() == [0, 0, 1, 1, 2]


def test_the_shipped_word_tagger_computes_what_was_trained_for_each_text_apart():
    torch.manual_seed(0)
    network = WordNetwork(WordConfig(buckets=2**10, width=8, hidden=16)).eval()
    torch.nn.init.normal_(network.table.weight)
    texts = ["dal me keede the aur roti jali hui thi", "??", "ok", "दाल 米 पतली थी", "\u093c"]
    trained = network(Words.of(texts, 2**10)).detach().numpy()
    tagger = WordTagger(network.tensors())
    apart = np.concatenate([tagger.logits([text]) for text in texts])
    assert apart.std() > 0.3
    np.testing.assert_allclose(apart, trained, atol=0.05)
