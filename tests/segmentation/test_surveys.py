import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.segmentation.options import Options, ReadOptions
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.tick_lists import with_listed_boxes
from gpuclust.segmentation.roles.assign_roles import assign_roles
from gpuclust.tables.frames import table_of_frame
from tests.segmentation.samples import TRUTH, customers, ratings

N = len(TRUTH)
RANDOM = np.random.default_rng(1)
QUICK = {"max_k": 4}
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
LABELLED_ENDS = ["1 - Poor", "2", "3", "4", "5 - Superb"]
CHINESE = ["非常不滿意", "不滿意", "普通", "滿意", "非常滿意"]


def spelled(answers):
    return ratings().select(pl.all().replace_strict(dict(enumerate(answers, start=1))))


def roles_of(table, **options):
    reader = with_listed_boxes(ColumnReader(table_of_frame(table), ReadOptions()))
    return {role.name: role for role in assign_roles(reader, Options(**options)).all}


def reloaded(result, tmp_path):
    result.model.save(tmp_path / "model.json")
    return gpuclust.load_model(tmp_path / "model.json")


@pytest.fixture(scope="module")
def in_numbers():
    return gpuclust.segment(ratings(), **QUICK)


def test_scales_with_the_same_points_share_one_spread(in_numbers):
    points = ratings().to_numpy()
    scores = (points - points.mean(axis=0)) / points.var(axis=0).mean() ** 0.5
    assert_array_equal(in_numbers.labels, TRUTH)
    means = [scores[group == TRUTH].mean(axis=0) for group in range(3)]
    assert_allclose(in_numbers.model.centres, means, atol=1e-6)


@pytest.mark.parametrize("answers", [AGREEMENT, LABELLED_ENDS, CHINESE])
def test_words_give_the_segments_that_numbers_give(in_numbers, answers, tmp_path):
    age = pl.Series("Age", RANDOM.integers(18, 80, N))
    table = spelled(answers).with_columns(age)
    found = gpuclust.segment(table, **QUICK)
    assert found.roles["Age"][0] == "descriptive"
    assert_array_equal(found.model.centres, in_numbers.model.centres)
    assert_array_equal(reloaded(found, tmp_path).assign(table).labels, TRUTH)


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        (range(1, 6), 9),
        (range(1, 6), 99),
        (range(1, 6), -1),
        (list("12345"), "Don't know"),
        (AGREEMENT, "Not applicable"),
        (LABELLED_ENDS, "9"),
        (LABELLED_ENDS, "98 - Prefer not to say"),
        (CHINESE, "不知道"),
        (CHINESE, "(跳过)"),
        (CHINESE, "沒有使用過"),
        (list("12345"), "Pass"),
        (AGREEMENT, "Pass"),
        (["Very poor", "Poor", "Fair", "Good", "Very good"], "Did not experience"),
        (LABELLED_ENDS, "6"),
        (LABELLED_ENDS, "0"),
    ],
)
def test_dont_know_is_no_answer(answers, code):
    table = spelled(answers)
    table[np.arange(0, 30, 3), "Price"] = code
    column = roles_of(table)["Price"].column
    expected = ratings()["Price"].to_numpy().astype(float)
    expected[0:30:3] = np.nan
    assert_array_equal(column.numbers(), expected)


def test_dont_know_is_noted_and_assigned_as_a_blank_is():
    table = ratings()
    table[np.arange(0, 300, 7), "Price"] = 9
    found = gpuclust.segment(table, **QUICK)
    assert "'9' is taken as no answer in Price." in found.notes
    blank = found.model.assign(table.with_columns(pl.col("Price").replace(9, None)))
    assert blank.table["segment_clarity"].equals(found.table["segment_clarity"])
    assert found.model.assign(table).warnings == []
    off_the_scale = found.model.assign(table.with_columns(pl.col("Price").replace(9, 6)))
    assert "unseen categories in 43 rows" in off_the_scale.warnings[0]


def test_na_on_a_scale_is_no_unseen_answer():
    table = spelled(AGREEMENT)
    table[np.arange(0, 300, 30), "Price"] = "NA"
    assert gpuclust.segment(table, **QUICK).model.assign(table).warnings == []


def test_a_scale_whose_first_point_is_agreement_has_that_at_its_top(in_numbers):
    answers = [f"{5 - place} - {words}" for place, words in enumerate(AGREEMENT)]
    found = gpuclust.segment(spelled(answers), **QUICK)
    assert_array_equal(found.model.centres, in_numbers.model.centres)
    assert found.names == gpuclust.segment(spelled(AGREEMENT), **QUICK).names


