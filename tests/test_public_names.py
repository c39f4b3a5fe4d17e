"""What editors, type checkers and readers can see of the public names."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import jedi
import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import NumpyDocString

import gpuclust
from gpuclust.segmentation.model import SegmentModel

ROOT = Path(gpuclust.__file__).parent.parent
NAMES = {name: getattr(gpuclust, name) for name in gpuclust.__all__}
NAMES |= {f"plot.{name}": getattr(gpuclust.plot, name) for name in gpuclust.plot.__all__}


def is_ours(thing):
    return getattr(inspect.unwrap(thing), "__module__", "").startswith("gpuclust.")


def returned_classes(function):
    """The package's own classes that a function's return type names, quoted or not."""
    annotation = inspect.formatannotation(inspect.signature(function).return_annotation)
    module = inspect.getmodule(inspect.unwrap(function))
    named = [getattr(module, word, None) for word in re.findall(r"\w+", annotation)]
    return [kind for kind in named if inspect.isclass(kind) and is_ours(kind)]


def methods_of(kind):
    members = inspect.getmembers(kind, inspect.isfunction)
    return {name: method for name, method in members if name[0] != "_" and is_ours(method)}


def with_records_and_methods(names):
    """The names, the records that they return, and the public methods of both."""
    found = {}
    pending = list(names.items())
    while pending:
        name, thing = pending.pop()
        if name in found:
            continue
        found[name] = thing
        if inspect.isclass(thing):
            pending += [(f"{name}.{own}", method) for own, method in methods_of(thing).items()]
        else:
            pending += [(kind.__name__, kind) for kind in returned_classes(thing)]
    return dict(sorted(found.items()))


# `load_model` names its types only for checkers, so `SegmentModel` is not found through it.
DOCUMENTED = with_records_and_methods(NAMES | {"SegmentModel": SegmentModel})


def described(docstring, *sections):
    """The names that these sections describe. An entry may have several, between commas."""
    entries = [entry for section in sections for entry in docstring[section]]
    return {name.strip(" \\*") for entry in entries for name in entry.name.split(",")}


def test_records_and_methods_are_found():
    expected = {"Choice", "SumOfSquares", "Scan.write", "ApproximateTree.cut", "KMeans.transform"}
    assert expected | {"Segmentation.save", "SegmentModel.assign"} <= DOCUMENTED.keys()


def gaps_in_docstring(name):
    thing = DOCUMENTED[name]
    docstring = NumpyDocString(inspect.getdoc(thing) or "")
    gaps = []
    if not any(docstring["Summary"]):
        gaps.append("no summary")
    if not any(line.startswith(">>>") for line in docstring["Examples"]):
        gaps.append("no example")
    if inspect.isclass(thing) and issubclass(thing, Warning):
        return gaps
    if inspect.isclass(thing) and not docstring["Attributes"]:
        gaps.append("no attributes")
    if inspect.isclass(thing) and name not in NAMES:
        return gaps  # a record, which users read and never construct

    signature = inspect.signature(thing)
    parameters = signature.parameters.keys() - {"self"}
    listed = described(docstring, "Parameters", "Other Parameters")
    gaps += [f"{parameter} is not described" for parameter in sorted(parameters - listed)]
    if not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        gaps += [f"{parameter} is not a parameter" for parameter in sorted(listed - parameters)]
    has_result = inspect.isfunction(thing) and signature.return_annotation is not None
    if has_result and not (docstring["Returns"] or docstring["Yields"]):
        gaps.append("no results")
    return gaps


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_has_a_numpydoc_docstring(name):
    assert not gaps_in_docstring(name)


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_examples_of_a_public_name_print_what_they_show(name, tmp_path, monkeypatch):
    """Each starts with nothing imported, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text = inspect.getdoc(DOCUMENTED[name]) or ""
    examples = doctest.DocTestParser().get_doctest(text, {}, name, filename=None, lineno=0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    report = []
    outcome = doctest.DocTestRunner(verbose=False, optionflags=flags).run(
        examples, out=report.append
    )
    plt.close("all")
    assert not outcome.failed, "".join(report)


def test_importing_the_package_loads_nothing_else():
    code = (
        "import sys; before = set(sys.modules); import gpuclust;"
        "print(*(name for name in set(sys.modules) - before"
        " if name.partition('.')[0] not in sys.stdlib_module_names))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert result.stdout.split() == ["gpuclust"], result.stderr


def test_the_stub_names_what_the_package_does():
    stub = {}
    exec((ROOT / "gpuclust/__init__.pyi").read_text(), stub)
    assert sorted(stub["__all__"]) == sorted(gpuclust.__all__)
    for name in [*gpuclust.__all__, "plot"]:
        assert stub[name] is getattr(gpuclust, name)


@pytest.mark.slow
def test_an_editor_completes_every_public_name_and_its_parameters(tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))

    def typing(text):
        return jedi.Script(f"import gpuclust\n{text}", project=jedi.Project(ROOT))

    offered = {completion.name for completion in typing("gpuclust.").complete()}
    assert offered >= {*gpuclust.__all__, "plot"}
    for name, thing in NAMES.items():
        if thing is gpuclust.FallbackWarning:  # it has no parameters of its own
            continue
        signature = typing(f"gpuclust.{name}(").get_signatures()[-1]
        shown = {parameter.name for parameter in signature.params}
        assert shown >= inspect.signature(thing).parameters.keys(), name


@pytest.mark.slow
def test_mypy_knows_every_public_name_and_no_other(tmp_path):
    results = {
        "gpuclust.KMeans(2).fit([[0], [1]])": "KMeans",
        "gpuclust.KMeans(2).fit('rows.npy').inertia_": "float",
        "gpuclust.KMeans(2).predict(gpuclust.scan('rows.npy'))": "ndarray",
        "gpuclust.choose_k([[0], [1]]).best_k": "int",
        "gpuclust.linkage([[0], [1]])": "ndarray",
        "gpuclust.pdist(polars.DataFrame(), 'minkowski', p=3)": "ndarray",
    }
    expressions = [*(f"gpuclust.{name}" for name in NAMES), *results]
    lines = [
        "import gpuclust, polars",
        *(f"reveal_type({expression})" for expression in expressions),
    ]
    lines += ["gpuclust.KMean", "gpuclust.plot.elbows", "gpuclust.choose_k([[0]], n_init='many')"]
    (tmp_path / "user.py").write_text("\n".join(lines))
    # mypy takes what is on PYTHONPATH for an installed package, which it reads only with py.typed.
    report = subprocess.run(
        [sys.executable, "-m", "mypy", "--no-pretty", "user.py"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    ).stdout

    revealed = dict(zip(expressions, re.findall(r'Revealed type is "(.*)"', report), strict=True))
    for name in NAMES:
        signature = revealed[f"gpuclust.{name}"]
        assert signature.startswith(("def (", "Overload(")), f"{name}: {signature}"
        assert not signature.endswith("-> Any"), f"{name}: {signature}"
    for expression, kind in results.items():
        assert kind in revealed[expression], expression
    misspelt, misspelt_plot, wrong_type = re.findall(r"error: (.*)", report)
    assert 'has no attribute "KMean"' in misspelt
    assert 'has no attribute "elbows"' in misspelt_plot
    assert 'Argument "n_init"' in wrong_type
