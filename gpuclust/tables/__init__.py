"""Reading and writing users' files. Needs Polars, from the `cli` extra."""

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
