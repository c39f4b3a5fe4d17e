"""What each column is called in names, charts and tables, unless the settings say otherwise."""

from collections.abc import Sequence
from typing import NamedTuple


class Label(NamedTuple):
    """A column's short name, and the unit of its values, which may be empty."""

    text: str
    unit: str


def default_labels(names: Sequence[str]) -> dict[str, Label]:
    """A label for each of a table's columns."""
    return {name: Label(name, "") for name in names}
