"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import runpy
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import gpuclust

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
EXAMPLES = {path: re.findall(r"```python\n(.*?)```", text, re.S) for path, text in PAGES.items()}


def write_the_files_that_examples_name(rng):
    kind = rng.integers(3, size=300)
    customers = {
        "CustomerID": np.arange(1, 301),
        "Income": (rng.normal(30 + 25 * kind, 4) * 1000).round(),
        "Visits": rng.poisson(np.array([40, 5, 20])[kind]),
        "Churn": rng.choice(["Yes", "No"], 300),
    }
    for name in ("customers.csv", "new.csv"):
        pd.DataFrame(customers).to_csv(name, index=False)
    tables = {
        "embeddings": pd.DataFrame({"id": range(400), "vector": list(rng.normal(size=(400, 8)))}),
        "events": pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc")),
    }
    for name, table in tables.items():
        Path(name).mkdir()
        table.to_parquet(f"{name}/part.parquet")


@pytest.mark.parametrize("page", sorted(p for p in EXAMPLES if EXAMPLES[p]), ids=lambda p: p.stem)
def test_the_examples_run(page, tmp_path, monkeypatch, rng):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    write_the_files_that_examples_name(rng)
    X = rng.normal(size=(3000, 4)) + rng.integers(3, size=(3000, 1)) * 6
    names = {"gpuclust": gpuclust, "X": X, "new_rows": X[:5]}
    for code in EXAMPLES[page]:
        exec(compile(code, page.name, "exec"), names)


def test_links_lead_to_files():
    links = [(p, to) for p, text in PAGES.items() for to in re.findall(r"\]\(([^)#:]+)[#)]", text)]
    assert links
    assert not [(page.name, to) for page, to in links if not (page.parent / to).exists()]


def test_the_reference_is_current():
    built = runpy.run_path(str(ROOT / "docs/build.py"))["reference"]()
    assert built == PAGES[ROOT / "docs/reference.md"], "run python docs/build.py"
