"""Encoding the features in SQL and finding the nearest centre, as `fitting.encoding` does."""

from collections.abc import Mapping
from itertools import chain
from statistics import mode

import numpy as np

from gpuclust.segmentation.fitting.encoding import AnswerTable, answer_table, places_blank_rows
from gpuclust.segmentation.fitting.placement import centres_of
from gpuclust.segmentation.reading.answers import NOT_REACHED, TICKED
from gpuclust.segmentation.reading.columns import NO_CODE
from gpuclust.segmentation.reading.customers import computed_columns
from gpuclust.segmentation.sql.cells import Answers, Wanted, add_reading, is_blank
from gpuclust.segmentation.sql.dates import Calendar
from gpuclust.segmentation.sql.log import add_customers
from gpuclust.segmentation.sql.syntax import (
    ROW,
    Query,
    case,
    double,
    quoted_name,
    quoted_text,
    replaced,
    unchanged,
)
from gpuclust.segmentation.sql.tables import Tables, add_numbered
from gpuclust.storage.schema import (
    Feature,
    ListedBox,
    Notation,
    NumberFeature,
    SegmentsModel,
    listed_box,
    unreached_if_blank,
)
from gpuclust.tables.table import unused_names

_HEADING = """\
-- Gives each customer the segment of a gpuclust model. For SQLite 3.35 or later, and DuckDB.
-- A customer with no value in any feature gets NULL.
"""
_VELTKAMP = 2**29 + 1  # splits a float64 after the 24 bits of a float32


def segments_query(model: SegmentsModel, tables: Tables) -> str:
    """The query that gives a table's rows, or a log's customers, with their segments."""
    query = Query(taken=[tables.rows, tables.attributes])
    plan = model.transactions
    if plan is None:
        rows = add_numbered(query, "input", tables.rows)
    else:
        rows = add_customers(query, model, plan, tables)
        tables = tables._replace(columns={})  # that step has the model's own names
    features = {f"feature{at}": feature for at, feature in enumerate(model.features, start=1)}
    wanted = {alias: _wanted(feature, model, tables) for alias, feature in features.items()}
    source, wanted = _with_dropouts(query, rows, features, wanted, tables)
    values = add_reading(query, "feature", source, wanted)
    points, coordinates = _add_points(query, values, features)
    nearest = _add_nearest(query, points, coordinates, model)

    known = [*(feature.column for feature in model.features), *tables.columns.values()]
    number, name = map(quoted_name, unused_names(known, ["segment", "segment_name"]))
    statement = (
        f"SELECT t.*, n.segment AS {number}, n.name AS {name}\n"
        f"FROM {rows} AS t\n"
        f"LEFT JOIN {nearest} AS n ON n.{ROW} = t.{ROW}\n"
        f"ORDER BY t.{ROW}"
    )
    return _HEADING + query.ending_in(statement)


def _wanted(feature: Feature, model: SegmentsModel, tables: Tables) -> Wanted:
    cell = tables.cell(feature.column)
    if box := listed_box(feature):
        cell = _tick_of(box, tables.cell(box.column))
    if not isinstance(feature, NumberFeature):
        return Wanted(cell, Answers(answer_table(feature).answers))
    if feature.type == "date":
        usual = [feature.fill, *feature.edges]
        order = model.date_orders.get(feature.column)
        return Wanted(cell, Calendar(order, min(usual), max(usual), feature.last_year))
    if model.transactions and feature.column in computed_columns(model.transactions):
        return Wanted(f"CAST({cell} AS DOUBLE)")
    return Wanted(cell, model.notations.get(feature.column, Notation()))


def _with_dropouts(
    query: Query,
    rows: str,
    features: Mapping[str, Feature],
    wanted: Mapping[str, Wanted],
    tables: Tables,
) -> tuple[str, dict[str, Wanted]]:
    """The step to read the cells from, and those cells with `NOT_REACHED` in a dropout's boxes."""
    flags: dict[tuple[str, ...], str] = {}
    marked = dict(wanted)
    for alias, feature in features.items():
        if rest := tuple(unreached_if_blank(feature)):
            flag = flags.setdefault(rest, f"segment_dropout{len(flags) + 1}")
            own = f"CAST({wanted[alias].cell} AS TEXT)"
            cell = case([(f"t.{flag}", quoted_text(NOT_REACHED))], own)
            marked[alias] = wanted[alias]._replace(cell=cell)
    if not flags:
        return rows, marked
    conditions = {
        flag: "\n      AND ".join(is_blank(tables.cell(name)) for name in rest)
        for rest, flag in flags.items()
    }
    comment = "Whether a row stops before a question with tick boxes."
    step = query.select("dropouts", comment, unchanged("t.*") | conditions, f"FROM {rows} AS t")
    return step, marked


