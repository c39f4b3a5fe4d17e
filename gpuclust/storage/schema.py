"""The model format, field by field.

Files in users' hands must open in every later release, so a new field needs a default that keeps
the old meaning. The fields with defaults, and the scales and tick boxes, came with version 2. A
model that uses none of them is written as version 1, which earlier releases read.
"""

import datetime
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
Row = Annotated[list[float], Field(min_length=1)]
Matrix = Annotated[list[Row], Field(min_length=1)]


class Record(BaseModel):
    """An unknown field is refused, since ignoring it could change the results."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @property
    def needs_version_2(self) -> bool:
        """Whether it, or a record in it, holds something that version 1 cannot."""
        for name, value in self:
            field = type(self).model_fields[name]
            if not field.is_required() and value != field.get_default(call_default_factory=True):
                return True
            parts = value if isinstance(value, list) else [value]
            if any(isinstance(part, Record) and part.needs_version_2 for part in parts):
                return True
        return getattr(self, "type", None) in ("scale", "tick")


class NumberFeature(Record):
    """A column of numbers, or of dates as days from 1970, and how it is scaled."""

    type: Literal["number", "date"]
    column: str
    placeholder: float | None  # a number that the table uses for "missing"
    fill: float  # what a missing cell counts as: the median
    log_unit: PositiveFloat | None  # the scale of the logarithm that draws in a skewed column
    mean: float  # after that logarithm, like `spread`
    spread: PositiveFloat
    clip: PositiveFloat  # the largest size of a z-score

    # The distribution at the time of fitting, from which new rows may have drifted.
    edges: list[float]
    shares: list[Share]  # of the bins that the edges separate
    missing: Share

    missing_codes: list[float] = []  # further numbers like `placeholder`
    last_year: int = 2068  # of the hundred that years of two digits are taken from
    weight: PositiveFloat = 1.0  # what its squared distances are multiplied by

    @property
    def no_answers(self) -> list[float]:
        """Every number that stands for a missing value."""
        return ([] if self.placeholder is None else [self.placeholder]) + self.missing_codes

    @model_validator(mode="after")
    def _bins_agree(self) -> Self:
        rising = all(a < b for a, b in pairwise(self.edges))
        if not rising or len(self.shares) != len(self.edges) + 1:
            raise ValueError("edges must rise, with one share more than there are edges")
        return self


class _AnswerFeature(Record):
    """A column whose cells are looked up among a few answers."""

    column: str
    categories: list[str] = Field(min_length=1)
    shares: list[Share]
    missing: Share

    missing_codes: list[str] = []  # answers such as "Don't know"
    marks_skips: bool = False  # whether one more coordinate is 1 for no answer, and otherwise 0
    weight: PositiveFloat = 1.0  # what its squared distances are multiplied by

    @model_validator(mode="after")
    def _shares_agree(self) -> Self:
        if len(self.shares) != len(self.categories):
            raise ValueError("there must be one share for each category")
        if len(set(self.categories)) != len(self.categories):
            raise ValueError("no category may be listed twice")
        return self


class ListedBox(Record):
    """A tick box that has no column of its own, but is listed in one, as in "Golf;Wine"."""

    column: str
    separator: str = Field(min_length=1)
    item: str = Field(min_length=1)


class CategoryFeature(_AnswerFeature):
    """A column of categories, each of which becomes a column of 0 and 1. A tick box has two."""

    type: Literal["category", "tick"]
    listed: ListedBox | None = None
    unreached_if_blank: list[str] = []  # a tick box has no answer where all these columns are blank

    @model_validator(mode="after")
    def _ticks_agree(self) -> Self:
        if self.type == "tick" and sorted(self.categories) != ["No", "Yes"]:
            raise ValueError("the categories of a tick box must be Yes and No")
        return self


class ScaleFeature(_AnswerFeature):
    """A column of ordered answers, whose scores become z-scores."""

    type: Literal["scale"]
    scores: list[float]  # of each category
    mean: float
    spread: PositiveFloat
    clip: PositiveFloat  # the largest size of a z-score

    @model_validator(mode="after")
    def _scores_agree(self) -> Self:
        if len(self.scores) != len(self.categories):
            raise ValueError("there must be one score for each category")
        return self


Feature = Annotated[NumberFeature | CategoryFeature | ScaleFeature, Field(discriminator="type")]


def marks_skips(feature: Feature) -> bool:
    """Whether a feature's last coordinate says that its cell has no answer."""
    return not isinstance(feature, NumberFeature) and feature.marks_skips


