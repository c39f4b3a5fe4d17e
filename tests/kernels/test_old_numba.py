"""What Numba 0.60 gets wrong by itself. tests/floors.sh runs these on it."""

from typing import NamedTuple

import numpy as np

from gpuclust.kernels.cpu.jit import loop


class Record(NamedTuple):
    first: np.ndarray
    a_name_that_takes_the_record_well_past_forty_bytes: int


@loop
def first_plus(record, extra=1):
    return record.first[0] + extra


@loop
def first_plus_ten(record):
    return first_plus(record, 10)


def test_records_that_differ_only_in_their_first_field_get_their_own_code():
    records = [Record(np.array([3], dtype), 0) for dtype in ("float32", "int32", "float64")]
    # The lost bytes are whatever the heap held, so it takes many calls for two to be confused.
    assert {first_plus(record, 2) for record in records * 1000} == {5}


def test_a_loop_takes_defaults_and_names_and_calls_another():
    record = Record(np.array([3.0]), 0)
    assert first_plus(record) == 4
    assert first_plus(record, extra=2) == 5
    assert first_plus_ten(record) == 13
