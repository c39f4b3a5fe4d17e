"""The figures of the profiles, their bases and their marks, against independent code."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import gpuclust
from gpuclust.segmentation.profiling.answers import Answers
from gpuclust.segmentation.profiling.measures import measure_columns
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.profiling.significance import holds_by_holm
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.roles.role import Role
from gpuclust.segmentation.wording import percent
from tests.segmentation.samples import TRUTH, customers

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def measured(values, labels, kind="number", use="descriptive", weights=None):
    column = Column(pl.Series("x", values), kind, label="x")
    membership = Membership.of(np.asarray(labels), max(labels) + 1, 0, weights)
    return measure_columns([Role(column, use, "")], membership)


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1, max_size=12))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_weights_count_as_repeats(pairs):
    values, repeats = np.transpose(pairs)
    answers = Answers(values.astype(float), repeats / repeats.mean())
    assert answers.median() == np.median(np.repeat(values, repeats))
    assert_allclose(answers.mean(), np.repeat(values, repeats).mean(), atol=1e-12)


def test_every_figure_of_a_weighted_survey_is_weighted(rng):
    centres = np.array([[4, 4, 1], [1, 2, 4], [1, 4, 4]])[TRUTH]
    scores = np.clip(centres + rng.choice([-1, 0, 1], centres.shape, p=[0.1, 0.8, 0.1]), 0, 4)
    table = pd.DataFrame(np.array(AGREEMENT)[scores], columns=["Price", "Range", "Staff"])
    table.loc[::11, "Staff"] = None
    table["churn"] = customers()["churn"].to_numpy()
    table["revenue"] = customers()["spend"].to_numpy()
    table["weight"] = rng.integers(1, 5, len(table)) * np.where(TRUTH == 2, 0.9, 0.3)
    found = gpuclust.segment(table, features=["Price", "Range", "Staff"], describe="revenue", k=3)

    table["score"] = table.Staff.map({word: point + 1 for point, word in enumerate(AGREEMENT)})
    groups = [*(table[found.labels == segment] for segment in range(3)), table]
    for group, (_, row) in zip(groups, found.profiles.iterrows(), strict=True):
        answered = group.dropna(subset="Staff")
        expected = {
            "rows": len(group),
            "share": group.weight.sum() / table.weight.sum(),
            "value_share": group.weight @ group.revenue / (table.weight @ table.revenue),
            "mean Staff": np.average(answered.score, weights=answered.weight),
            "top two Staff": np.average(answered.score >= 4, weights=answered.weight),
            "share Staff: Agree": np.average(answered.score == 4, weights=answered.weight),
            "base Staff": len(answered),
            "share churn: Yes": np.average(group.churn == "Yes", weights=group.weight),
            "median revenue": np.median(np.repeat(group.revenue, (group.weight / 0.3).round())),
        }
        assert dict(row[list(expected)]) == pytest.approx(expected, abs=2e-4)
    assert "weighted by weight" in str(found)


def test_a_rule_is_scored_by_weight(rng):
    table = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    table["weight"] = rng.uniform(0.2, 1.8, 300)
    found = gpuclust.segment(table, k=3, weights="weight")
    for segment, profile in enumerate(found.segments):
        met = table.eval(profile.rule.text.replace("≤", "<=")).to_numpy()
        inside = found.labels == segment
        assert profile.rule.matches == met.sum()
        assert_allclose(profile.rule.precision, np.average(inside[met], weights=table.weight[met]))
        assert_allclose(profile.rule.recall, np.average(met[inside], weights=table.weight[inside]))


def test_means_stand_in_where_all_medians_are_equal():
    mean, median = measured([0, 0, 0, 4, 0, 0, 0, 8], [0, 0, 0, 0, 1, 1, 1, 1])
    assert (mean.statistic, mean.values.tolist(), mean.is_detail) == ("mean", [1, 2, 1.5], False)
    assert (median.values.tolist(), median.is_detail) == ([0, 0, 0], True)


def test_the_contrast_is_cliffs_delta(rng):
    values, labels = rng.integers(8, size=90), rng.integers(3, size=90)
    signs = np.sign(values[:, None] - values)
    expected = [signs[labels == segment].mean() for segment in range(3)]
    assert_allclose(measured(values, labels)[0].contrast, expected)


@pytest.mark.parametrize("size", [12, 40, 400])
def test_a_test_is_close_to_welchs_and_never_bolder(rng, size):
    labels = np.repeat([0, 1], [size, 500])
    values = rng.normal(np.where(labels == 0, 3 / size**0.5, 0), np.where(labels == 0, 1.5, 1))
    z = measured(values, labels, use="outcome")[0].z[0]
    welch = stats.ttest_ind(values[:size], values[size:], equal_var=False).pvalue
    assert 0.95 * stats.norm.isf(welch / 2) < abs(z) <= stats.norm.isf(welch / 2)


def test_a_rare_answer_that_a_small_segment_lacks_is_no_difference():
    labels = np.repeat([0, 1], [30, 3000])
    (share,) = measured(["no"] * 2940 + ["yes"] * 90, labels, "category")
    assert stats.fisher_exact([[0, 30], [90, 2910]]).pvalue > 0.5
    assert abs(share.z[0]) < 1


def test_holm_stops_at_the_first_test_that_fails():
    p_values = np.array([0.03, 0.001, np.nan, 0.016, 0.04])
    assert_array_equal(holds_by_holm(stats.norm.isf(p_values / 2)), [0, 1, 0, 1, 0])


def test_tables_of_noise_seldom_get_a_mark(rng):
    labels = np.repeat([0, 1, 2], [200, 80, 20])
    marked = 0
    for _ in range(40):
        weights = rng.lognormal(0, 0.5, 300)
        measures = [
            *measured(rng.lognormal(0, 2, 300), labels, use="outcome", weights=weights),
            *measured(rng.poisson(2, 300), labels, weights=weights),
            *measured(rng.geometric(0.4, 300).astype(str), labels, "category", weights=weights),
        ]
        marked += holds_by_holm(np.array([measure.z for measure in measures])).any()
    assert marked <= 4  # 5% of 40 is 2


def test_no_name_rule_or_finding_rests_on_a_few_answers():
    """In the smallest segment, only three have a seat, a churn and a discount, which is huge."""
    is_blank = (np.arange(300) < 297) & (TRUTH == 2)
    table = customers().select(
        "visits",
        "age",
        seat=pl.Series(np.where(TRUTH == 2, "Middle", "Aisle")).set(pl.Series(is_blank), None),
        discount=pl.Series(np.where(TRUTH == 2, 90.5, np.arange(300) / 100)).set(
            pl.Series(is_blank), None
        ),
        churn=pl.Series(np.where(TRUTH == 2, "Yes", customers()["churn"])).set(
            pl.Series(is_blank), None
        ),
    )
    found = gpuclust.segment(table, features=["visits", "age", "seat", "discount"], k=3)
    assert_array_equal(found.labels[:297], TRUTH[:297])
    said = f"{found.names[2]} {found.segments[2].rule.text}".lower()
    assert "middle" not in said
    assert "high discount" not in said
    assert "discount >" not in said
    assert f'highest in "{found.names[0]}"' in found.findings[0]
    assert found.findings[0].endswith(f'too few answers from "{found.names[2]}" (segment 2).')


def test_an_outcome_that_is_noise_is_not_a_finding(rng):
    table = customers().select("age", "visits", response=pl.Series(rng.lognormal(size=300)))
    assert "a gap that chance could explain" in gpuclust.segment(table, k=3).findings[0]


def test_shares_in_findings_have_their_bases(result):
    churned = (customers()["churn"].to_numpy() == "Yes")[TRUTH == 0].mean()
    assert "17% of the customers (50 of 300)" in result.findings[0]
    assert f"at {churned:.0%} of 150," in result.findings[1]


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0, "0%"),
        (1e-4, "<0.1%"),
        (0.004, "0.4%"),
        (0.996, "99.6%"),
        (0.9999, ">99.9%"),
        (1, "100%"),
    ],
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert percent(share) == text


def test_the_headline_does_not_call_those_who_skipped_a_slice(rng):
    scores = np.clip(rng.normal(3, 0.8, (400, 1)) + rng.normal(0, 0.7, (400, 6)), 1, 5).round()
    scores[:100, 1:] = np.nan
    table = pd.DataFrame(scores, columns=[f"Q{number}" for number in range(1, 7)])
    printed = " ".join(str(gpuclust.segment(table, k=3)).split())
    assert (
        "Of 400 customers, 100 skipped most questions, and the rest form no clear groups: here "
        "are 2 slices of a continuum"
    ) in printed
