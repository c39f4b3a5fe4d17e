"""One side of `--against`: a process that runs this tree's cases on some checkout's package.

Importing this must not import gpuclust, since `use` has yet to say which one.
"""

import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from benchmarks.case import Place, ready
from benchmarks.suites import Options, cases_of

THIS_TREE = Path(__file__).resolve().parents[1]

_TURN = 0.12  # seconds of repeats in one turn

# The case in hand: its call, and whatever its input must release.
_calls: list[Callable[[], Any]] = []
_resources = ExitStack()


def use(root: Path) -> None:
    """Import gpuclust from `root`, but keep this tree's inputs and timer, the same for both."""
    import_module("tests.shapes")
    sys.path.insert(0, str(root))
    package = Path(import_module("gpuclust").__path__[0])
    if package.parent != root:
        raise ImportError(f"gpuclust was imported from {package}, and not from {root}")
    for name in ("families", "timing"):
        path = THIS_TREE / "gpuclust" / "bench" / f"{name}.py"
        spec = spec_from_file_location(f"gpuclust.bench.{name}", path)
        module = module_from_spec(spec)
        sys.modules[spec.name] = module
        spec.loader.exec_module(module)
    warnings.simplefilter("ignore")


def warm_up(suite: str, options: Options, name: str, input_name: str) -> None:
    """Make a case's input, and call it once so that its kernels are compiled."""
    from gpuclust.bench.backends import finished

    case = next(case for case in cases_of(suite, options) if case.name == name)
    call = ready(case.ours, _resources.enter_context(case.open(input_name)))
    if case.timer.place is Place.GPU:
        call = finished(call)
    if case.timer.ours_compiles:
        call()
    _calls.append(call)


def time_one_turn() -> float:
    from gpuclust.bench.timing import measure

    timing, _ = measure(_calls[0], _TURN, long=_TURN)
    return min(timing.seconds, timing.first)


def clean_up() -> None:
    _calls.clear()
    _resources.close()
