import re
import tomllib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.segmentation.fitting import candidates, choose_segments
from gpuclust.segmentation.reporting.settings_file import settings_text
from tests.segmentation.samples import SIZES, TRUTH, customers


def test_known_groups_are_found_largest_first(engine, monkeypatch):
    monkeypatch.setattr(candidates, "RESAMPLES", 3)
    assert_array_equal(gpuclust.segment(customers(), max_k=4).labels, TRUTH)


@pytest.mark.parametrize("method", ["ward", "complete", "average"])
def test_a_linkage_cut_can_seed_them(method):
    assert_array_equal(gpuclust.segment(customers(), seed_from=method).labels, TRUTH)


def test_centres_are_fitted_to_every_row_when_k_is_chosen_on_a_sample(result, monkeypatch):
    monkeypatch.setattr(choose_segments, "SAMPLE_ROWS", 120)
    assert_array_equal(gpuclust.segment(customers()).model.centres, result.model.centres)


def test_units_and_row_order_do_not_decide(rng):
    table = pl.DataFrame({"a": rng.lognormal(size=300), "b": rng.normal(size=300)})
    labels = gpuclust.segment(table, k=4).labels
    other = table.with_columns(pl.col("a") * 1e200, pl.col("b") / 1000 + 50).reverse()
    assert_array_equal(gpuclust.segment(other, k=4).labels[::-1], labels)


def test_outliers_gaps_and_stray_text_do_not_make_segments():
    table = customers().cast({"visits": pl.String})
    table[0, "spend"], table[1, "age"], table[2, "visits"] = 1e9, None, "ask"
    table[3, "spend"], table[3, "age"], table[3, "visits"] = None, None, None
    found = gpuclust.segment(table)
    assert_array_equal(found.labels[4:], TRUTH[4:])
    assert found.table.row(3)[-3:] == (None, None, None)
    assert "'ask' in row 3" in found.notes[0]
    assert "No segment for 1 row" in found.notes[1]


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal", "categories"])
def test_noise_forms_no_clear_groups(rng, draw):
    size = (400, 3)
    cells = rng.choice(list("abc"), size) if draw == "categories" else getattr(rng, draw)(size=size)
    table = pl.DataFrame(cells, orient="row")
    found = gpuclust.segment(table)
    assert (found.choice.evidence.level, found.choice.reason) == ("none", "tiers")
    assert found.k > 1
    assert "form no clear groups" in str(gpuclust.segment(table, k=3))


def test_one_correlated_cloud_is_cut_into_tiers_and_said_to_be(rng):
    cloud = rng.normal(size=(1000, 1)) + 0.6 * rng.normal(size=(1000, 4))
    found = gpuclust.segment(pl.DataFrame(cloud, orient="row"), max_k=5)
    assert (found.choice.evidence.level, found.choice.reason) == ("none", "tiers")
    assert gpuclust.choose_k(cloud, random_state=0).evidence == "none"
    assert found.k >= 3
    tiers = np.argsort(np.argsort(found.model.centres.sum(axis=1)))[found.labels]
    assert np.corrcoef(tiers, cloud.sum(axis=1))[0, 1] > 0.85


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_cloud_on_both_sides_of_zero_forms_no_groups(sign):
    for seed in range(3):
        balance = sign * (np.random.default_rng(seed).gamma(2, size=1500) - 1.5)
        found = gpuclust.segment(pl.DataFrame({"balance": balance}), max_k=4)
        assert found.model.stored.features[0].log_unit is not None
        assert found.choice.evidence.level == "none"


def test_slices_of_clear_groups_are_not_called_clear(result):
    assert result.choice.evidence.level == "clear"
    assert gpuclust.segment(customers(), k=5, max_k=5).choice.evidence.level == "weak"


def cloud_and_far_handful(rng, offsets):
    rows = 50 + rng.normal(size=(1000, len(offsets)))
    rows[970:] = 50 + rng.normal(offsets, 0.3, (30, len(offsets)))
    return pl.DataFrame(rows, orient="row")


def test_a_far_handful_does_not_make_the_halves_of_a_cloud_clear(rng):
    halves = gpuclust.segment(cloud_and_far_handful(rng, [9, 0]), k=2, max_k=2)
    assert halves.segments[1].share > 0.3
    assert "islands, but the two nearest segments run into" in halves.choice.evidence.reason


def test_a_far_handful_that_takes_a_centre_does_not_prevent_tiers(rng):
    table = cloud_and_far_handful(rng, [9] * 10)
    tiers = gpuclust.segment(table, max_k=3)
    assert tiers.choice.evidence.level == "none"
    assert min(segment.share for segment in tiers.segments) > 0.05
    assert "A group of 30 rows" in tiers.notes[0]
    forced = gpuclust.segment(table, k=2, max_k=3)
    assert forced.segments[1].rows == 30
    for found in (tiers, forced):
        settings = tomllib.loads(settings_text(found))
        assert gpuclust.segment(table, settings=settings).model == found.model


