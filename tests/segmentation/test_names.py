"""Labels for columns, and names for segments."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuclust
from gpuclust.segmentation.profiling.measures import measure_columns
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.profiling.names import name_segments
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reporting.slide_style import fitted_apart
from gpuclust.segmentation.roles.labels import default_labels
from gpuclust.segmentation.roles.role import Role
from gpuclust.segmentation.shortening import shortened_apart
from tests.segmentation.samples import LOG_COLUMNS, purchases

AGREEMENT = ("Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree")
TIERS = ("Low", "Fairly low", "Fairly high", "High")


def labels_of(*names):
    return [label.text for label in default_labels(names).values()]


def names_of(columns, kind="number", answers=()):
    """The names of segments of 20 equal rows. Each column lists its value in each segment."""
    labels = default_labels(list(columns))
    roles = []
    for name, values in columns.items():
        cells = pl.Series(name, [value for value in values for _ in range(20)])
        text, unit = labels[name]
        roles.append(
            Role(Column(cells, kind, answers=answers, label=text, unit=unit), "feature", "")
        )
    k = len(values)
    measures = measure_columns(roles, Membership.of(np.repeat(np.arange(k), 20), k, seed=0))
    return name_segments(measures, k, value_names=())


@pytest.mark.parametrize(
    ("stem", "items"),
    [
        ("How satisfied are you with the {} of our shops?", ["Price", "Opening hours", "Layout"]),
        ("Please tell us how much you agree with this statement - {}", ["Cheap", "Fast service"]),
        ("請問您對本店最近一次購物的{}滿意程度如何", ["服務態度", "商品價格", "商品品質"]),
    ],
)
def test_a_battery_of_questions_goes_by_what_differs(stem, items):
    assert labels_of(*(stem.format(item) for item in items)) == items


def test_twin_questions_keep_their_subject_and_their_difference():
    stem = "Would you ask a stranger to swap seats with you so that you can sit beside your {}?"
    first, second = labels_of(stem.format("friends"), stem.format("family"))
    assert re.search("seats.*friends", first)
    assert re.search("seats.*family", second)
    assert max(len(first), len(second)) <= 40


def test_grids_with_the_same_items_get_a_word_of_their_question():
    questions = ("Which of these shops have you visited this year?", "Please rank these shops")
    names = [f"{question} - {shop}" for question in questions for shop in ("Ava", "Bay")]
    assert labels_of(*names) == ["Visited: Ava", "Visited: Bay", "Rank: Ava", "Rank: Bay"]


def test_a_shortened_statement_keeps_its_not():
    (label,) = labels_of("I would not buy groceries, toiletries or cleaning products online")
    assert label.startswith("Not buy groceries")


def test_units_are_set_apart_unless_only_they_differ():
    labels = default_labels(["Income (k$)", "mass_kg", "Price (USD)", "Price (EUR)", "Spend (old)"])
    assert list(labels.values()) == [
        *(("Income", "k$"), ("mass", "kg")),
        *(("Price (USD)", ""), ("Price (EUR)", ""), ("Spend (old)", "")),
    ]


WORDS = st.sampled_from(
    ["the", "of", "not", "price", "service", "delivery", "- ", "?", "價格", "1,"]
)
TEXTS = st.lists(
    st.lists(WORDS, min_size=1, max_size=16).map(" ".join), min_size=1, max_size=6, unique=True
)


@given(TEXTS)
@settings(derandomize=True, max_examples=150, deadline=None)
def test_different_texts_stay_different(texts):
    for shortened in (shortened_apart(texts, 20), labels_of(*texts), fitted_apart(texts, 20, 2)):
        assert len(set(shortened)) == len(texts)
        assert all(shortened)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"MntFishProducts": [1, 9], "MntMeatProducts": [1, 9]},
            ["Low fish and meat products", "High fish and meat products"],
        ),
        ({"NumVisits": [1, 9], "Age": [60, 20]}, ["Few visits, older", "Many visits, younger"]),
        ({"cost": [1, 2, 3, 4]}, [f"{tier} cost" for tier in TIERS]),
        ({"income": [1, 5, 9]}, ["Low income", "Mid income", "High income"]),
    ],
)
def test_numbers_in_names(columns, expected):
    assert names_of(columns) == expected


def test_answers_in_names():
    ticks = {"golf": ["x", None], "wine": ["x", None], "games": [None, "x"]}
    assert names_of(ticks, "tick") == ["Golf and wine", "No golf, games"]
    scales = {"Price": ["Strongly agree", "Disagree"], "Range": ["Agree", "Disagree"]}
    assert names_of(scales, "scale", AGREEMENT) == [
        *("Agree on price and range", "Disagree on price and range")
    ]
    rude = ("No, not rude", "Yes, somewhat rude", "Yes, very rude")
    assert names_of(
        {"Is it rude to recline your seat on a short flight?": rude[::2]}, "scale", rude
    ) == [
        *(
            "Recline your seat on a short flight: not rude",
            "Recline your seat on a short flight: very rude",
        )
    ]
    assert names_of({"Region": ["North", "South"]}, "category") == ["North region", "South region"]
    assert names_of({"spicy": ["Yes", "No"]}, "category") == ["Spicy", "Not spicy"]


def test_a_ranking_is_named_by_its_places():
    ranks = {"Rank these - Tea": ["1", "3"], "Rank these - Milk": ["2", "2"]}
    assert names_of(ranks, "scale", ("1", "2", "3")) == [
        "Tea ranked about 1st",
        "Tea ranked about 3rd",
    ]


def test_those_who_skipped_are_named_for_the_answer_that_they_gave():
    columns = {
        "flies": ["Often", "Often", "Never"],
        "seat": ["Aisle", "Window", None],
        "drink": ["Tea", "Beer", None],
    }
    assert names_of(columns, "category") == [
        *("Aisle seat, Tea drink", "Window seat, Beer drink", "Never flies, skipped most questions")
    ]


def test_tiers_that_differ_only_in_degree_state_their_figures():
    names = names_of({"spend": range(10, 90, 10)})
    assert len(set(names)) == 8
    assert names[3:5] == ["Mid spend (about 40)", "Mid spend (about 50)"]


def test_lapsed_and_recent_state_their_days():
    found = gpuclust.segment(purchases(), k=2, **LOG_COLUMNS)
    days = [round(median) for median in found.profiles["median recency_days"]]
    assert f"lapsed (typically {days[0]} days)" in found.names[0].lower()
    assert f"recent (typically {days[1]} days)" in found.names[1].lower()


def test_half_a_year_is_not_recent_beside_a_week():
    names = names_of({"recency_days": [7, 180, 400, 500, 600]})
    assert names[:2] == ["Recent (typically 7 days)", "Last seen about 180 days ago"]
