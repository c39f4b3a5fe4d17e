"""Joining a table of attributes to the customers of a log."""

from dataclasses import replace

import polars as pl

from gpuclust.segmentation.options import DataFrame, ReadOptions
from gpuclust.segmentation.reading.source import Source, open_source
from gpuclust.segmentation.reading.transactions import customer_keys
from gpuclust.storage.schema import Attributes
from gpuclust.tables.arguments import argument
from gpuclust.tables.decimals import decimal_marks
from gpuclust.tables.headings import CUSTOMER, says, words_of
from gpuclust.tables.numbers import holds_numbers
from gpuclust.tables.table import Table, unused_names
from gpuclust.tables.text import count

_MOSTLY_DISTINCT = 0.8


def open_attributes(
    source: "Source | DataFrame", sheet: str | int | None, options: ReadOptions, notes: list[str]
) -> Table:
    """Read the table. It shares the log's encoding, but its layout is its own."""
    try:
        table = open_source(source, ReadOptions(encoding=options.encoding, sheet=sheet))
    except ValueError as error:
        raise ValueError(
            f"In {argument('customers')}, whose sheet is chosen by "
            f"{argument('customers_sheet')}: {error}"
        ) from error
    if options.decimal is None:
        # This refuses a 1.200 that only the file's own separator shows to be in doubt.
        numbers = [cells.name for cells in table.cells if holds_numbers(cells)]
        decimal_marks(table.cells.select(numbers), table.separator, neighbours=table.cells)
    notes += [f"In the table of customers: {note}" for note in table.notes]
    return table


def plan_attributes(attributes: Table, customers: Table) -> Attributes:
    """Find the column of IDs, and give the others names that the customers' table does not have."""
    key = find_key(attributes, customers)
    columns = [name for name in attributes.cells.columns if name != key]
    columns = [name for name in columns if not attributes.is_unnamed(name)]
    names = unused_names(customers.cells.columns, columns)
    return Attributes(key=key, names=dict(zip(columns, names, strict=True)))


def find_key(attributes: Table, customers: Table) -> str:
    """The column that holds the log's IDs.

    Row numbers and ages match whole-numbered IDs too, so a fitting name goes before the matches.
    """
    ids = customers.cells[:, 0]
    columns = [cells for cells in attributes.cells if not cells.dtype.is_nested()]
    namesakes = [cells for cells in columns if words_of(cells.name) == words_of(ids.name)]
    named = [cells for cells in columns if says(CUSTOMER, cells.name)]
    matches = {cells.name: _count_matches(ids, cells) for cells in namesakes or named}
    if not (namesakes or any(matches.values())):
        matches = {cells.name: _matches_beyond_chance(ids, cells) for cells in columns}
    if not any(matches.values()):
        raise ValueError(
            f"No column of {argument('customers')} holds the IDs of the log's {ids.name}, such as "
            f"{str(ids[0])[:40]!r}."
        )
    return max(matches, key=matches.__getitem__)


def _matches_beyond_chance(ids: pl.Series, cells: pl.Series) -> int:
    """The matches of a column that only its values speak for. Those of row numbers count less."""
    if cells.n_unique() < _MOSTLY_DISTINCT * len(cells):
        return 0
    matches = _count_matches(ids, cells)
    if 2 * matches < min(len(ids), len(cells)):
        return 0
    steps = cells.cast(pl.Int64, strict=False).diff().slice(1)
    return matches if steps.eq_missing(1).all() else 2 * matches


def _count_matches(ids: pl.Series, other_ids: pl.Series) -> int:
    own, theirs = _comparable(ids, other_ids)
    return own.to_frame().join(theirs.to_frame(), on="key", how="semi").height


def _comparable(ids: pl.Series, other_ids: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Both tables' IDs without the leading zeros that spreadsheets drop, unless they tell apart."""
    sides = [customer_keys(cells).alias("key") for cells in (ids, other_ids)]
    clashes = []
    for keys in sides:
        short = keys.unique().drop_nulls().str.strip_chars_start("0")
        clashes += short.filter(short.is_duplicated()).to_list()

    def shortened(keys: pl.Series) -> pl.Series:
        short = keys.str.strip_chars_start("0")
        return keys.zip_with(short.is_in(clashes).fill_null(False), short)

    return shortened(sides[0]), shortened(sides[1])


def join_attributes(
    customers: Table, attributes: Table, plan: Attributes, notes: list[str]
) -> Table:
    """The customers with their attributes. What did not match is counted in `notes`."""
    ids = customers.cells[:, 0]
    own_keys, their_keys = _comparable(ids, attributes.cells[plan.key])
    theirs = their_keys.to_frame().with_row_index("row")
    matched = theirs.join(own_keys.to_frame(), on="key", how="semi").sort("row")
    _refuse_conflicts(matched, attributes, plan)
    first_rows = matched.unique("key", keep="first")
    rows = own_keys.to_frame().join(first_rows, on="key", how="left", maintain_order="left")["row"]

    of_log = f"the log's {count(len(ids), 'customer')}"
    note = f"The table of customers has {rows.count():,} of {of_log}, by {plan.key}."
    if rows.has_nulls():
        example = ids.filter(rows.is_null())[0]
        note += f" It lacks {rows.null_count():,}, such as {example}, whose attributes are blank."
    if unmatched := theirs.height - matched.height:
        note += f" Left out {count(unmatched, 'row')} of it with no transaction."
    notes.append(note)

    joined = [attributes.cells[name].gather(rows).alias(new) for name, new in plan.names.items()]
    cells = customers.cells.with_columns(joined)
    return replace(customers, cells=cells, header=tuple(cells.columns))


def _refuse_conflicts(matched: pl.DataFrame, attributes: Table, plan: Attributes) -> None:
    """A customer may be listed twice, but not with different attributes."""
    repeated = matched.filter(pl.col("key").is_duplicated())
    for name in plan.names:
        rows = repeated.with_columns(cell=attributes.cells[name].gather(repeated["row"]))
        differing = rows.filter(pl.n_unique("cell").over("key") > 1)
        if differing.height:
            first = differing["row"][0]
            raise ValueError(
                f"In {argument('customers')}, {attributes.cells[plan.key][first]} of row "
                f"{attributes.row_numbers[first]} has several rows that differ in {name!r}. Keep "
                "one row for each customer."
            )
