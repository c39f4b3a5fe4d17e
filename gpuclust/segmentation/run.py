"""`segment`: from a table to explained segments."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gpuclust.backend.settings import config
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.assigning.drift import FAR_SHARE
from gpuclust.segmentation.fitting.choose_segments import choose_segments
from gpuclust.segmentation.fitting.encoding import encode, gap_notes, learn
from gpuclust.segmentation.fitting.placement import place, unplaced_notes
from gpuclust.segmentation.model import SegmentModel
from gpuclust.segmentation.options import FEWEST_ROWS, MOST_COLUMNS, Options, Reading
from gpuclust.segmentation.profiling.measures import Groups
from gpuclust.segmentation.profiling.names import name_segments
from gpuclust.segmentation.profiling.profiles import describe
from gpuclust.segmentation.reading.columns import Reader
from gpuclust.segmentation.reading.transactions import MEASURES, plan_purchases, summarise
from gpuclust.segmentation.reporting.findings import findings
from gpuclust.segmentation.reporting.folder import keep_edited_names, write_folder
from gpuclust.segmentation.reporting.summary import summary
from gpuclust.segmentation.roles.assign_roles import Roles, assign_roles
from gpuclust.segmentation.roles.repeated_customers import refuse_transactions, repeat_notes
from gpuclust.storage.schema import Purchases, Segment, SegmentsModel, width_of
from gpuclust.tables.text import count

_SHOWN_ROWS = 3000


class Segmentation(Analysis):
    """Segments with their explanation. Printing it gives the command's summary."""

    @property
    def findings(self) -> list[str]:
        """The conclusions, as sentences."""
        return findings(self)

    def charts(self) -> dict[str, Any]:
        """The report's matplotlib figures, by name."""
        from gpuclust.segmentation.reporting.charts import draw_charts

        return {chart.name: chart.figure for chart in draw_charts(self)}

    def save(self, folder: str | PathLike[str]) -> "Segmentation":
        """Write the tables, charts, model and report into a folder: all of them, or none.

        If the folder holds a model of the same segments whose names were edited, they are kept.
        Returns the segmentation as it was written.
        """
        named = keep_edited_names(self, Path(folder))
        write_folder(named, Path(folder))
        return named

    def __repr__(self) -> str:
        return summary(self)


def segment(table: Any, *, backend: str | None = None, **options: Any) -> Segmentation:
    """Segment customers, and explain the segments.

    Columns are given by name or by position from 1, in a list or between commas.

    Args:
        table: A path, or a pandas or Polars data frame.
        features: The only columns to segment on. By default, the measurements.
        describe: Columns to compare across segments, but not to segment on.
        outcome: The same for results such as churn, which lead the findings.
        ignore: Columns to leave unread.
        categories: Columns whose numbers are codes.
        id: The column that names a customer.
        value: The columns whose sum is a customer's worth.
        customer, date: With `amount`, or with `quantity` and `price`, the columns of a log of
            transactions, from which recency, frequency and monetary value are built.
        invoice: The column that tells purchases apart. Without one, a day is a purchase.
        as_of: The day at which recency is measured. By default, that of the last transaction.
        window: The days up to then that count. By default, all.
        each_row: Segment the rows as they are, even if they look like transactions.
        k: The number of segments. By default it is chosen, from `min_k` (1) to `max_k` (8), so that
            each segment holds at least `min_share` (0.05) of the rows.
        seed_from: "ward", "complete" or "average", to start K-means from that linkage's cut.
        seed: The same seed gives the same segments.
        separator, header_row, encoding, sheet, decimal, date_order: How to read the table, where
            that cannot be found from it.
        backend: "auto", "numpy" or "cupy".

    Raises:
        ValueError: The table is ambiguous, past a limit, or has nothing to segment on.
    """
    reading, chosen = Reading.taken_from(options), Options(**options)
    data = reading.open(table)
    if data.cells.width > MOST_COLUMNS:
        raise ValueError(
            f"The table has {data.cells.width:,} columns, and the limit is {MOST_COLUMNS:,}. Keep "
            "those that describe the customers."
        )
    reader, plan = Reader(data, reading, notes=[*data.notes]), None
    if chosen.for_transactions:
        plan, log = plan_purchases(reader, chosen)
        reader = replace(reader, table=summarise(log, plan, plan.as_of, reader.notes))
        roles = assign_roles(reader, chosen, MEASURES)
    else:
        if not chosen.each_row:
            refuse_transactions(data)
        _check_rows(data.cells.height)
        roles = assign_roles(reader, chosen)
        reader.notes += [] if chosen.each_row else repeat_notes(roles)
    with config(backend=backend):
        return _analyse(table, reader, roles, plan, chosen)


def _check_rows(rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise ValueError(
            f"Segments need at least {FEWEST_ROWS} customers, and the table has values for "
            f"{count(rows, 'customer')}."
        )


def _analyse(
    source: Any, reader: Reader, roles: Roles, plan: Purchases | None, options: Options
) -> Segmentation:
    columns = [role.column for role in roles.used_as("feature")]
    features = learn(columns)
    encoded = encode(features, columns)
    _check_rows(int(encoded.placed.sum()))
    points = encoded.points if encoded.placed.all() else encoded.points[encoded.placed]
    choice = choose_segments(points, list(map(width_of, features)), options)
    placement = place(encoded, choice.centres)
    groups = Groups.of(placement.labels, len(choice.centres), options.seed)
    drawn = np.random.default_rng(options.seed).permutation(groups.sample)[:_SHOWN_ROWS]
    shown = encoded.points[drawn], placement.labels[drawn]
    far = np.quantile(placement.distances[encoded.placed], 1 - FAR_SHARE, method="higher")
    notes = [*reader.notes, *unplaced_notes(reader.table, encoded.placed), *gap_notes(features)]
    del encoded, points
    profiles, measures = describe(reader.table, roles, placement, groups, choice.stability)
    names = name_segments(measures, len(profiles), [column.name for column in roles.value])
    stored = SegmentsModel(
        segments=[
            Segment(name=name, suggested=name, share=profile.share, centre=centre)
            for name, profile, centre in zip(names, profiles, choice.centres.tolist(), strict=True)
        ],
        features=features,
        identifier=roles.identifier.name if roles.identifier else None,
        transactions=plan,
        decimal=reader.reading.decimal,
        date_orders=reader.orders,
        far=float(far),
    )
    model = SegmentModel(stored)
    return Segmentation(
        source,
        reader.table,
        options,
        roles,
        model,
        placement,
        profiles,
        measures,
        choice,
        notes,
        shown,
    )