def listed_box(feature: Feature) -> ListedBox | None:
    """Where a feature is listed, if it has no column of its own."""
    return feature.listed if isinstance(feature, CategoryFeature) else None


def unreached_if_blank(feature: Feature) -> list[str]:
    """The columns that are blank for someone who gave up before a tick box, if any did."""
    return feature.unreached_if_blank if isinstance(feature, CategoryFeature) else []


def source_column(feature: Feature) -> str:
    """The column of a table from which a feature is read."""
    box = listed_box(feature)
    return feature.column if box is None else box.column


def width_of(feature: Feature) -> int:
    """The number of coordinates that a feature takes in a centre."""
    for_values = len(feature.categories) if isinstance(feature, CategoryFeature) else 1
    return for_values + marks_skips(feature)


class Segment(Record):
    """`name` is the user's to edit; it starts as `suggested`."""

    name: str = Field(min_length=1)
    suggested: str
    share: Share
    centre: list[float]


CustomerMeasure = Literal[
    "recency_days", "frequency", "monetary", "order_value", "tenure_days", "return_share"
]
RFM: tuple[CustomerMeasure, ...] = ("recency_days", "frequency", "monetary")
How = Literal["sum", "sum_by_invoice", "mean", "shares", "ever", "last", "omit"]


class Summary(Record):
    """How a column of a log is summed up by customer."""

    column: str
    how: How
    names: list[str]  # of the customers' columns that it gives
    categories: list[str] = []  # those that get a share of the spend, or the yes of "ever"

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        counts_categories = self.how in ("shares", "ever")
        if len(self.names) != (len(self.categories) if counts_categories else self.how != "omit"):
            raise ValueError("there must be one name for each column that it gives")
        return self


class Attributes(Record):
    """How a table of attributes is joined to a log's customers."""

    key: str  # its column of IDs
    names: dict[str, str]  # its other columns, and what the customers' table calls each


class Purchases(Record):
    """How a log of transactions becomes one row for each customer."""

    customer: str
    date: str
    amount: list[str] = Field(min_length=1, max_length=2)  # one column, or quantity and price
    invoice: str | None
    carried: list[str]  # columns taken from a customer's last row; only version 1 has any
    window_days: PositiveInt
    as_of: datetime.date  # the last day of the window
    last_date: datetime.date  # of the transactions that the model was made from
    refunds: Literal["same day", "any day"] = "same day"  # when one cancels its purchase
    measures: list[CustomerMeasure] = list(RFM)
    summaries: list[Summary] = []
    attributes: Attributes | None = None
    anonymous: list[str] = []  # IDs such as "Guest", which stand for no one customer

    @property
    def summary_names(self) -> list[str]:
        """The customers' columns that the summaries give."""
        return [name for summary in self.summaries for name in summary.names]


class Notation(Record):
    """How a column of text wrote its numbers. It serves the SQL query, and names the currency."""

    decimal: Literal[".", ","] = "."
    marks: list[Annotated[str, Field(min_length=1)]] = []  # such as "$", "%", or the "-" of 12-


class SegmentsModel(Record):
    """A segmentation: how a table is read and prepared, and the centres of its segments."""

    kind: Literal["segments"] = "segments"
    segments: list[Segment] = Field(min_length=1)
    features: list[Feature] = Field(min_length=1)
    identifier: str | None
    transactions: Purchases | None
    decimal: Literal[".", ","] | None
    date_orders: dict[str, Annotated[str, Field(pattern="^(dmy|mdy|ymd)$")]]
    far: float  # the distance from its centre beyond which a row is unusual
    notations: dict[str, Notation] = {}  # of the columns that it needs, if not plain
    sampling_weight: str | None = None  # the column that weighs the rows

    @model_validator(mode="after")
    def _centres_fit(self) -> Self:
        width = sum(map(width_of, self.features))
        if any(len(segment.centre) != width for segment in self.segments):
            raise ValueError(f"every centre must have {width} coordinates, as the features do")
        return self


