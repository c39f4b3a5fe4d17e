"""`report.xlsx`, and the comparison of solutions that it and the page show."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.segmentation.reporting.comparison import compare_solutions
from gpuclust.segmentation.reporting.crosstab import crosstab
from gpuclust.segmentation.reporting.workbook import write_workbook
from tests.segmentation.samples import SIZES, TRUTH, customers

FIGURES = slice(3, 9, 2)  # of three segments, among a line's cells
MARKS = slice(4, 9, 2)
INDICES = slice(9, 12)


def workbook_of(result, folder):
    write_workbook(folder / "report.xlsx", result, crosstab(result), compare_solutions(result))
    return openpyxl.load_workbook(folder / "report.xlsx")


@pytest.fixture(scope="module")
def lines(result, tmp_path_factory):
    sheet = workbook_of(result, tmp_path_factory.mktemp("book"))["Crosstab"]
    return {line[:2]: line for line in sheet.values}


def test_the_crosstab_agrees_with_pandas(lines):
    table = pd.DataFrame(customers().to_dict(as_series=False))
    assert lines["churn", "Base"][2] == 300
    assert lines["churn", "Base"][FIGURES] == SIZES
    for key, values, average in (
        (("spend", "Median"), table.spend, "median"),
        (("churn", "Yes"), table.churn == "Yes", "mean"),
    ):
        by_segment = values.groupby(TRUTH).agg(average)
        assert_allclose(lines[key][2], values.agg(average))
        assert_allclose(lines[key][FIGURES], by_segment)
        assert_allclose(lines[key][INDICES], 100 * by_segment / values.agg(average))
    assert lines["joined", "Median"][2].year == 2021
    assert lines["joined", "Median"][INDICES] == (None, None, None)


def test_planted_differences_are_marked_and_noise_is_not(lines):
    assert lines["churn", "Yes"][MARKS] == ("▲", "▼", "▼")
    assert lines["age", "Median"][MARKS][:2] == ("▼", "▲")
    for key in (("region", "EU"), ("region", "NA"), ("region", "None"), ("joined", "Median")):
        assert lines[key][MARKS] == (None, None, None)


def test_users_text_stays_text(tmp_path):
    texts = ["=1+1", "<r>&</r>", "https://example.com", "{=A1}"]
    table = customers().with_columns(pl.col("region").replace({"EU": texts[1], "NA": texts[2]}))
    found = gpuclust.segment(table.rename({"age": texts[0], "visits": texts[3]}), k=3)
    book = workbook_of(found.renamed({0: "=2+2"}), tmp_path)
    cells = [cell for sheet in book for line in sheet for cell in line]
    assert {*texts, "=2+2"} <= {cell.value for cell in cells}
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_the_comparison_says_which_segment_splits_and_by_what(rng):
    """The rich are far from the rest, among whom the young are less far from the old."""
    wealth = np.where(TRUTH == 2, 10, 0) + rng.normal(0, 0.3, (2, 300))
    age = np.array([25, 65, 45])[TRUTH] + rng.normal(0, 2, 300)
    table = pl.DataFrame({"income": wealth[0], "savings": wealth[1], "age": age})
    found = gpuclust.segment(table, k=3).renamed({0: "Young", 1: "Old", 2: "Rich"})
    comparison = compare_solutions(found)

    two, three, four = comparison.solutions
    assert (two.k, three.k, four.k) == (2, 3, 4)
    assert two.names[1] == "Rich"
    assert len(set(four.names)) == 4
    step = comparison.steps[0]
    assert_array_equal(step.rows, [[150, 100, 0], [0, 0, 50]])
    assert step.sentences == [
        f'"{two.names[0]}" splits into "Young" and "Old", which differ most in age.'
    ]

    squares = found.model.centres.astype(float) ** 2  # the prepared columns' means are near 0
    between = np.array(SIZES) @ squares
    assert_allclose(
        [three.drivers[name] for name in table.columns], between / between.sum(), atol=1e-3
    )
    assert two.drivers["age"] < 0.02