def test_the_few_values_of_a_count_are_no_groups(rng):
    is_big = np.arange(60) % 2
    spend = 1000 + 8000 * is_big + rng.normal(0, 60, 60)
    visits = 1 + 9 * is_big + np.arange(60) // 2 % 3
    assert gpuclust.segment(pl.DataFrame({"spend": spend, "visits": visits})).k == 2


def test_groups_along_one_column_are_found(rng):
    table = pl.DataFrame({"x": 12.0 * rng.integers(8, size=400) + rng.normal(size=400)})
    assert gpuclust.segment(table).k == 8


def test_limits_on_count_and_size_hold():
    assert gpuclust.segment(customers(), max_k=2).k == 2
    assert gpuclust.segment(customers(), min_k=4).k >= 4
    assert min(s.share for s in gpuclust.segment(customers(), min_share=0.2).segments) >= 0.2


def test_a_forced_split_of_one_group_is_called_unsteady():
    stability = [segment.stability for segment in gpuclust.segment(customers(), k=8).segments]
    assert min(stability) < candidates.STABLE


def test_profiles_agree_with_pandas(result):
    table = pd.DataFrame(customers().to_dict(as_series=False))
    groups, profiles = table.groupby(TRUTH), result.profiles
    assert profiles["rows"].to_list() == [*SIZES, 300]
    for name in ("age", "spend", "visits"):
        assert_allclose(profiles[f"median {name}"], [*groups[name].median(), table[name].median()])
    assert_allclose(profiles["value_share"][:3], groups.spend.sum() / table.spend.sum(), atol=1e-4)
    for column, level in (("churn", "Yes"), ("region", "NA"), ("region", "None")):
        shares = (table[column] == level).groupby(TRUTH).mean()
        assert_allclose(profiles[f"share {column}: {level}"][:3], shares, atol=1e-4)
    for j, segment in enumerate(result.segments):
        assert len(set(segment.typical) & set(table.id[j == TRUTH])) == 3


def test_names_and_findings_say_what_sets_segments_apart(result):
    assert "younger" in result.names[0].lower()
    assert "older" in result.names[1].lower()
    assert re.match("High (spend and visits|visits and spend)", result.names[2])
    assert "(segment 2) has 17% of the customers" in result.findings[0]
    assert re.search(r"churn = Yes is highest in .*\(segment 0\)", result.findings[1])


def test_a_segment_of_most_customers_is_named_against_the_rest(rng):
    spend = np.concatenate([np.zeros(270), rng.uniform(90, 110, 30)])
    assert gpuclust.segment(pl.DataFrame({"spend": spend}), k=2).names == ["No spend", "High spend"]


def test_a_rule_as_printed_has_the_accuracy_that_is_claimed():
    table = pd.DataFrame(customers().to_dict(as_series=False))
    found = gpuclust.segment(table, k=7)
    assert len(set(found.names)) == 7
    for j, segment in enumerate(found.segments):
        met = table.eval(segment.rule.text.replace("≤", "<=").replace(",", "")).to_numpy()
        inside = found.labels == j
        figures = inside[met].mean(), met[inside].mean(), (met == inside).mean()
        assert_allclose(
            (segment.rule.precision, segment.rule.recall, segment.rule.accuracy), figures
        )


def test_clarity_compares_the_two_nearest_centres(result):
    scores = []
    for feature in result.model.stored.features:
        x = customers()[feature.column].to_numpy()
        x = np.log1p(x / feature.log_unit) if feature.log_unit else x
        scores.append(np.clip((x - feature.mean) / feature.spread, -3, 3))
    far = np.sort(np.linalg.norm(np.transpose(scores)[:, None] - result.model.centres, axis=2))
    assert_allclose(result.table["segment_clarity"], 1 - far[:, 0] / far[:, 1], atol=6e-4)


def test_pandas_comes_back_as_pandas_with_its_index():
    table = pd.DataFrame(customers().to_dict(as_series=False)).set_index("id")
    table = table.astype({"age": "Int64", "region": "category", "joined": "datetime64[ns]"})
    table.loc["0001", "age"] = pd.NA
    before = table.copy()
    found = gpuclust.segment(table)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(found.table[table.columns], before)
    assert_array_equal(found.table["segment"], TRUTH)
    assert found.roles["id"][0] == "identifier"
    assert isinstance(found.profiles, pd.DataFrame)
