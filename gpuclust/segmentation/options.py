"""What the user can say about a segmentation, and its limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date as Date
from numbers import Real
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from gpuclust.backend.settings import check_choice, check_count
from gpuclust.storage.schema import How
from gpuclust.tables.arguments import argument, setting
from gpuclust.tables.dates import ORDERS

MOST_COLUMNS = 1000
MOST_FEATURES = 200
MOST_CATEGORIES = 50  # in one column
MOST_COORDINATES = 500  # a number is one coordinate, and so is each category of a feature
MOST_SEGMENTS = 20
FEWEST_ROWS = 10
LINKAGES = ("ward", "complete", "average")

ColumnList: TypeAlias = str | Sequence[str] | None

Kind = Literal["number", "date", "category", "scale", "tick"]
# Only features decide the segments. Outcomes and descriptive columns are compared afterwards.
Use = Literal["identifier", "feature", "descriptive", "outcome", "weight", "unusable"]


class DataFrame(Protocol):
    """A pandas or Polars frame. Naming pandas's class would need pandas."""

    @property
    def columns(self) -> object: ...


@dataclass(frozen=True)
class ReadOptions:
    """How a file is read; see `read_table`. Whatever is None is found from the file."""

    separator: str | None = None
    header_row: int | None = None
    encoding: str = "utf-8"
    sheet: str | int | None = None
    decimal: Literal[".", ","] | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(
                f"{argument('separator')} must be one character, such as ';' or '\\t'; got "
                f"{self.separator!r}."
            )
        if self.header_row is not None and self.header_row < 0:
            raise ValueError(f"{argument('header_row')} cannot be negative; got {self.header_row}.")
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.date_order is not None:
            check_choice("date_order", self.date_order, ORDERS)


@dataclass(frozen=True)
class Options:
    """The other choices that `segment` documents."""

    # The roles of columns.
    features: ColumnList = None
    describe: ColumnList = None
    ignore: ColumnList = None
    categories: ColumnList = None
    outcome: ColumnList = None
    value: ColumnList = None
    id: str | None = None
    weights: str | None = None

    # A log of transactions.
    customer: str | None = None
    date: str | None = None
    amount: str | None = None
    quantity: str | None = None
    price: str | None = None
    invoice: str | None = None
    anonymous: list[str] | None = None
    as_of: Date | str | None = None
    window: int | None = None
    summaries: Mapping[str, How] | None = None
    customers: str | PathLike[str] | DataFrame | None = None
    customers_sheet: str | int | None = None
    each_row: bool = False

    # The segments.
    k: int | None = None
    min_k: int = 1
    max_k: int = 8
    min_share: float = 0.05
    seed_from: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _check_segment_count("k", self.k)
        _check_segment_count("min_k", self.min_k)
        _check_segment_count("max_k", self.max_k)
        if self.min_k > self.max_k:
            raise ValueError(f"{setting(min_k=self.min_k)} is above {setting(max_k=self.max_k)}.")
        if not isinstance(self.min_share, Real) or not 0 <= self.min_share <= 0.5:
            raise ValueError(
                f"{argument('min_share')} must be from 0 to 0.5; got {self.min_share!r}."
            )
        if isinstance(self.anonymous, str):
            raise TypeError(f"anonymous must be a list of IDs, such as [{self.anonymous!r}].")
        if self.window is not None:
            check_count("window", self.window)
        if self.seed_from is not None:
            check_choice("seed_from", self.seed_from, LINKAGES)

    @property
    def for_transactions(self) -> bool:
        """Whether any option speaks of transactions."""
        columns = (self.customer, self.date, self.amount, self.quantity, self.price, self.invoice)
        rules = (self.anonymous, self.as_of, self.window, self.summaries)
        attributes = (self.customers, self.customers_sheet)
        return any(option is not None for option in (*columns, *rules, *attributes))


def _check_segment_count(name: str, value: int | None) -> None:
    if value is not None and check_count(name, value) > MOST_SEGMENTS:
        raise ValueError(
            f"At most {MOST_SEGMENTS} segments can be explained; {name} is {value}. For more "
            "clusters, use K-means itself."
        )


def split_keywords(keywords: Mapping[str, Any]) -> tuple[ReadOptions, Options]:
    """Check the keywords of `segment`, and sort them into their two records."""
    reading_names = {field.name for field in fields(ReadOptions)}
    reading = {name: value for name, value in keywords.items() if name in reading_names}
    others = {name: value for name, value in keywords.items() if name not in reading_names}
    return ReadOptions(**reading), Options(**others)


# The same fields as keywords, so that editors complete them and type checkers check them.


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`."""

    separator: str | None
    header_row: int | None
    encoding: str
    sheet: str | int | None
    decimal: Literal[".", ","] | None
    date_order: str | None


class SegmentKeywords(ReadKeywords, total=False):
    """The fields of `ReadOptions` and `Options`."""

    features: ColumnList
    describe: ColumnList
    ignore: ColumnList
    categories: ColumnList
    outcome: ColumnList
    value: ColumnList
    id: str | None
    weights: str | None
    customer: str | None
    date: str | None
    amount: str | None
    quantity: str | None
    price: str | None
    invoice: str | None
    anonymous: list[str] | None
    as_of: Date | str | None
    window: int | None
    summaries: Mapping[str, How] | None
    customers: str | PathLike[str] | DataFrame | None
    customers_sheet: str | int | None
    each_row: bool
    k: int | None
    min_k: int
    max_k: int
    min_share: float
    seed_from: str | None
    seed: int
