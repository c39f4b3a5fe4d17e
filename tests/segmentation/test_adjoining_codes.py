"""A code next to its scale is found where the file shows it, and a true point is never lost."""

import numpy as np
import polars as pl
import pytest

from tests.segmentation.test_surveys import roles_of


def answers(seed, low, top, loading=0.7, rows=400, questions=6):
    """Questions about one attitude, half of them put the other way round."""
    random = np.random.default_rng(seed)
    attitude = loading * random.normal(size=(rows, 1)) * np.resize([1, -1], questions)
    scores = attitude + (1 - loading**2) ** 0.5 * random.normal(size=(rows, questions))
    return ((low + top) / 2 + scores * (top - low) / 3).round().clip(low, top).astype(int)


def with_codes(points, codes):
    random = np.random.default_rng(9)
    return np.where(random.random(points.shape) < 0.08, random.choice(codes, points.shape), points)


def scales_of(points, heading="Q{}"):
    names = [heading.format(number) for number in range(points.shape[1])]
    roles = roles_of(pl.DataFrame(points, schema=names, orient="row")).values()
    return {(role.column.answers[0], role.column.answers[-1]) for role in roles}


@pytest.mark.parametrize(
    ("low", "top", "codes"),
    [(1, 5, [6]), (1, 5, [0]), (1, 5, [6, 7]), (1, 7, [8, 9]), (0, 10, [11])],
)
def test_those_who_give_a_code_are_average_in_the_other_questions(low, top, codes):
    assert scales_of(with_codes(answers(0, low, top), codes)) == {(str(low), str(top))}


def test_one_question_of_a_battery_has_the_code():
    points = answers(0, 1, 5)
    points[:, 2] = with_codes(points[:, 2], [6])
    assert scales_of(points) == {("1", "5")}


@pytest.mark.parametrize("heading", ["Q{} (1-5)", "Q{}: 6 = don't know", "第{}题 (1~5分)"])
def test_a_heading_shows_the_code(heading):
    unrelated = with_codes(answers(0, 1, 5, loading=0), [6])
    assert scales_of(unrelated, heading) == {("1", "5")}
    assert scales_of(unrelated) == {("1", "6")}


@pytest.mark.parametrize(("low", "top"), [(1, 6), (1, 7), (0, 5), (0, 10)])
@pytest.mark.parametrize("loading", [0, 0.4, 0.95])
def test_a_longer_scale_keeps_its_ends(low, top, loading):
    for seed, (rows, questions) in enumerate([(100, 30), (400, 6), (3000, 3)]):
        points = answers(seed, low, top, loading, rows, questions)
        assert scales_of(points) == {(str(low), str(top))}
