"""What the judge sees of a column, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

JUDGED_ROWS = 10_000
_MOST_NAMED = 10  # columns that an error lists

Floats = NDArray[np.float64]

Meaning = Literal[
    "measurement",
    "identifier",  # of rows or of things, as numbers or text; phones and row numbers too
    "date",  # what `tables.dates.parse_dates` can read
    "time",  # any other point in time as a number, such as a Unix time or 202403
    "earlier result",
    "unnamed",
    "empty",
    "text",
    "other",  # such as booleans, durations and lists
]

NAMED_IDENTIFIER = "identifier"
PANDAS_INDEX = "pandas index"
UNNAMED = "no name in the header"
NOT_NUMBERS = "not numbers"

# How a text cell shows what its number is: 007 is a code, and $1,200 a quantity.
LEADING_ZERO = r"^\s*0[0-9]{2,}\s*$"
QUANTITY_MARK = r"[\p{Sc}%元円萬万億亿]|[0-9],[0-9]{3}"


@dataclass(frozen=True)
class Verdict:
    """What a column is.

    Attributes:
        reason: The evidence, in a few words for the user.
        holds_numbers: Whether the cells are numbers, whatever those mean.
        caveat: For numbers that could be dates or measurements, the dates, as a clause for a note.
    """

    meaning: Meaning
    reason: str
    holds_numbers: bool = True
    caveat: str | None = None

    @property
    def is_measurement(self) -> bool:
        return self.meaning == "measurement"

    @property
    def reason_to_leave_out(self) -> str:
        """Why a column that is no measurement is not clustered."""
        return self.reason if self.holds_numbers or self.meaning == "empty" else NOT_NUMBERS


def no_measurements(source: str, left_out: Mapping[str, str]) -> str:
    """The sentence for a table whose columns are all left out, for these reasons."""
    examples = [f"{name[:40]!r} ({reason})" for name, reason in left_out.items()]
    listed = ", ".join(examples[:_MOST_NAMED])
    return f"There is no column of measurements to cluster; {source} has {listed}."


MEASUREMENT = Verdict("measurement", "numbers")
EMPTY = Verdict("empty", "empty", holds_numbers=False)
TEXT = Verdict("text", NOT_NUMBERS, holds_numbers=False)
OTHER = Verdict("other", NOT_NUMBERS, holds_numbers=False)


@dataclass(frozen=True)
class NumberSample:
    """The first rows of a column of numbers.

    Attributes:
        heading: The name as typed, or None in a file without a header.
        values: One for each row, with NaN where it has no number.
        table_rows: The rows of the whole table.
        is_first: Whether it is the table's first column.
        is_index: Whether pandas held it as the index.
        has_leading_zeros, has_quantity_marks: Whether some cell is text that fits `LEADING_ZERO`,
            or `QUANTITY_MARK`.
    """

    heading: str | None
    values: Floats
    table_rows: int
    is_first: bool
    is_index: bool
    has_leading_zeros: bool = False
    has_quantity_marks: bool = False
