"""Version 1 of the model format, field by field.

Files in users' hands must open in every later release. A new field needs a default that keeps the
old meaning; any other change needs a new version, and a conversion from this one.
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

    @model_validator(mode="after")
    def _bins_agree(self) -> Self:
        rising = all(a < b for a, b in pairwise(self.edges))
        if not rising or len(self.shares) != len(self.edges) + 1:
            raise ValueError("edges must rise, with one share more than there are edges")
        return self


class CategoryFeature(Record):
    """A column of categories, each of which becomes a column of 0 and 1."""

    type: Literal["category"]
    column: str
    categories: list[str] = Field(min_length=1)
    shares: list[Share]
    missing: Share

    @model_validator(mode="after")
    def _shares_agree(self) -> Self:
        if len(self.shares) != len(self.categories):
            raise ValueError("there must be one share for each category")
        return self


Feature = Annotated[NumberFeature | CategoryFeature, Field(discriminator="type")]


def width_of(feature: Feature) -> int:
    """The number of coordinates that a feature takes in a centre."""
    return len(feature.categories) if feature.type == "category" else 1


class Segment(Record):
    """`name` is the user's to edit; it starts as `suggested`."""

    name: str = Field(min_length=1)
    suggested: str
    share: Share
    centre: list[float]


class Purchases(Record):
    """How a log of transactions becomes one row for each customer."""

    customer: str
    date: str
    amount: list[str] = Field(min_length=1, max_length=2)  # one column, or quantity and price
    invoice: str | None
    carried: list[str]  # other columns that are kept for each customer
    window_days: PositiveInt
    as_of: datetime.date  # the last day of the window
    last_date: datetime.date  # of the transactions that the model was made from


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

    @model_validator(mode="after")
    def _centres_fit(self) -> Self:
        width = sum(map(width_of, self.features))
        if any(len(segment.centre) != width for segment in self.segments):
            raise ValueError(f"every centre must have {width} coordinates, as the features do")
        return self


class KMeansModel(Record):
    """A `FittedKMeans`, with the estimator that it belongs to and that one's parameters."""

    kind: Literal["kmeans"] = "kmeans"
    estimator: Literal["KMeans", "MiniBatchKMeans"]
    parameters: dict[str, bool | int | float | str | Matrix | None]
    columns: list[str] | None
    dtype: Literal["float32", "float64"]  # of the centres
    centres: Matrix
    figures: dict[str, bool | int | float | list[int] | list[float]]

    @model_validator(mode="after")
    def _centres_fit(self) -> Self:
        width = len(self.centres[0] if self.columns is None else self.columns)
        if any(len(centre) != width for centre in self.centres):
            raise ValueError(f"every centre must have {width} coordinates")
        return self


Model = Annotated[SegmentsModel | KMeansModel, Field(discriminator="kind")]
