from collections import Counter
from functools import partial

import pytest
from click.testing import CliRunner

from tests.support import behaviour
from tests.support.commands import ROOT
from thali.domain.evidence import Content
from thali.encoders.runtime.devices import Device
from thali.fusion.loading import load_scorer
from thali.registry import bundled
from thali.training.data.embedding import Embedder
from thali.training.default_model import rebuild
from thali.training.default_model.augment import romanised
from thali.training.default_model.corpus import read_corpus
from thali.training.default_model.word_network import WordConfig
from thali_schema.words import Modality

pytestmark = pytest.mark.model

CORPUS = ROOT / "workers" / "corpus"


def test_no_language_in_the_corpus_predicts_the_level_and_no_text_repeats():
    samples = read_corpus(CORPUS)
    assert len({sample.text for sample in samples}) == len(samples) > 30_000
    graded = [sample for sample in samples if sample.about_meals]
    counts = Counter((sample.language, sample.rank) for sample in graded)
    totals = Counter(sample.language for sample in graded)
    assert len({language.partition("-")[0] for language in totals}) == 13
    assert all(0.1 < n / totals[language] < 0.4 for (language, _), n in counts.items())


def test_the_corpus_holds_none_of_the_behavioural_texts():
    train = {sample.text.casefold() for sample in read_corpus(CORPUS)}
    assert not [each for each in read_corpus(behaviour.FOLDER) if each.text.casefold() in train]


def test_the_corpus_holds_none_of_the_evaluation_texts(meal_texts):
    train = {sample.text.casefold() for sample in read_corpus(CORPUS)}
    assert not sum(row["text"].casefold() in train for row in meal_texts)


@pytest.mark.parametrize(
    ("text", "typed"),
    [("दाल पतली थी।", "dal patli thi."), ("ఊట లేదు", "uta ledu"), ("20 बीमार", "20 bimar")],
)
def test_indian_scripts_are_romanised_as_people_type_them(text, typed):
    assert romanised(text) == typed


def test_the_command_rebuilds_a_model_that_loads_and_scores(own_bert, tmp_path, monkeypatch):
    small = rebuild.TEXT_CHECKPOINT.model_copy(update={"source": own_bert, "revision": None})
    monkeypatch.setattr(rebuild, "TEXT_CHECKPOINT", small)
    monkeypatch.setattr(rebuild, "WordConfig", partial(WordConfig, 8, 16, buckets=2**13))
    monkeypatch.setenv("THALI_PRECISION", "float32")
    header, *rows = (CORPUS / "en.tsv").read_text("utf-8").splitlines()
    short = [row for row in rows if len(row) < 60]
    (tmp_path / "en.tsv").write_text("\n".join([header, *short[::6]]), "utf-8")
    options = ["--corpus", tmp_path, "--out", tmp_path / "out", "--epochs", 1, "--device", "cpu"]

    outcome = CliRunner().invoke(
        rebuild.main, [*map(str, options), "--keep-concepts"], catch_exceptions=False
    )

    assert "macro-F1" in outcome.stdout
    monkeypatch.setattr(bundled, "FOLDER", tmp_path / "out")
    spec, files = bundled.default_spec(), bundled.default_files().__getitem__
    assert spec.encoders[Modality.TEXT].source == own_bert
    texts = ["the children vomited and are in hospital", "tasty food and good service"]
    evidence = Embedder(spec.encoders, files, Device("cpu", 1)).embed(map(Content, texts))
    ill, praise = load_scorer(spec, files).score(list(evidence))
    assert (ill.severity, praise.severity) == ("critical", "low")
    assert ill.violations[0].category == "illness"