def test_someone_who_ticks_every_box_is_no_repeated_header(tmp_path):
    rows = ["Golf,Wine,Games", *["Golf,Wine,", ",,Games"] * 10, "Golf,Wine,Games"]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    assert len(gpuclust.segment(tmp_path / "boxes.csv", k=2).labels) == 21


def test_a_question_keeps_the_scores_of_its_battery_though_an_answer_is_never_chosen():
    for table, unchosen in ((ratings(), {5: 4}), (spelled(AGREEMENT), {"Neutral": "Agree"})):
        roles = roles_of(table.with_columns(pl.col("Deals").replace(unchosen)))
        assert roles["Deals"].column.answers == roles["Price"].column.answers


def test_denmark_is_a_country():
    column = roles_of(customers().with_columns(country=np.resize(["DK", "SE", "NO"], N)))[
        "country"
    ].column
    assert len(column.categories().names) == 3


def test_a_slip_does_not_undo_a_scale():
    for table, slip in ((ratings(), 55), (spelled(AGREEMENT), "Agre")):
        table[0, "Deals"] = slip
        column = roles_of(table)["Deals"].column
        assert (column.kind, column.missing_codes) == ("scale", (str(slip),))


@pytest.mark.parametrize(
    ("name", "cells", "kind", "use"),
    [
        ("Location", RANDOM.integers(1, 6, N), "scale", "feature"),
        ("I buy products on sale", RANDOM.integers(1, 6, N), "scale", "feature"),
        ("How many cars do you own?", RANDOM.integers(1, 6, N), "number", "feature"),
        ("Region", RANDOM.integers(1, 6, N), "category", "descriptive"),
        ("Household", RANDOM.integers(1, 6, N), "number", "descriptive"),
        ("What is your age?", RANDOM.choice(["18-29", "30-44", "45+"], N), "scale", "descriptive"),
        ("Duration (in seconds)", RANDOM.integers(100, 900, N), "number", "descriptive"),
        ("weight", RANDOM.uniform(0.3, 3, N), "number", "weight"),
        ("weight", RANDOM.uniform(900, 4000, N), "number", "weight"),
        ("weight", np.resize([1, 2, 3], N), "number", "weight"),
        ("權重", np.resize([1, 2, 3, 4, 5], N), "number", "weight"),
        ("Weight", np.resize([1, 2, 3, 4, 5], N), "scale", "feature"),
        ("Weighting", np.linspace(0.3, 3, N), "number", "weight"),
        ("加权系数", np.linspace(0.3, 3, N), "number", "weight"),
        ("Golf", np.resize(["x", "", "X", "1", ""], N), "tick", "feature"),
        ("Golf", np.resize(["Golf", "0"], N), "tick", "feature"),
        ("Golf", np.resize(["1", "-99"], N), "tick", "feature"),
        ("高尔夫", np.resize(["高尔夫", "(空)", "(跳过)"], N), "tick", "feature"),
        ("高尔夫", np.resize(["选中", "未选中"], N), "tick", "feature"),
        ("Member", np.resize(["Yes", "No", ""], N), "category", "descriptive"),
        ("Stays", np.resize(["1", "2", "3", "4", "5", "More"], N), "category", "descriptive"),
        ("Weight", RANDOM.uniform(50, 110, N), "number", "feature"),
        ("Golf", RANDOM.choice(["x", ""], N), "tick", "feature"),
        ("Hobbies - Golf", RANDOM.choice(["Golf", ""], N), "tick", "feature"),
        ("Panel", RANDOM.choice(["Main", ""], N), "category", "descriptive"),
    ],
)
def test_a_column_beside_a_battery(name, cells, kind, use):
    role = roles_of(ratings().with_columns(pl.Series(name, cells)))[name]
    assert (role.column.kind, role.use) == (kind, use)


@pytest.mark.parametrize(
    ("name", "cells", "kind", "use"),
    [
        ("SEC", RANDOM.integers(1, 6, N), "category", "descriptive"),
        ("MT", RANDOM.choice([*range(1, 16), *[10] * 40], N), "category", "descriptive"),
        ("AGE", RANDOM.integers(1, 5, N), "category", "descriptive"),
        ("HS", RANDOM.poisson(2, N), "number", "feature"),
        ("No. of brands", RANDOM.integers(1, 6, N), "number", "feature"),
        ("Satisfaction", RANDOM.integers(1, 6, N), "scale", "feature"),
        ("Risk", RANDOM.choice(["Low", "Medium", "High"], N), "scale", "descriptive"),
        ("weight", RANDOM.uniform(0.5, 9, N), "number", "feature"),
        ("survey_weight", RANDOM.uniform(20, 90, N), "number", "weight"),
    ],
)
def test_a_column_in_a_table_of_customers(name, cells, kind, use):
    roles = roles_of(customers().drop("age").with_columns(pl.Series(name, cells)))
    assert (roles[name].column.kind, roles[name].use) == (kind, use)
    assert roles["spend"].use == "feature"


