"""The compile cache: what it is keyed on, and that a changed Numba only costs a compile."""

import ast
import importlib
import sys
import types
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core import compiler, cpu, serialize
from numba.core.codegen import JITCPUCodegen
from numba.core.dispatcher import Dispatcher

from gpuclust.kernels.cpu import cache, jit

FACTOR = 2


def _scaled_sum(values):
    total = 0.0
    for i in range(len(values)):
        total += values[i] * FACTOR
    return total


def _first_field(record):
    return record.a


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))  # Numba rereads this as it compiles
    numba.core.config.reload_config()
    jit._known_private_options.cache_clear()
    yield tmp_path
    monkeypatch.undo()
    numba.core.config.reload_config()
    jit._known_private_options.cache_clear()


def run_afresh(function=_scaled_sum, argument=None):
    """The result of a new loop, as a new process would make it, and whether it was loaded."""
    loop = jit.loop(function)
    result = loop(np.arange(4.0) if argument is None else argument)
    return result, bool(loop.stats.cache_hits)


def test_a_second_compilation_is_loaded():
    assert [run_afresh(), run_afresh()] == [(12, False), (12, True)]


def test_a_changed_constant_is_not_missed(monkeypatch):
    run_afresh()
    monkeypatch.setattr(sys.modules[__name__], "FACTOR", 3)
    assert run_afresh() == (18, False)


def test_the_order_of_a_records_fields_is_not_missed():
    ab, ba = Record(a=1, b=2), Swapped.Record(a=1, b=2)
    assert [run_afresh(_first_field, ab), run_afresh(_first_field, ba)] == [(1, False), (1, False)]


class Record(NamedTuple):
    a: int
    b: int


class Swapped:
    class Record(NamedTuple):
        b: int
        a: int


@pytest.mark.parametrize(
    ("edited", "recompiles"),
    [("own", True), ("near", True), ("far", True), ("../records", True), ("unrelated", False)],
)
def test_a_loop_depends_on_the_kernel_files_that_it_imports(
    tmp_path, monkeypatch, edited, recompiles
):
    kernels = tmp_path / "gpuclust" / "kernels" / "cpu"
    kernels.mkdir(parents=True)
    (kernels / "own.py").write_text("from gpuclust.kernels.cpu import (\n    near as n,\n)\n")
    (kernels / "near.py").write_text("from gpuclust.kernels.cpu.far import X\n")
    (kernels / "far.py").write_text(
        "from gpuclust.kernels.cpu.own import Y\nfrom gpuclust.kernels.records import W\n"
    )
    (kernels.parent / "records.py").write_text("W = 1\n")
    (kernels / "unrelated.py").write_text("from gpuclust.kernels.cpu.own import Y\n")
    monkeypatch.setattr(cache, "_ROOT", tmp_path)

    def digest():
        for remembered in (cache._source_digest, cache._kernel_imports, cache._text):
            remembered.cache_clear()
        return cache._source_digest(kernels / "own.py")

    before = digest()
    with (kernels / f"{edited}.py").open("a") as file:
        file.write("Z = 1\n")
    assert (digest() != before) == recompiles


def test_kernels_import_each_other_only_in_the_form_that_the_cache_follows():
    for path in (cache._ROOT / "gpuclust" / "kernels").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                assert not any(name.name.startswith("gpuclust.") for name in node.names), path
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, path


def _refuse(*arguments, **options):
    raise TypeError("this Numba takes other arguments")


PRIVATE_PARTS = {
    "rebuild": (compiler.CompileResult, "_rebuild"),
    "reduce": (compiler.CompileResult, "_reduce"),
    "codegen": (compiler.CompileResult, "codegen"),
    "processor": (JITCPUCodegen, "magic_tuple"),
}


@pytest.mark.parametrize("replacement", [None, _refuse, lambda *_: "something else"])
@pytest.mark.parametrize("part", PRIVATE_PARTS)
def test_a_changed_method_costs_only_a_compile(monkeypatch, part, replacement):
    run_afresh()  # so that there is a file to load
    monkeypatch.setattr(*PRIVATE_PARTS[part], replacement)
    assert [run_afresh()[0], run_afresh()[0]] == [12, 12]


@pytest.mark.parametrize("module", [compiler, serialize, cpu])
def test_a_moved_module_costs_only_a_compile(monkeypatch, module):
    def import_all_but_one(name):
        if name == module.__name__:
            raise ModuleNotFoundError(name)
        return importlib.import_module(name)

    monkeypatch.setattr(cache, "import_module", import_all_but_one)
    monkeypatch.setattr(jit, "import_module", import_all_but_one)
    assert [run_afresh()[0], run_afresh()[0]] == [12, 12]


@pytest.mark.parametrize("option", ["_nrt", "no_cfunc_wrapper"])
def test_a_removed_option_is_left_out(monkeypatch, option):
    (owner,) = [base for base in cpu.CPUTargetOptions.__mro__ if option in vars(base)]
    monkeypatch.delattr(owner, option)
    assert [run_afresh(), run_afresh()] == [(12, False), (12, True)]


def test_a_renamed_cache_attribute_costs_only_a_compile(monkeypatch):
    class Renamed:
        """Numba still finds its own cache, but the package's modules do not."""

        def __get__(self, dispatcher, owner):
            if sys._getframe(1).f_globals["__name__"].startswith("gpuclust"):
                raise AttributeError("_cache")
            return dispatcher._renamed

        def __set__(self, dispatcher, value):
            dispatcher._renamed = value

    monkeypatch.setattr(Dispatcher, "_cache", Renamed(), raising=False)
    assert [run_afresh(), run_afresh()] == [(12, False), (12, False)]


def test_a_cache_that_is_called_differently_costs_only_a_compile(folder):
    hooks = jit.loop(_scaled_sum)._cache
    assert hooks.load_overload("a signature", "a context", "more", extra=1) is None
    assert hooks.save_overload(sig="a signature") is None
    assert not any(folder.iterdir())


def test_a_changed_way_of_typing_calls_costs_only_a_compile():
    without = types.SimpleNamespace()
    jit._compile_once_for_all_constants(without)
    assert not vars(without)
    changed = types.SimpleNamespace(get_call_template=lambda *, call: call)
    jit._compile_once_for_all_constants(changed)
    assert changed.get_call_template(call=7) == 7
