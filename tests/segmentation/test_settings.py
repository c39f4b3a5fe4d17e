import tomllib
from dataclasses import fields
from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust.segmentation.options import Options, ReadOptions
from gpuclust.segmentation.reporting.settings_file import settings_text
from gpuclust.segmentation.settings import FileSettings, LogSettings, Settings
from tests.cli.conftest import run  # noqa: F401
from tests.segmentation.samples import LOG_COLUMNS, TRUTH, customers, purchases, ratings

QUICK = {"max_k": 3}


def saved(result):
    return tomllib.loads(settings_text(result))


def of_column(name, **entry):
    return {"columns": {name: entry}, **QUICK}


def awkward_survey():
    """Every kind of column, under names that TOML must quote or escape."""
    names = {"Price": 'Is "price", or \\cost, key?', "Deals": "優惠.程度", "Brand": "[x] = 1 # 2"}
    table = ratings()
    table[np.arange(0, 300, 9), "Speed"] = 9
    return table.rename(names).with_columns(
        *customers().select("id", "joined", "churn", "region"),
        pl.Series("Spend, total", np.where(np.arange(300) % 7, np.arange(300) % 90, -99)),
        golf=pl.Series(["x", None, None] * 100),
        weight=1 + np.arange(300) % 3 / 2,
        constant=pl.lit(1),
    )


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (awkward_survey(), {}),
        (customers(), {"features": "spend,joined,region", "ignore": "age", "seed": 4, "k": 4}),
        (purchases(), {**LOG_COLUMNS, "window": 200, "as_of": "2023-12-01"}),
    ],
    ids=["survey", "options", "log"],
)
def test_the_same_file_gives_the_same_result(table, options):
    first = gpuclust.segment(table, **options, **QUICK)
    second = gpuclust.segment(table, settings=saved(first))
    assert second.model == first.model
    assert second.profiles.equals(first.profiles)
    assert settings_text(second) == settings_text(first)
    assert second.choice.reason == first.choice.reason


def test_every_option_has_its_place_in_the_file():
    by_role = {"features", "describe", "ignore", "categories", "outcome", "weights"}
    plain = Settings.model_fields.keys() - {"file", "log", "segments", "columns"}
    assert {*plain, *LogSettings.model_fields, *by_role} == {each.name for each in fields(Options)}
    assert FileSettings.model_fields.keys() == {each.name for each in fields(ReadOptions)}


def test_the_command_takes_an_edited_file(run, tmp_path):  # noqa: F811
    file, out = tmp_path / "in.csv", tmp_path / "out"
    file.write_bytes(customers().rename({"age": "âge"}).write_csv().encode("cp1252"))
    run("segment", file, "--encoding", "cp1252", "--max-k", 3, "-o", out)
    path = out / "settings.toml"
    text = path.read_text(encoding="utf-8")
    first_name = tomllib.loads(text)["segments"][0]["name"]
    edited = text.replace(f'name = "{first_name}"', 'name = "Students"', 1)
    path.write_text(edited.replace("\n", "\r\n"), encoding="utf-8-sig", newline="")

    assert "Segment 0: Students" in run("segment", file, "--settings", path, "-o", out).stdout
    assert gpuclust.load_model(out / "model.json").names[0] == "Students"
    assert not list(out.glob("settings-edited*"))

    path.write_text(edited := edited.replace("weight = 1.0", "weight = 3.0"), encoding="utf-8")
    printed = run("segment", file, "--encoding", "cp1252", "--max-k", 3, "-o", out).stderr
    assert "It is kept as settings-edited-1.toml" in " ".join(printed.split())
    assert (out / "settings-edited-1.toml").read_text(encoding="utf-8") == edited


def test_options_override_the_file(result):
    settings = saved(result)
    found = gpuclust.segment(
        customers(), settings=settings, features="age", max_k=2, outcome="visits"
    )
    uses = [found.roles[name][0] for name in ("age", "spend", "visits")]
    assert (found.k, uses) == (2, ["feature", "descriptive", "outcome"])
    assert gpuclust.segment(customers(), settings=settings, k=2).choice.reason == "given"
    assert gpuclust.segment(customers(), settings=settings | {"k": 2}).choice.reason == "given"


def test_a_weight_of_two_is_the_column_twice():
    table = customers().select("age", "visits", "region")
    columns = {"age": {"weight": 2}, "region": {"role": "feature", "weight": 2}}
    weighted = gpuclust.segment(table, settings={"columns": columns}, k=3, **QUICK)
    doubled = table.with_columns(age_again="age", region_again="region")
    twice = gpuclust.segment(doubled, features=doubled.columns, k=3, **QUICK)
    assert_array_equal(weighted.labels, twice.labels)
    assert_allclose(weighted.placement.distances, twice.placement.distances, rtol=1e-5)


def test_any_answers_can_be_put_in_order():
    tiers = np.array(["Bronze", "Silver", "Gold"])[TRUTH].tolist()
    table = pl.DataFrame({"tier": ["Lapsed", "Tin", *tiers[2:]]})
    entry = {"answers": ["bronze", "Silver", "Gold", "Lapsed"], "missing": ["Lapsed"]}
    found = gpuclust.segment(table, settings=of_column("tier", role="feature", **entry), k=3)
    assert_array_equal(found.column_roles.all[0].column.numbers(), [np.nan, np.nan, *TRUTH[2:] + 1])
    assert any(
        "1 cell with an answer that the settings do not list" in note for note in found.notes
    )


