import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thali.encoders.metadata import METADATA_ENCODER, MetadataEncoder
from thali.encoders.runtime.devices import Device


def encoder(**options):
    spec = METADATA_ENCODER.model_copy(update={"options": options})
    return MetadataEncoder(spec, Device("cpu", 1), {}.__getitem__)


vector = encoder().vector
SCALARS = st.booleans() | st.integers(-(10**300), 10**300) | st.floats(-1e300, 1e300) | st.text()
NAMES = st.sampled_from(["children_ill", "latitude", "school_id"]) | st.text(min_size=1)


def distance(name, one, other):
    return np.linalg.norm(vector({name: one}) - vector({name: other}))


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.dictionaries(NAMES, SCALARS, max_size=6))
def test_any_fields_give_a_storable_vector_that_is_the_sum_of_their_own(fields):
    whole = vector(fields)
    assert np.isfinite(whole.astype(np.float16)).all()
    parts = sum((vector({name: value}) for name, value in fields.items()), np.zeros_like(whole))
    np.testing.assert_allclose(whole, parts, atol=1e-4)


def test_the_label_and_ignored_fields_are_no_input():
    fields = {"Severity": "critical", "Resolved by": "block office", "state": "Bihar"}
    kept = encoder(ignore=["resolved by"]).vector(fields)
    assert kept.any()
    assert (kept == vector({"state": "Bihar"})).all()


@pytest.mark.parametrize(("one", "other"), [("Tamil Nadu", "tamil  nadu"), (12.5, "12.5")])
def test_a_value_reads_the_same_however_it_was_typed(one, other):
    assert distance("field", one, other) == 0


def test_near_numbers_are_near_but_near_codes_are_not():
    assert distance("pupils", 100, 103) < 0.4 < 1 < distance("pupils", 100, 1000)
    assert distance("school_id", "10010100101", "10010100102") > 1


def test_a_date_is_its_season_and_weekday():
    assert distance("day", "2026-07-06", "2027-07-05") < 0.1  # two Mondays in the monsoon
    assert distance("day", "2026-07-06", "2026-07-07") > 1
    assert distance("day", "2026-07-06", "2026-01-05") > 1


def test_the_same_value_differs_between_fields():
    assert abs(vector({"state": "Goa"}) @ vector({"district": "Goa"})) < 0.6