@pytest.mark.parametrize("marks", [[1] * 4, [1, 2, 3, 4], ["golf", "wine", "games", "None"]])
def test_a_blank_box_is_no_tick(marks, tmp_path):
    is_first_kind = np.arange(50) < 30
    boxes = {
        name: [mark if first == (place < 2) else None for first in is_first_kind]
        for place, (name, mark) in enumerate(zip("abcd", marks, strict=True))
    }
    found = gpuclust.segment(pl.DataFrame(boxes))
    assert_array_equal(found.labels, ~is_first_kind)
    assert found.choice.evidence.level == "clear"
    new = pl.DataFrame({"a": ["x", "0", None], "b": ["1", "no", None], "c": [None, "y", None]})
    assigned = reloaded(found, tmp_path).assign(new, allow_missing=True)
    assert assigned.labels[:2].tolist() == [0, 1]
    assert assigned.labels[2] != -1


def hobbies(separator):
    """Lists of ticked boxes, and the same with a column for each box."""
    names = ["Games", "Golf", "Music", "Wine", "Wine tours"]
    likes = np.array([[0.9, 0.1, 0.9, 0.1, 0.1], [0.1, 0.9, 0.1, 0.9, 0.5]])[TRUTH % 2]
    is_ticked = np.random.default_rng(0).random(likes.shape) < likes
    lists = [separator.join(np.compress(row, names)) for row in is_ticked]
    boxes = pl.DataFrame(np.where(is_ticked, "x", ""), schema=names, orient="row")
    return pl.DataFrame({"Hobbies": lists, "id": np.arange(N)}), boxes


@pytest.mark.parametrize("separator", [";", ", ", "、"])
def test_boxes_that_are_listed_in_one_cell_count_as_if_each_had_a_column(separator, tmp_path):
    table, boxes = hobbies(separator)
    found = gpuclust.segment(table, features="Hobbies", **QUICK)
    assert_array_equal(found.model.centres, gpuclust.segment(boxes, **QUICK).model.centres)
    assert found.table.columns[:3] == ["Hobbies", "id", "segment"]
    assert (
        reloaded(found, tmp_path)
        .assign(table, previous=found.table)
        .table[:, :5]
        .equals(found.table)
    )
    assert roles_of(table)["Hobbies"].use == "unusable"


@pytest.mark.parametrize(
    "cells",
    [
        [
            f"{town}, {state}"
            for town in ("Aurora", "Salem", "Troy")
            for state in ("IL", "NY", "OH")
        ],
        [f"{whole},{part}" for whole in "1234" for part in "1234"],
        ["No, never", "Yes, sometimes", "Yes, often", "No", "Yes"],
    ],
)
def test_other_cells_with_commas_stay_whole(cells):
    assert len(roles_of(ratings().with_columns(said=np.resize(cells, N)))) == 7


@pytest.mark.parametrize("blank", [None, "NA", "Not applicable"])
@pytest.mark.parametrize("k", [None, 4])
def test_those_who_skip_most_questions_get_their_own_segment(k, blank, tmp_path):
    answered = spelled(AGREEMENT)
    skipped = pl.DataFrame({name: [blank] * 70 for name in answered.columns}, answered.schema)
    skipped[0, "Price"] = "Agree"
    table = pl.concat([answered, skipped])
    found = gpuclust.segment(table, k=k, max_k=5)
    assert found.choice.skippers == 2
    assert_array_equal(found.labels, [*np.array([0, 1, 3])[TRUTH], *[2] * 70])
    assert_array_equal(reloaded(found, tmp_path).assign(table.reverse()).labels, found.labels[::-1])


def test_skips_do_not_make_groups_of_one_cloud_of_answers(rng):
    points = (3 + rng.normal(0, 0.8, (500, 1)) + rng.normal(0, 0.8, (500, 6))).round().clip(1, 5)
    answered = pl.DataFrame(points.astype(int), schema=ratings().columns, orient="row")
    found = gpuclust.segment(pl.concat([answered, answered.clear(80)]), **QUICK)
    assert found.segments[found.choice.skippers].rows == 80
    assert found.choice.evidence.level == "none"


