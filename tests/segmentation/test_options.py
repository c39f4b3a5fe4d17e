import inspect
from typing import get_type_hints

import pytest
from numpydoc.docscrape import NumpyDocString

import gpuclust
from gpuclust.segmentation.assignment import AssignKeywords
from gpuclust.segmentation.model import SegmentModel
from gpuclust.segmentation.options import Options, ReadKeywords, ReadOptions, SegmentKeywords
from tests.cli.conftest import run  # noqa: F401
from tests.segmentation.samples import customers


def test_the_typed_keywords_are_the_fields_of_the_options():
    assert get_type_hints(ReadKeywords) == get_type_hints(ReadOptions)
    assert get_type_hints(SegmentKeywords) == get_type_hints(ReadOptions) | get_type_hints(Options)


def test_predict_is_typed_with_the_keywords_of_assign():
    parameters = inspect.signature(SegmentModel.assign).parameters.values()
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert AssignKeywords.__optional_keys__ == keywords | ReadKeywords.__optional_keys__


def test_every_keyword_is_documented():
    entries = NumpyDocString(inspect.getdoc(gpuclust.segment))["Other Parameters"]
    documented = {name for entry in entries for name in entry.name.split(", ")}
    assert documented == SegmentKeywords.__optional_keys__


def test_a_message_names_arguments_in_python_and_options_in_the_command(run, tmp_path):  # noqa: F811
    file = tmp_path / "in.csv"
    customers().write_csv(file)
    with pytest.raises(ValueError, match="`min_k=5` is above `max_k=3`"):
        gpuclust.segment(file, min_k=5, max_k=3)
    printed = run("segment", file, "--min-k", 5, "--max-k", 3, status=1).stderr
    assert "--min-k 5 is above --max-k 3" in printed
