"""What the user can say about a segmentation, and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date as Date
from numbers import Real
from os import PathLike
from typing import Any, Literal, Self

from gpuclust.backend.settings import check_choice, check_count
from gpuclust.tables.dates import ORDERS
from gpuclust.tables.frames import table_of_frame
from gpuclust.tables.read import read_table
from gpuclust.tables.table import Table

MOST_COLUMNS = 1000
MOST_FEATURES = 200
MOST_CATEGORIES = 50
MOST_COORDINATES = 500
MOST_SEGMENTS = 20
FEWEST_ROWS = 10
LINKAGES = ("ward", "complete", "average")

Columns = str | Sequence[str] | None


@dataclass(frozen=True)
class Reading:
    """How a file is read; see `read_table`. Whatever is None is found from the file."""

    separator: str | None = None
    header_row: int | None = None
    encoding: str = "utf-8"
    sheet: str | int | None = None
    decimal: Literal[".", ","] | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.date_order is not None:
            check_choice("date_order", self.date_order, tuple(ORDERS))

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        """Remove this class's fields from `options`, and make an instance of them."""
        return cls(**{f.name: options.pop(f.name) for f in fields(cls) if f.name in options})

    def open(self, source: Any) -> Table:
        """Read a path, or wrap a pandas or Polars data frame."""
        if not isinstance(source, str | PathLike):
            return table_of_frame(source)
        return read_table(
            source,
            separator=self.separator,
            header_row=self.header_row,
            encoding=self.encoding,
            sheet=self.sheet,
        )


@dataclass(frozen=True)
class Options:
    """The choices that `segment` documents."""

    features: Columns = None
    describe: Columns = None
    ignore: Columns = None
    categories: Columns = None
    outcome: Columns = None
    value: Columns = None
    id: str | None = None
    customer: str | None = None
    date: str | None = None
    amount: str | None = None
    quantity: str | None = None
    price: str | None = None
    invoice: str | None = None
    as_of: Date | str | None = None
    window: int | None = None
    each_row: bool = False
    k: int | None = None
    min_k: int = 1
    max_k: int = 8
    min_share: float = 0.05
    seed_from: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("k", "min_k", "max_k"):
            value = getattr(self, name)
            if value is not None and check_count(name, value) > MOST_SEGMENTS:
                raise ValueError(
                    f"At most {MOST_SEGMENTS} segments can be explained; {name} is {value}. For "
                    "more clusters, use K-means itself."
                )
        if self.min_k > self.max_k:
            raise ValueError(f"--min-k {self.min_k} is above --max-k {self.max_k}.")
        if not isinstance(self.min_share, Real) or not 0 <= self.min_share <= 0.5:
            raise ValueError(f"--min-share must be from 0 to 0.5; got {self.min_share!r}.")
        if self.window is not None:
            check_count("window", self.window)
        if self.seed_from is not None:
            check_choice("seed_from", self.seed_from, LINKAGES)

    @property
    def for_transactions(self) -> bool:
        """Whether any option speaks of transactions."""
        named = (self.customer, self.date, self.amount, self.quantity, self.price, self.invoice)
        return any(option is not None for option in (*named, self.as_of, self.window))
