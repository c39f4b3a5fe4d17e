from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.formulas.words import cut_word, word_grid


@given(st.lists(st.floats(-1e130, 1e130), min_size=1, max_size=40))
def test_the_words_add_up_exactly(values):
    rest = np.array(values)[:, None]
    least = np.where(rest == 0, np.inf, abs(rest)).min(axis=0)
    total = Fraction(0)
    for rounder in word_grid(abs(rest).max(axis=0), least, 53, len(values)):
        word, rest = cut_word(rest, rounder)
        total += Fraction(word.sum())
    assert not rest.any()
    assert total == sum(map(Fraction, values))
