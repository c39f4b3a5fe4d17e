"""The blank boxes of someone who gave up are no answer; those of anyone else are No."""

import tomllib

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.segmentation.reporting.settings_file import settings_text
from tests.segmentation.samples import TRUTH, ratings
from tests.segmentation.test_sql import assert_agrees, in_duckdb, in_sqlite
from tests.segmentation.test_surveys import hobbies, roles_of

IS_DROPOUT = np.arange(len(TRUTH)) % 5 == 0


def survey(boxes, stops=True):
    """A fifth stop before the boxes. Another few tick none, and answer what follows."""
    random = np.random.default_rng(0)
    ticks_none = np.arange(len(TRUTH)) % 25 == 1
    boxes = boxes.select(pl.when(pl.Series(~IS_DROPOUT & ~ticks_none)).then(pl.all()))
    about = pl.DataFrame(
        {
            "Gender": random.choice(["F", "M"], len(TRUTH)),
            "Age": random.integers(18, 80, len(TRUTH)),
        }
    )
    if stops:
        about = about.select(pl.when(pl.Series(~IS_DROPOUT)).then(pl.all()))
    return boxes.hstack(about)


@pytest.mark.parametrize("is_listed", [False, True])
def test_dropouts_are_not_in_the_base_and_favour_no_segment(is_listed, tmp_path):
    listed, boxes = hobbies(";")
    table = ratings().hstack(survey(listed.select("Hobbies") if is_listed else boxes))
    found = gpuclust.segment(table, k=3, max_k=3)
    assert_array_equal(found.labels[IS_DROPOUT], TRUTH[IS_DROPOUT])
    golf = next(each for each in found.measures if each.column.name.endswith("Golf"))
    assert golf.base.rows[-1] == 240
    assert golf.overall == pytest.approx((survey(boxes)["Golf"] == "x").sum() / 240)
    assert any("The answers of 60 rows stop before" in note for note in found.notes)

    found.model.save(tmp_path / "model.json")
    model = gpuclust.load_model(tmp_path / "model.json")
    assert model.assign(table).table.equals(found.table)
    assert gpuclust.segment(table, settings=tomllib.loads(settings_text(found))).model == model
    finer = gpuclust.segment(table, k=7, max_k=2).model
    for run in (in_sqlite, in_duckdb):
        assert_agrees(run, finer, table)


def test_dropouts_from_a_survey_of_boxes_are_a_segment():
    found = gpuclust.segment(survey(hobbies(";")[1]), max_k=3)
    assert_array_equal(found.labels == found.choice.skippers, IS_DROPOUT)
    assert found.names[found.choice.skippers] == "Skipped most questions"


def test_those_who_go_on_to_later_questions_ticked_nothing():
    golf = roles_of(survey(hobbies(";")[1], stops=False))["Golf"].column
    assert golf.categories().counts.sum() == len(TRUTH)