def test_those_who_never_fly_are_a_segment_whatever_one_of_them_answers(tmp_path):
    flyers = [("Often", "Yes", "Aisle", "Tea"), ("Often", "No", "Window", "Coffee")] * 40
    others = [("Never", None, "Middle", "Whisky"), *[("Never", None, None, None)] * 38]
    table = pl.DataFrame(flyers + others, ["flies", "recline", "seat", "drink"], orient="row")
    found = gpuclust.segment(table, k=3).save(tmp_path)
    assert found.choice.skippers == 2
    assert_array_equal(found.labels == 2, table["flies"] == "Never")


def test_a_few_who_skip_everything_get_no_segment():
    table = pl.concat([ratings(), ratings().clear(5)])
    assert_array_equal(gpuclust.segment(table, **QUICK).labels, [*TRUTH, *[-1] * 5])


@pytest.fixture(scope="module")
def weighted():
    """The smallest group weighs most. Beside the scales are a number and a category."""
    weights = np.where(TRUTH == 2, 8, 1) * RANDOM.integers(1, 4, N)
    spend = pl.Series("spend", RANDOM.integers(20, 60, N) + 30 * TRUTH)
    plan = pl.Series("plan", RANDOM.choice(["a", "b"], N))
    table = ratings().with_columns(spend, plan)
    options = {"features": table.columns, **QUICK}
    table = table.with_columns(survey_weight=weights)
    return table, options, gpuclust.segment(table, **options)


def test_a_weight_counts_as_that_many_rows(weighted):
    table, options, found = weighted
    repeats = np.repeat(np.arange(N), table["survey_weight"])
    repeated = gpuclust.segment(table[repeats].drop("survey_weight"), **options)
    assert_array_equal(found.labels, (TRUTH + 1) % 3)
    assert_array_equal(found.labels[repeats], repeated.labels)
    assert_allclose(found.model.centres, repeated.model.centres, atol=1e-3)


def test_new_rows_are_weighed_as_the_first_were(weighted, tmp_path):
    table, _, found = weighted
    model = reloaded(found, tmp_path)
    weights = table["survey_weight"].to_numpy()
    again = model.assign(table)
    assert_allclose(again.shares, np.bincount(found.labels, weights) / weights.sum())
    assert again.warnings == []
    unweighted = model.assign(table.drop("survey_weight"))
    assert_array_equal(unweighted.labels, found.labels)
    assert_allclose(unweighted.shares, np.bincount(found.labels) / N)
    assert "no sampling weights" in unweighted.notes[0]


def test_a_row_without_a_weight_gets_a_segment_but_moves_no_centre():
    weights = pl.Series("w8", [None, 0.0, *[2.0] * (N - 2)])
    found = gpuclust.segment(ratings().with_columns(weights), weights="w8", **QUICK)
    assert_array_equal(found.labels, TRUTH)
    assert_allclose(found.model.centres, gpuclust.segment(ratings()[2:]).model.centres, atol=1e-6)
    assert "no weight in 2 rows" in found.notes[0]


@pytest.mark.parametrize(
    ("weight", "cause"), [(-1, "cannot be negative"), (0, "not above zero"), ("x", "hold numbers")]
)
def test_unusable_weights_are_refused(weight, cause):
    with pytest.raises(ValueError, match=cause):
        roles_of(ratings().with_columns(w8=pl.lit(weight)), weights="w8")


def test_only_a_model_that_needs_it_is_of_version_2(result, in_numbers, tmp_path):
    for found, version in ((result, 1), (in_numbers, 2)):
        assert reloaded(found, tmp_path) == found.model
        assert json.loads((tmp_path / "model.json").read_text())["version"] == version


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "scales", "ticks", "skippers"),
    [
        ("flying.csv.gz", {}, 11, 0, range(180, 195)),
        ("starwars.csv.gz", {"encoding": "latin-1"}, 20, 6, range(350, 365)),
        ("bfi.csv.gz", {}, 25, 0, None),
        ("mcdonalds.csv.gz", {}, 2, 0, None),
    ],
)
def test_a_public_survey(shared_data, tmp_path, name, options, scales, ticks, skippers):
    path = shared_data / "tables" / name
    found = gpuclust.segment(path, **options)
    types = [feature.type for feature in found.model.stored.features]
    assert (types.count("scale"), types.count("tick"), types.count("number")) == (scales, ticks, 0)
    assert found.k >= 3
    if skippers:
        assert found.segments[found.choice.skippers].rows in skippers
    again = reloaded(found, tmp_path).assign(path, **options)
    assert again.table.equals(found.table)
    assert again.warnings == []