def _tick_of(box: ListedBox, cell: str) -> str:
    """A tick where a cell such as "Golf;Wine" lists the box."""
    mark = quoted_text(box.separator)
    items = replaced(f"trim(CAST({cell} AS TEXT), ' ')", {f"{box.separator} ": box.separator})
    item = quoted_text(f"{box.separator}{box.item}{box.separator}")
    return case([(f"instr({mark} || {items} || {mark}, {item}) > 0", quoted_text(TICKED))])


def _add_points(
    query: Query, values: str, features: Mapping[str, Feature]
) -> tuple[str, list[str]]:
    """Add the steps from the features' values to points. Returns the last, and its coordinates."""
    scores = {}
    limited = {}
    coordinates = []
    has_value = []
    for alias, feature in features.items():
        if isinstance(feature, NumberFeature):
            number = _without_codes(alias, feature)
            scores[alias] = _z_score(f"coalesce({number}, {double(feature.fill)})", feature)
            limited[alias] = _limited(alias, feature)
            coordinates.append(f"{alias} * {_VELTKAMP} - ({alias} * {_VELTKAMP} - {alias})")
            has_value.append(f"{number} IS NOT NULL")
        else:
            table = answer_table(feature)
            scores[alias] = limited[alias] = alias
            coordinates += _coordinates_of_answers(alias, table)
            has_value += _gives_value(alias, table)

    clauses = [f"FROM {values}"]
    if not places_blank_rows(list(features.values())):
        clauses.append("WHERE " + "\n    OR ".join(has_value))
    comment = "Numbers as z-scores. A missing one counts as the median."
    step = query.select("scores", comment, unchanged(ROW) | scores, *clauses)
    comment = "Z-scores within their limits, and with their weights."
    step = query.select("limited", comment, unchanged(ROW) | limited, f"FROM {step}")
    named = {f"x{number}": value for number, value in enumerate(coordinates, start=1)}
    comment = "The coordinates, rounded to 32-bit floats as the model's are."
    return query.select("points", comment, unchanged(ROW) | named, f"FROM {step}"), list(named)


def _without_codes(number: str, feature: NumberFeature) -> str:
    if not feature.no_answers:
        return number
    return case([(f"{number} NOT IN ({', '.join(map(double, feature.no_answers))})", number)])


def _z_score(number: str, feature: NumberFeature) -> str:
    if feature.log_unit is not None:
        number = f"sign({number}) * ln(1 + abs({number}) / {double(feature.log_unit)})"
    return f"({number} - {double(feature.mean)}) / {double(feature.spread)}"


def _limited(score: str, feature: NumberFeature) -> str:
    clip = double(feature.clip)
    limited = case([(f"abs({score}) > {clip}", f"sign({score}) * {clip}")], score)
    return limited if feature.weight == 1 else f"{limited} * {double(feature.weight**0.5)}"


def _coordinates_of_answers(position: str, table: AnswerTable) -> list[str]:
    """An expression for each coordinate, which lists the positions that lack its usual value."""
    blank = len(table.answers)
    positions = [*range(blank), blank, NO_CODE]
    expressions = []
    for values in np.vstack([table.coordinates, table.blank, table.other]).T.tolist():
        usual = mode(values)
        exceptions = [
            (str(at), double(value))
            for at, value in zip(positions, values, strict=True)
            if value != usual
        ]
        expressions.append(case(exceptions, double(usual), of=f"coalesce({position}, {blank})"))
    return expressions


def _gives_value(position: str, table: AnswerTable) -> list[str]:
    """The condition on which an answer gives its row a value, if there is one."""
    other = [NO_CODE] if table.other_counts_as_value else []
    listed = ", ".join(map(str, chain(np.flatnonzero(table.counts_as_value), other)))
    return [f"{position} IN ({listed})"] if listed else []


def _add_nearest(query: Query, points: str, coordinates: list[str], model: SegmentsModel) -> str:
    """Add the steps that give each row the `segment` and `name` of its nearest centre."""
    rows = []
    for number, centre in enumerate(centres_of(model).tolist()):
        name = quoted_text(model.segments[number].name)
        rows.append(f"    ({', '.join([str(number), name, *map(double, centre)])})")
    body = "  VALUES\n" + ",\n".join(rows)
    centres = query.add("centres", "The segments.", body, ["segment", "name", *coordinates])
    squares = "\n      + ".join(f"(p.{x} - c.{x}) * (p.{x} - c.{x})" for x in coordinates)
    order = f"{squares}, c.segment"
    ranking = query.select(
        "ranking",
        "The segments by their distance from each row. A tie goes to the lower number.",
        {
            ROW: f"p.{ROW}",
            "segment": "c.segment",
            "name": "c.name",
            "place": f"row_number() OVER (PARTITION BY p.{ROW} ORDER BY\n      {order})",
        },
        f"FROM {points} AS p CROSS JOIN {centres} AS c",
    )
    columns = unchanged("segment", "name")
    return query.lookup("nearest", "The first.", ROW, columns, f"FROM {ranking}", "WHERE place = 1")
