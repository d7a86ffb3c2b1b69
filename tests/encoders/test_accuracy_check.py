import numpy as np

from thali.encoders.runtime.network import is_accurate

RANDOM = np.random.default_rng(0)
REFERENCE = RANDOM.normal(size=(4, 40, 64)).astype(np.float32)


def test_one_wrong_vector_fails_the_check_however_many_are_right():
    found = REFERENCE.copy()
    found[0, 0, :4] *= -1
    found[0, 0, 4:12] = 0
    assert not is_accurate(found, REFERENCE)
    assert not is_accurate(found, REFERENCE, logit_rows=3)


def test_an_inputs_logits_are_judged_together():
    reference = REFERENCE.copy()
    reference[:, -1] *= 1e-3
    found = reference.copy()
    found[:, -1] *= -1
    assert is_accurate(found, reference, logit_rows=3)
    found[0, -2] *= -1
    assert not is_accurate(found, reference, logit_rows=3)