class ZScores(Record):
    """What is subtracted from each column, and what it is then divided by. 0 marks a constant."""

    means: list[float]
    deviations: list[Annotated[float, Field(ge=0)]]


SINCE_VERSION_2 = ("size_min", "size_max")  # parameters, which are left out where they are None


class KMeansModel(Record):
    """A `FittedKMeans`, with the estimator that it belongs to and that one's parameters."""

    kind: Literal["kmeans"] = "kmeans"
    estimator: Literal["KMeans", "MiniBatchKMeans"]
    parameters: dict[str, bool | int | float | str | Matrix | None]
    columns: list[str] | None
    dtype: Literal["float32", "float64"]  # of the centres
    centres: Matrix
    figures: dict[str, bool | int | float | list[int] | list[float]]
    scaling: ZScores | None = None
    currencies: list[str | None] = []  # of each column, if the cells of any named one

    @property
    def needs_version_2(self) -> bool:
        has_limits = any(name in self.parameters for name in SINCE_VERSION_2)
        is_correlation = self.parameters.get("metric") == "correlation"
        return super().needs_version_2 or has_limits or is_correlation

    @model_validator(mode="after")
    def _centres_fit(self) -> Self:
        width = len(self.centres[0] if self.columns is None else self.columns)
        if any(len(centre) != width for centre in self.centres):
            raise ValueError(f"every centre must have {width} coordinates")
        if self.scaling and not len(self.scaling.means) == len(self.scaling.deviations) == width:
            raise ValueError(f"the scaling must have {width} means and deviations")
        if self.currencies and len(self.currencies) != width:
            raise ValueError(f"there must be {width} currencies")
        if self.scaling and self.estimator != "KMeans":
            raise ValueError("only a model of KMeans can have a scaling")
        return self


class CodedColumn(Record):
    """How a column of a mixed table becomes numbers, for Gower's distance."""

    name: str | int  # its position, in a table without names
    kind: Literal["numbers", "dates", "durations", "booleans", "categories", "ordered categories"]
    levels: list[str | bool | int | float]
    lowest: float
    span: PositiveFloat


class KMedoidsModel(Record):
    """A `FittedKMedoids`, with the parameters of its estimator."""

    kind: Literal["kmedoids"] = "kmedoids"
    metric: str
    options: dict[str, float | Literal["inf"] | Row | Matrix | None]
    parameters: dict[
        Literal["n_clusters", "init", "n_init", "random_state", "backend"],
        int | str | list[int] | None,
    ]
    columns: list[str] | None
    dtype: Literal["bool", "float32", "float64"]  # of the centres
    centres: Annotated[list[list[float | None]], Field(min_length=1)]  # None is a gap
    indices: list[int]
    costs: list[float]
    sizes: list[int]
    encoding: list[CodedColumn] | None = None
    scaling: ZScores | None = None
    currencies: list[str | None] = []

    @property
    def needs_version_2(self) -> bool:
        return True

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not len(self.centres) == len(self.indices) == len(self.costs) == len(self.sizes):
            raise ValueError("each centre must have an index, a cost and a size")
        if (self.encoding is not None) != (self.metric.lower() == "gower"):
            raise ValueError("gower must have an encoding, and no other metric may")
        scaling = () if self.scaling is None else (self.scaling.means, self.scaling.deviations)
        by_column = [*self.centres, self.columns, self.encoding, self.currencies or None, *scaling]
        if len({len(part) for part in by_column if part is not None}) > 1:
            raise ValueError("the centres and all that describes the columns must have one width")
        return self


Model = Annotated[SegmentsModel | KMeansModel | KMedoidsModel, Field(discriminator="kind")]
