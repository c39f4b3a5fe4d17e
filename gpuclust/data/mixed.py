"""Mixed tables as rows of numbers, between which Gower's term is min(|x - y|, 1).

Numbers, times and ordered categories are scaled to [0, 1]. Other categories get whole numbers, so
two that differ are at least 1 apart. A gap is NaN.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuclust.backend.arrays import Array, UserArray, gpu_of, move, to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.data.checks import as_numbers, as_rows
from gpuclust.data.columns import Column, Kind, columns_of
from gpuclust.formulas.gaps import UNSET

_WITH_LEVELS = (Kind.CATEGORIES, Kind.ORDERED)
# A scaled number beyond these is at least 1 from all of [0, 1], so clipping changes no term.
_REACH = -1.0, 2.0


@dataclass(frozen=True)
class Coding:
    """How one column is encoded."""

    name: Hashable
    kind: Kind
    levels: tuple[Hashable, ...] = ()
    lowest: float = 0.0
    span: float = 1.0

    @classmethod
    def of(cls, parts: Sequence[Column]) -> Self:
        """From this column of each table. One that does not fit the rest is refused later."""
        filled = [part for part in parts if not part.is_empty] or parts
        ordered = [part for part in filled if part.kind is Kind.ORDERED]
        model = max(ordered, key=lambda part: len(part.levels), default=filled[0])
        coding = cls(parts[0].name, model.kind, model.levels)
        if model.kind is Kind.CATEGORIES:
            levels = dict.fromkeys(level for part in filled for level in part.levels)
            return replace(coding, levels=tuple(levels))
        values = np.concatenate([coding._unscaled(part) for part in filled])
        values = values[np.isfinite(values)]
        if len(values) == 0:
            return coding
        lowest = float(values.min())
        span = float(values.max()) - lowest
        if span == np.inf:
            raise ValueError(f"The range of column {coding.name!r} overflows float64. Scale it.")
        return replace(coding, lowest=lowest, span=span or 1.0)

    def encoded(self, column: Column) -> Array:
        values = self._unscaled(column)
        if self.kind is Kind.CATEGORIES:
            return values
        if self.kind is Kind.FLAGS:
            return np.where(values == 0, UNSET, values)
        with np.errstate(over="ignore"):
            return np.clip((values - self.lowest) / self.span, *_REACH)

    def _unscaled(self, column: Column) -> Array:
        """The column's numbers, or the places of its categories among those that are known."""
        if column.is_empty:
            return column.values
        if self.kind in _WITH_LEVELS and column.kind in _WITH_LEVELS:
            return self._places(column)
        if column.kind is not self.kind:
            raise ValueError(
                f"Column {self.name!r} holds {self.kind.value} in one table and "
                f"{column.kind.value} in the other. Give it the same dtype in both."
            )
        return column.values

    def _places(self, column: Column) -> Array:
        """Categories that are new get places after the known ones, unless their order matters."""
        place_of = {level: place for place, level in enumerate(self.levels)}
        places = [place_of.setdefault(level, len(place_of)) for level in column.levels]
        codes = np.nan_to_num(column.values, nan=-1).astype("int64")
        found = np.array([*places, np.nan])[codes]
        is_new = found >= len(self.levels)
        if self.kind is Kind.ORDERED and is_new.any():
            raise ValueError(
                f"Column {self.name!r} holds {column.levels[codes[is_new.argmax()]]!r}, which has "
                f"no place in its ordered categories, {list(self.levels)}."
            )
        return found


@dataclass(frozen=True)
class Encoding:
    """The ranges and categories of some tables. It can be kept, to encode new rows alike."""

    codings: tuple[Coding, ...]

    @classmethod
    def of(cls, tables: Sequence[Sequence[Column]]) -> Self:
        """The encoding that X, or X and Y, have in common."""
        _check_same_columns([column.name for column in tables[0]], tables[-1], "Y")
        return cls(tuple(map(Coding.of, zip(*tables, strict=True))))

    def encode(self, columns: Sequence[Column], name: str) -> Array:
        """A table's rows in float64, on the host."""
        _check_same_columns([coding.name for coding in self.codings], columns, name)
        rows = np.empty((len(columns[0].values), len(columns)))
        for place, (coding, column) in enumerate(zip(self.codings, columns, strict=True)):
            _refuse_infinity(column, name)
            rows[:, place] = coding.encoded(column)
        return rows


def encoded(
    tables: Sequence[UserArray], kept: Encoding | None = None
) -> tuple[list[Array], Encoding | None]:
    """The rows of X, or of X and Y, under a `kept` encoding or their own. Also that encoding.

    The rows are where the tables are. In a batch of arrays each table has its own ranges, and so
    there is no one encoding.
    """
    if any(_axes_of(table) > 2 for table in tables) and kept is None:
        sides, encoding = _encoded_batches(tables), None
    else:
        sides, encoding = _encoded_tables(tables, kept)
    placed = zip(sides, map(gpu_of, tables), strict=True)
    return [side if gpu is None else move(side, require_cupy()) for side, gpu in placed], encoding


def _axes_of(table: UserArray) -> int:
    return len(table.shape) if hasattr(table, "shape") else as_numbers(table, "X").ndim


def _encoded_tables(
    tables: Sequence[UserArray], kept: Encoding | None
) -> tuple[list[Array], Encoding]:
    named = {name: columns_of(table, name) for name, table in zip("XY", tables, strict=False)}
    encoding = kept or Encoding.of(list(named.values()))
    return [encoding.encode(columns, name) for name, columns in named.items()], encoding


def _encoded_batches(batches: Sequence[UserArray]) -> list[Array]:
    named = zip(batches, "XY", strict=False)
    sides = [to_host(as_rows(side, name, batched=True, least=0)) for side, name in named]
    batch = np.broadcast_shapes(*(side.shape[:-2] for side in sides))
    results = [np.empty(batch + side.shape[-2:]) for side in sides]
    sides = [np.broadcast_to(side, batch + side.shape[-2:]) for side in sides]
    for table in np.ndindex(batch):
        found, _ = _encoded_tables([side[table] for side in sides], None)
        for result, rows in zip(results, found, strict=True):
            result[table] = rows
    return results


def _check_same_columns(expected: list[Hashable], columns: Sequence[Column], name: str) -> None:
    """A table whose columns have only positions may stand beside one whose columns have names."""
    found = [column.name for column in columns]
    if len(found) != len(expected):
        raise ValueError(f"{name} has {len(found)} columns, where {len(expected)} are expected.")
    positions = list(range(len(found)))
    if found != expected and positions not in (found, expected):
        place = next(place for place in positions if found[place] != expected[place])
        raise ValueError(
            f"{name} has the column {found[place]!r} where {expected[place]!r} is expected. The "
            "tables must have the same columns, in the same order."
        )


def _refuse_infinity(column: Column, name: str) -> None:
    infinite = np.isinf(column.values)
    if infinite.any():
        raise ValueError(
            f"{name} contains infinity at row {infinite.argmax()}, column {column.name!r}. "
            "Make it a gap or leave the row out."
        )
