import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from gpuclust import linkage, to_newick
from tests.shapes import column

TOKEN = re.compile(r"'(?:[^']|'')*'|[(),;]|:[^(),;]+|\d+")


def parsed(text):
    """The names from left to right, and the lengths of the paths between them."""
    tokens = TOKEN.findall(text)
    assert "".join(tokens) == text
    assert tokens.pop() == ";"
    names, opened, branches = [], [], []
    for token in tokens:
        if token == "(":
            opened.append(len(names))
        elif token == ")":
            below = range(opened.pop(), len(names))
        elif token[0] == ":":
            branches.append((below, float(token[1:])))
        elif token != ",":
            below = range(len(names), len(names) + 1)
            names.append(token[1:-1].replace("''", "'") if token[0] == "'" else token)
    paths = np.zeros((len(names), len(names)))
    for below, length in branches:
        inside = np.isin(range(len(names)), below)
        paths += length * (inside[:, None] != inside)
    return names, paths


def test_worked_by_hand():
    assert to_newick(linkage(column([0, 1, 3, 7]))) == "(3:4.0,(2:2.0,(0:1.0,1:1.0):1.0):2.0);"


@given(
    names=st.lists(st.text("a_ '\"(),:;[]\n\\é"), min_size=2, max_size=12),
    method=st.sampled_from(["average", "centroid"]),
)
def test_names_and_heights_can_be_read_back(names, method):
    Z = hierarchy.linkage(np.random.default_rng(0).normal(size=(len(names), 20)), method)
    order = hierarchy.leaves_list(Z)
    found, paths = parsed(to_newick(Z, names))
    assert found == [names[row] for row in order]
    assert_allclose(paths / 2, squareform(hierarchy.cophenet(Z))[np.ix_(order, order)])


def test_names_go_by_position():
    names = pd.Series(["a", 2.5], index=[1, 0])
    assert to_newick([[0, 1, 1, 2]], names) == "('a':1.0,'2.5':1.0);"


def test_a_tree_as_deep_as_it_is_wide():
    assert to_newick(linkage(np.arange(50_000.0)[:, None] ** 2)).count("(") == 49_999


def test_bad_names_are_refused():
    with pytest.raises(ValueError, match="2 leaves, but 3 names"):
        to_newick([[0, 1, 1, 2]], ["a", "b", "c"])
    with pytest.raises(TypeError, match="not a single text"):
        to_newick([[0, 1, 1, 2]], "ab")
