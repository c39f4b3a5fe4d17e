"""Reading and writing users' files. All but `files` needs Polars, from the `cli` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuclust.tables.features import Features, select_features, standardize
    from gpuclust.tables.read import read_table
    from gpuclust.tables.table import Table
    from gpuclust.tables.write import check_output, write_labels

__all__ = [
    "Features",
    "Table",
    "check_output",
    "read_table",
    "select_features",
    "standardize",
    "write_labels",
]


def __getattr__(name: str) -> Any:
    # Saving a model uses `files`, and must work without Polars.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{home}") for home in ("read", "features", "write"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
