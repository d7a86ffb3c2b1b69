"""A trained model has its own modalities, whatever `Modality` lists."""

import subprocess
import sys

import numpy as np
import pytest

from tests.support.commands import ROOT
from tests.support.synthetic import IMAGE, METADATA, TEXT, made_up, trained
from thali.fusion.loading import load_scorer

pytestmark = pytest.mark.model

# Runs in a process of its own, so that the enum is replaced before anything imports it.
SCORE_STORED_MODELS = """
import enum, sys
from pathlib import Path
from thali_schema import words

words.Modality = Modality = enum.StrEnum("Modality", sys.argv[1])

import numpy as np
from thali.domain.evidence import Content, Embedding, Evidence
from thali.fusion.loading import load_scorer
from thali.registry import bundled
from thali.registry.archive import read_archive
from thali.fusion.trained.fields import field_encoder

released, files = read_archive(Path("tests/released/0001/model.thali"))
content = Content(metadata={"fridge": "broken", "days_without_meal": 1})
[fields] = field_encoder(released.encoders["metadata"]).encode([content])
photo = Embedding(np.full((1, 768), 768**-0.5, np.float32))
batch = [Evidence({Modality.METADATA: fields, Modality.IMAGE: photo}, content)]
for model in (released, files.__getitem__), (bundled.default_spec(), bundled.default_file):
    print(load_scorer(*model).score(batch))
"""


@pytest.mark.parametrize("modalities", [(TEXT, IMAGE), (METADATA, TEXT, IMAGE)])
def test_a_model_with_another_set_or_order_of_modalities_trains_and_scores(modalities):
    model = trained(made_up(80), modalities=modalities, strategy="conditioned")
    assert model.spec.options["coverage"]["modalities"] == list(modalities)
    assert list(model.report.without) == [TEXT, IMAGE]
    unseen = made_up(100, seed=1)
    verdicts = load_scorer(model.spec, model.files).score([e.evidence for e in unseen])
    assert np.mean([v.severity is e.label for v, e in zip(verdicts, unseen, strict=True)]) > 0.9
    assert list(verdicts[0].influence) == [TEXT, IMAGE]


def test_a_new_modality_changes_neither_the_released_model_nor_the_default():
    def answers(members):
        command = [sys.executable, "-c", SCORE_STORED_MODELS, members]
        return subprocess.check_output(command, cwd=ROOT, text=True)

    today = answers("IMAGE TEXT METADATA")
    assert today.count("Verdict(severity=<Severity.") == 2
    assert answers("VOICE IMAGE TEXT METADATA") == today
