import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

from thali.domain.errors import SetupError
from thali.domain.evidence import Content
from thali.encoders.checkpoints import merge_adapter
from thali.encoders.runtime.devices import Device
from thali.encoders.text.encoder import TextEncoder
from thali.encoders.text.windows import WindowSplitter, length, sentence_spans
from thali.registry import bundled
from thali.training.default_model.lora import LoraAdapter
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def splitter():
    return WindowSplitter(bundled.default_spec().encoders[Modality.TEXT], bundled.default_file)


def spec_of(source, pooling):
    options = {"pooling": pooling}
    return EncoderSpec(modality=Modality.TEXT, kind="transformer", source=source, options=options)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_a_users_bert_gives_the_vectors_that_transformers_gives(own_bert, pooling, monkeypatch):
    monkeypatch.setenv("THALI_PRECISION", "float32")
    texts = ["cold dal", "the rice was raw today. nobody could eat it", "no egg"]
    encoder = TextEncoder(spec_of(own_bert, pooling), Device("cpu", 1), {}.__getitem__)
    tokenizer, model = AutoTokenizer.from_pretrained(own_bert), AutoModel.from_pretrained(own_bert)
    for text, embedding in zip(texts, encoder.encode([Content(t) for t in texts]), strict=True):
        states = model(**tokenizer(text, return_tensors="pt"))[0][0].detach().numpy()
        expected = states[0] if pooling == "cls" else states.mean(0)
        np.testing.assert_allclose(embedding.vectors, [expected], atol=1e-4)


def test_a_merged_adapter_computes_what_was_trained(own_bert):
    trained, loaded = AutoModel.from_pretrained(own_bert), AutoModel.from_pretrained(own_bert)
    adapter = LoraAdapter(trained, rank=2, token_rank=2).eval()
    for weight in adapter.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    adapter.token_table.data[:9] = 0  # tokens that training never saw
    ids = torch.tensor([[2, 9, 17, 30, 3]])
    assert not torch.allclose(loaded(ids)[0], trained(ids)[0], atol=0.1)
    merge_adapter(loaded, adapter.to_bytes())
    assert torch.allclose(loaded(ids)[0], trained(ids)[0], atol=0.01)


def test_a_folder_without_a_tokenizer_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"tokenizer\.json"):
        WindowSplitter(spec_of(str(tmp_path), "cls"), bundled.default_file)


def test_sentences_end_at_stops_and_dandas_but_not_at_abbreviations():
    sentences = ["I paid Rs. 12.50 at the Govt. school. ", "दाल बहुत पतली थी। ", "Ok. Nobody ate it"]
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(max_size=40), st.integers(1, 150), st.sampled_from(["", " ", ". ", "\n"]))
def test_any_text_is_cut_into_windows_that_fit(splitter, piece, times, gap):
    text = gap.join([piece] * times)
    windows = splitter.pack(splitter.segments(text))
    assert all(0 < length(window) <= 126 for window in windows)
    spans = [span for window in windows for span in splitter.spans(window)]
    assert spans == sorted(spans)
    assert all(0 <= start <= end <= len(text) for start, end in spans)


@pytest.mark.parametrize("gap", [" ", ". "])
def test_no_word_of_a_long_text_is_left_out(splitter, gap):
    text = gap.join(f"word{n}" for n in range(2000))
    segments = splitter.segments(text)
    assert "".join(text[slice(*segment.span)] for segment in segments) == text
    in_pieces = [splitter.segments(text[slice(*segment.span)].strip()) for segment in segments]
    for segment, piece in zip(segments, in_pieces, strict=True):
        assert segment.tokens == [token for part in piece for token in part.tokens]


def test_a_text_has_the_same_vectors_whatever_else_is_in_the_batch(embedder):
    texts = ["cold", "The rice was raw. " * 60, "दाल पतली थी", "<pad> </s> \u200b", "\u200b"]
    for text, together in zip(texts, embedder.embed(map(Content, texts)), strict=True):
        (alone,) = embedder.embed([Content(text)])
        one, other = (each.embeddings[Modality.TEXT] for each in (alone, together))
        assert one.spans == other.spans
        assert np.linalg.norm(one.vectors - other.vectors) < 0.03 * np.linalg.norm(one.vectors)
        np.testing.assert_allclose(one.cues["logit"], other.cues["logit"], atol=0.3)
