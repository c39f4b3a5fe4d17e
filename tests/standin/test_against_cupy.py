"""Whatever the stand-in offers, real CuPy offers too. CuPy imports without a driver."""

import importlib
import inspect
import os
import re
from types import SimpleNamespace

import pytest

from tests.standin import calls, cupy, names


@pytest.fixture(scope="module")
def real():
    if os.environ.get("CI") != "true":
        pytest.importorskip("cupy", exc_type=ImportError)
    module = importlib.import_module("cupy")
    assert module is not cupy
    return module


def offered(ours, theirs, path):
    """Each (path, ours, CuPy's or None) under a module, a namespace or a class."""
    for name, member in vars(ours).items():
        operator = name.startswith("__") and inspect.isfunction(member)
        if (name.startswith("_") and not operator) or name in ("counts", "Counts"):
            continue
        if getattr(member, "__module__", None) in ("dataclasses", "types"):
            continue
        counterpart = getattr(theirs, name, None)
        if counterpart is None and hasattr(theirs, name):
            continue
        yield f"{path}.{name}", member, counterpart
        ours_too = inspect.isclass(member) and member.__module__.startswith("tests.")
        if ours_too or isinstance(member, SimpleNamespace) or member is cupy.cuda:
            yield from offered(member, counterpart, f"{path}.{name}")


def everything(real):
    yield from offered(cupy, real, "cupy")
    yield from offered(calls.ufunc, real.ufunc, "cupy.ufunc")


def parameters(function):
    """The names that `function` takes by position, and by keyword."""
    if hasattr(function, "keywords"):
        return function.positional, function.keywords
    try:
        signature = inspect.signature(function)
    except ValueError:  # Cython puts the signature in the docstring, with C types
        listed = re.search(r"\((.*)\)", function.__doc__.splitlines()[0]).group(1)
        found = [part.split("=")[0].split()[-1] for part in listed.split(",") if part]
        return found, found
    found = signature.parameters.values()
    return (
        [p.name for p in found if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)],
        [p.name for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)],
    )


def test_every_name_exists(real):
    found = list(everything(real))
    assert len(found) > 300
    assert [path for path, _, theirs in found if theirs is None] == []


def test_every_parameter_exists_in_the_same_place(real):
    wrong = []
    for path, ours, theirs in everything(real):
        if not inspect.isfunction(ours) or ours is theirs or "__" in path or "runtime" in path:
            continue
        (positional, keywords), (their_positional, their_keywords) = map(parameters, (ours, theirs))
        named = [(i, name) for i, name in enumerate(positional) if name in keywords]
        if any(their_positional[i : i + 1] != [name] for i, name in named) or (
            set(keywords) - set(their_keywords) - set(positional[:1])
        ):
            wrong.append(path)
    assert wrong == []


def test_ufuncs_are_ufuncs_and_scatter_alike(real):
    ufuncs = [getattr(real, name) for name in names.UFUNCS.split()]
    assert all(isinstance(ufunc, real.ufunc) for ufunc in ufuncs)
    scattering = {ufunc.name.removeprefix("cupy_") for ufunc in ufuncs if ufunc._scatter_op}
    assert scattering == set(names.AT_DTYPES)
