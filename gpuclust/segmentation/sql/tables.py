"""The user's tables in the database."""

from collections.abc import Mapping
from typing import NamedTuple

from gpuclust.segmentation.sql.syntax import ROW, Query, quoted_name
from gpuclust.tables.table import Table


class Tables(NamedTuple):
    """What the database calls the tables, and the columns where it differs from the model."""

    rows: str
    attributes: str
    columns: Mapping[str, str]

    def cell(self, column: str) -> str:
        """A column of the table `t`. Without `t`, SQLite would take an unknown name for text."""
        return f"t.{quoted_name(self.columns.get(column, column))}"


def add_numbered(query: Query, name: str, table: str) -> str:
    """Add a step that numbers a table's rows. It is the only one that reads the table."""
    body = f"  SELECT row_number() OVER () AS {ROW}, * FROM {quoted_name(table)}"
    return query.add(name, "The table. To use another, change its name here.", body)


def typed_names(table: Table) -> dict[str, str]:
    """The columns' names in a database that loads this table's file: as typed, if they can be."""
    names = table.cells.columns
    header = table.header or names
    return {
        name: typed if typed.split() == name.split() else name
        for name, typed in zip(names, header, strict=True)
    }
