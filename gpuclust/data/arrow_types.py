"""Which Arrow types hold numbers, and the one type for a column whose files differ."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np

from gpuclust.tables.parquet import ArrowType, Schema, arrow


def is_list(kind: ArrowType) -> bool:
    pa = arrow()
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def dtype_of(kind: ArrowType) -> np.dtype | None:
    """The dtype of a column of numbers or of lists of them; otherwise None."""
    types = arrow().types
    if is_list(kind):
        kind = kind.value_type
    if types.is_decimal(kind):
        return np.dtype("float64")
    if types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind):
        return np.dtype(kind.to_pandas_dtype())
    return None


def is_list_of_numbers(kind: ArrowType) -> bool:
    return is_list(kind) and dtype_of(kind) is not None


def list_columns(schema: Schema) -> list[str]:
    """The columns that hold lists of numbers."""
    return [field.name for field in schema if is_list_of_numbers(field.type)]


def common_types(kinds: Collection[ArrowType]) -> Iterator[ArrowType]:
    """Types that may hold the values of all these unchanged, the best first.

    Whether one does can depend on the values, as for integers beside floats.
    """
    pa = arrow()
    if all(pa.types.is_dictionary(kind) for kind in kinds):
        # Categories that grow outgrow their index.
        for values in common_types({kind.value_type for kind in kinds}):
            yield pa.dictionary(pa.int32(), values, all(kind.ordered for kind in kinds))
        return
    if len(kinds) == 1:
        yield from kinds
        return
    plain = {kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds}
    if any(map(_is_text, plain)):
        # Integers join the text, and not the other way round, so that "00007" keeps its zeros.
        if all(_is_text(kind) or pa.types.is_integer(kind) for kind in plain):
            yield pa.large_string() if pa.large_string() in plain else pa.string()
        return
    if any(map(pa.types.is_integer, plain)) and not any(map(pa.types.is_boolean, plain)):
        # pandas turns integers into floats in just the files where one is missing.
        yield from (pa.int64(), pa.uint64())
    with suppress(pa.ArrowException):  # Arrow knows none either
        schemas = [pa.schema({"column": kind}) for kind in plain]
        yield pa.unify_schemas(schemas, promote_options="permissive").types[0]


def _is_text(kind: ArrowType) -> bool:
    types = arrow().types
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))
