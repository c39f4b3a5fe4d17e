"""What the user of a clustering command asked for."""

from dataclasses import dataclass, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from gpuclust.cli.messages import tell
from gpuclust.tables.features import Features, select_features
from gpuclust.tables.read import read_table
from gpuclust.tables.table import Table
from gpuclust.tables.text import count
from gpuclust.tables.write import check_output

# The text of --columns, the names that a model was fitted on, or None for the default.
Columns = str | list[str] | None


@dataclass(frozen=True)
class TableReader:
    """The options that say how a table is read into memory."""

    skip_incomplete: bool
    separator: str | None
    decimal: str | None
    header_row: int | None
    encoding: str
    sheet: str | None

    def read(
        self, file: Path, columns: Columns, identifier: str | None = None, metric: str | None = None
    ) -> tuple[Table, Features]:
        """The table and its numbers, with a note on whatever is passed over."""
        table = read_table(
            file,
            separator=self.separator,
            header_row=self.header_row,
            encoding=self.encoding,
            sheet=self.sheet,
        )
        tell("Note", table.notes)
        features = select_features(
            table,
            columns,
            identifier=identifier,
            decimal=self.decimal,
            skip_incomplete=self.skip_incomplete,
            metric=metric,
        )
        tell("Note", features.notes)
        return table, features

    def given_options(self) -> list[str]:
        """The names of the options that were given. `encoding` has a default, so is never one."""
        names = [field.name for field in fields(self) if field.name != "encoding"]
        return [name for name in names if getattr(self, name)]


@dataclass(frozen=True)
class Request:
    """The file and the options that the clustering commands share."""

    file: Path
    columns: str | None
    scale: bool
    output: Path | None
    plot: Path | None
    backend: str | None
    reader: TableReader
    save: Path | None = None  # for K-means
    metric: str | None = None  # if the command has a choice of them
    id: str | None = None  # for a tree, like the next
    heatmap: Path | None = None

    def __post_init__(self) -> None:
        if self.save:
            check_output(self.save, self.file, suffixes=(".json",))
        if self.plot and self.heatmap and self.plot.resolve() == self.heatmap.resolve():
            raise ValueError(f"--plot and --heatmap both name {self.plot}. Give each its own file.")

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Self:
        """From what Click makes of `table_options`."""
        reader_options = {field.name for field in fields(TableReader)}
        reader = TableReader(**{name: options[name] for name in reader_options})
        others = {name: value for name, value in options.items() if name not in reader_options}
        return cls(reader=reader, **others)

    def in_memory_options(self) -> list[str]:
        """The names of the given options that a file read in blocks cannot have."""
        names = self.reader.given_options()
        if self.scale:
            names.insert(0, "scale")
        if self.plot:
            names.append("plot")
        return names

    def files_written(self) -> list[Path]:
        return [path for path in (self.output, self.save, self.plot, self.heatmap) if path]


def check_clusters(k: int | None, rows: int) -> None:
    """Refuse more clusters than rows."""
    if k is not None and k > rows:
        raise ValueError(
            f"Cannot make {k:,} clusters from {count(rows, 'row')}. Choose a smaller -k."
        )


def check_plot(path: Path, *sources: Path) -> None:
    """Refuse a picture that cannot be written, before any work is done."""
    check_output(path, *sources, suffixes=(".png", ".svg", ".pdf"))
    if not find_spec("matplotlib"):
        raise ValueError(f"Drawing {path} needs matplotlib: pip install matplotlib")
