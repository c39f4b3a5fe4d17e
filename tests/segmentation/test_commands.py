import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from tests.cli.conftest import run  # noqa: F401
from tests.segmentation.samples import TRUTH, customers, purchases

# ruff: noqa: F811

CHARTS = [f"chart-{name}.png" for name in ("sizes", "profiles", "outcomes", "map", "choice-of-k")]
FILES = {
    "settings.toml",
    "segments.csv",
    "profiles.csv",
    "model.json",
    "segments.sql",
    "report.html",
    "report.xlsx",
    *CHARTS,
}


@pytest.fixture
def file(tmp_path):
    customers().write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


def test_segment_then_assign_with_an_edited_name(run, file, tmp_path):
    out, again = tmp_path / "deep" / "out", tmp_path / "again.csv"
    printed = run("segment", file, "-o", out).stdout
    assert "Identifier (named as one): id" in printed
    assert "300 customers fall into 3 segments" in printed
    assert {path.name for path in out.iterdir()} == FILES
    written = (out / "segments.csv").read_text().splitlines()
    assert all(map(str.startswith, written, file.read_text().splitlines()))
    assert written[0].endswith(",segment,segment_name,segment_clarity")

    assert run("assign", out / "model.json", file, "-o", again).stderr == ""
    assert again.read_bytes() == (out / "segments.csv").read_bytes()

    model = json.loads((out / "model.json").read_text())
    model["segments"][2]["name"] = "Für VIPs"
    (out / "model.json").write_text(json.dumps(model, ensure_ascii=False), encoding="utf-8-sig")
    moves = run("assign", out / "model.json", file, "-o", again, "--previous", out / "segments.csv")
    assert "50  stayed in Für VIPs" in moves.stdout
    assert pl.read_csv(again)["segment_name"][-1] == "Für VIPs"
    run("segment", file, "-o", out)
    assert "Für VIPs" in (out / "report.html").read_text(encoding="utf-8")


def test_a_messy_export_gives_the_clean_segments(run, tmp_path):
    table = customers().with_columns(
        pl.col("spend", "visits").cast(pl.String).str.replace(".", ",", literal=True),
        pl.col("joined").dt.strftime("%d.%m.%Y"),
    )
    table = table.with_columns(pl.col("spend") + " €").rename({"age": "年龄"})
    text = f"\ufeffExport;;\n\n{table.write_csv(separator=';')}\nTotal;;1;2;;;\n"
    (tmp_path / "in.csv").write_text(text, encoding="utf-8", newline="\r\n")
    assert "is a total" in run("segment", tmp_path / "in.csv", "-o", tmp_path).stderr
    written = pl.read_csv(tmp_path / "segments.csv", separator=";", decimal_comma=True)
    assert_array_equal(written["segment"], TRUTH)
    assert written["segment_clarity"].dtype == pl.Float64


def test_a_workbook_gets_a_workbook_and_cells_stay_text(run, tmp_path):
    table = customers().with_columns(id="=" + pl.col("id")).rename({"age": "@age"})
    pd.DataFrame(table.to_dict(as_series=False)).to_excel(tmp_path / "in.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "in.xlsx")
    for cell in book.active["A"]:
        cell.data_type = "s"
    book.create_sheet("Other").append(["a"])
    book.save(tmp_path / "in.xlsx")
    run("segment", tmp_path / "in.xlsx", "--sheet", 1, "-o", tmp_path / "out")
    sheet = openpyxl.load_workbook(tmp_path / "out" / "segments.xlsx").active
    assert [cell.data_type for cell in sheet[2]] == list("snnnsdsnsn")
    assert [cell.value for cell in sheet["H"]][1:] == TRUTH.tolist()
    for name in ("segments.csv", "profiles.csv"):
        lines = (tmp_path / "out" / name).read_text(encoding="utf-8-sig").splitlines()
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(lines) for cell in row)


def test_a_workbook_that_the_user_saved_in_the_folder_stays(result, tmp_path):
    (tmp_path / "segments.xlsx").write_text("pivot tables")
    with pytest.warns(UserWarning, match="not from this run"):
        result.save(tmp_path)
    assert (tmp_path / "segments.xlsx").read_text() == "pivot tables"


def test_edited_names_never_go_without_a_word(run, file, result, tmp_path):
    result.model.renamed({0: "Regulars"}).save(tmp_path / "model.json")
    assert "go: 'Regulars'" in run("segment", file, "-k", 2, "-o", tmp_path).stderr
    (tmp_path / "model.json").write_text("{")
    assert "not valid JSON" in run("segment", file, "-k", 2, "-o", tmp_path).stderr


def test_no_input_is_ever_overwritten(run, file, result, tmp_path):
    named = file.rename(tmp_path / "segments.csv")
    before = named.read_bytes()
    result.model.save(tmp_path / "model.json")
    for arguments in (
        ["segment", named, "-o", tmp_path],
        ["assign", tmp_path / "model.json", named, "-o", named],
    ):
        assert "is the input file" in run(*arguments, status=1).stderr
    with pytest.raises(ValueError, match="is the input file"):
        result.model.assign(named).save(named)
    assert named.read_bytes() == before


def test_transactions_are_reproduced_and_outdated_charts_go(run, tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "out"
    purchases().write_csv(log)
    out.mkdir()
    (out / "chart-outcomes.png").touch()
    refusal = run("segment", log, "-o", out, status=1).stderr
    assert '--customer "customer" --date "day" --amount "amount"' in refusal
    assert "--each-row" in refusal
    run("segment", log, "-o", out, "--customer", 1, "--date", "day", "--amount", "amount")
    assert {path.name for path in out.iterdir()} == FILES - {"chart-outcomes.png"}
    assert "As of" in run("assign", out / "model.json", log, "-o", tmp_path / "new.csv").stdout
    assert (tmp_path / "new.csv").read_bytes() == (out / "segments.csv").read_bytes()


@pytest.mark.parametrize("named", [True, False])
def test_assign_takes_a_saved_kmeans(run, file, tmp_path, named):
    X = customers().select(["visits", "age"] if named else ["age", "spend", "visits"])
    fitted = gpuclust.KMeans(3, random_state=0).fit(X if named else X.to_numpy())
    fitted.save(tmp_path / "model.json")
    assert run("assign", tmp_path / "model.json", file, "-o", tmp_path / "out.npy").stderr == ""
    assert_array_equal(np.load(tmp_path / "out.npy"), fitted.labels_)
    refused = run("assign", tmp_path / "model.json", file, "--columns", "age", status=1)
    assert "The model takes" in refused.stderr
    run("assign", tmp_path / "model.json", file, "--previous", file, status=2)