def test_kinds_codes_labels_and_units_reach_the_column():
    table = customers().with_columns(rooms=TRUTH + 1)
    table[0, "age"], table[1, "age"], table[2, "joined"] = 0, 150, date(2000, 1, 1)
    columns = {
        "AGE": {"missing": [0, "150"], "label": "Years lived", "unit": "years"},
        "joined": {"missing": [date(2000, 1, 1)]},
        "region": {"missing": ["none"]},
        "rooms": {"kind": "number"},
    }
    found = gpuclust.segment(table, settings={"columns": columns}, **QUICK)
    read = {role.name: role.column for role in found.column_roles.all}
    assert np.flatnonzero(np.isnan(read["age"].numbers())).tolist() == [0, 1]
    assert np.flatnonzero(np.isnan(read["joined"].numbers())).tolist() == [2]
    assert sorted(read["region"].categories().names) == ["EU", "NA"]
    assert (read["age"].label, read["age"].unit) == ("Years lived", "years")
    assert found.roles["rooms"][0] == "feature"
    assert found.model.assign(table).table.equals(found.table)
    assert gpuclust.segment(table, settings=saved(found)).model == found.model


def test_a_name_stays_with_its_segment_and_never_passes_to_another(result):
    settings = saved(result)
    settings["segments"][1]["name"] = "Seniors"
    settings["segments"].reverse()
    settings["columns"]["visits"]["label"] = "trips"
    assert gpuclust.segment(customers(), settings=settings).names[1] == "Seniors"

    changed = gpuclust.segment(customers(), settings=settings, features="region")
    assert not set(changed.names) & {"Seniors", *result.names}
    assert "the name 'Seniors' is not used" in changed.notes[-1]

    by_place = {"segments": [{"name": name} for name in "ABC"], **QUICK}
    assert gpuclust.segment(customers(), settings=by_place).names == list("ABC")


def test_a_later_table_may_lack_or_add_columns_that_decide_nothing(result):
    table = customers().drop("region").with_columns(churn=pl.lit("No"), town=TRUTH == 0)
    notes = " ".join(gpuclust.segment(table, settings=saved(result), **QUICK).notes)
    assert "list region, which the table lacks" in notes
    assert "as by default: town" in notes
    assert "churn is not used: the same in every row" in notes


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"clusters": 3}, "clusters is not a setting"),
        ({"k": "3"}, "k cannot be '3'"),
        ({"k": 0}, "k"),
        (of_column("age", wieght=2), r"columns\.age\.wieght is not a setting"),
        (of_column("age", role="input"), "cannot be 'input'.*'feature'"),
        (of_column("age", weight=0), 'set role = "descriptive"'),
        (of_column("age", label=" "), "It is blank"),
        (of_column("spnd", role="feature"), "Did you mean 'spend'"),
        (of_column("region", kind="number"), "does not hold numbers"),
        (of_column("region", kind="scale"), "needs its answers"),
        (of_column("region", answers=["EU", "eu"]), "lists an answer twice"),
        (of_column("region", answers=["a", "b"], role="feature"), "lists none of its cells"),
        (of_column("joined", missing=["soon"]), "must be dates"),
        ({"columns": {name: {"role": "weight"} for name in ("age", "spend")}}, "both 'age' and"),
        ({"segments": [{"name": "A"}] * 3, **QUICK}, "two segments have the name 'A'"),
    ],
)
def test_a_fault_in_the_settings_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        gpuclust.segment(customers(), settings=settings)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"k = 3\nk 4", "not valid TOML.*line 2"), (b"id = '\xe9'", "not UTF-8")]
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, content, cause):
    (tmp_path / "settings.toml").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        gpuclust.segment(customers(), settings=tmp_path / "settings.toml")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"file": {"separator": "tab"}}, "must be one character"),
        ({"file": {"header_row": -1}}, "cannot be negative"),
        (of_column("age", label="spend"), "both have"),
    ],
)
def test_a_slip_in_the_settings_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        gpuclust.segment(customers(), settings=settings)


def test_a_weight_outside_the_distance_gets_a_note():
    found = gpuclust.segment(customers(), settings=of_column("region", weight=2))
    assert 'region: its weight is not used, since its role is not "feature".' in found.notes


def test_missing_codes_are_read_as_cells_are_and_one_needs_no_list():
    table = customers().with_columns(
        spend=pl.when(pl.col("age") < 22).then(1000.0).otherwise("spend"),
        w8=pl.when(pl.col("age") > 68).then(999).otherwise(1),
    )
    columns = {"spend": {"missing": "$1,000"}, "w8": {"role": "weight", "missing": 999}}
    found = gpuclust.segment(table, settings={"columns": columns, "value": "spend", **QUICK})
    assert found.model.stored.features[1].no_answers == [1000]
    assert_array_equal(found.column_roles.row_weights == 0, table["w8"] == 999)


def test_a_chinese_no_is_no_tick():
    table = customers().with_columns(member=np.resize(["是", "否", "否"], len(TRUTH)))
    found = gpuclust.segment(table, settings=of_column("member", kind="tick", role="feature"))
    assert found.model.stored.features[-1].shares == pytest.approx([2 / 3, 1 / 3])
