"""Write the generated parts of the docs, reference.md and picture.png: `python docs/build.py`."""

import inspect
import re
from pathlib import Path
from typing import Any

import gpuclust

HERE = Path(__file__).parent


def _entry(name: str, thing: Any, level: str) -> str:
    signature = inspect.signature(thing)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    call = f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
    summary, *sections = re.split(r"\n\n(?=\w+\n-{3,}\n)", inspect.getdoc(thing) or "", maxsplit=1)
    blocks = [f"{level} {name}", f"`{call}`", summary, *(f"```text\n{s}\n```" for s in sections)]
    return "\n\n".join(blocks)


def _methods(kind: type) -> list[tuple[str, Any]]:
    """Those that gpuclust defines; the rest are scikit-learn's, and some are made per class."""
    found = {
        name: inspect.unwrap(method)
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_")
    }
    return [(name, f) for name, f in found.items() if f.__module__.startswith("gpuclust")]


def reference() -> str:
    entries = ["# Reference", "Built from the docstrings by `python docs/build.py`."]
    for name in gpuclust.__all__:
        entries.append(_entry(name, thing := getattr(gpuclust, name), "##"))
        if inspect.isclass(thing):
            entries += [_entry(f"{name}.{own}", method, "###") for own, method in _methods(thing)]
    for name in gpuclust.plot.__all__:
        entries.append(_entry(f"plot.{name}", getattr(gpuclust.plot, name), "##"))
    return "\n\n".join(entries) + "\n"


def draw_picture(path: Path) -> None:
    from matplotlib.figure import Figure
    from sklearn.datasets import load_wine

    wines = load_wine().data
    X = (wines - wines.mean(axis=0)) / wines.std(axis=0)
    choice, figure = gpuclust.choose_k(X), Figure(figsize=(13, 3.6), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    gpuclust.plot.elbow(choice, ax=left)
    gpuclust.plot.clusters(X, choice.labels, ax=middle)
    gpuclust.plot.dendrogram(gpuclust.linkage(X, "ward"), choice.best_k, leaves=18, ax=right)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    (HERE / "reference.md").write_text(reference(), "utf-8")
    draw_picture(HERE / "picture.png")
