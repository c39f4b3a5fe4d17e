"""`segment`: from a table to explained segments, stage by stage."""

from typing import NamedTuple, Unpack

import numpy as np

from gpuclust.backend.settings import config
from gpuclust.segmentation.analysis import ShownRows
from gpuclust.segmentation.fitting.choose_segments import (
    ChosenSegments,
    Respondents,
    choose_segments,
    outlier_notes,
)
from gpuclust.segmentation.fitting.encoding import encode
from gpuclust.segmentation.fitting.placement import Placement, place, unplaced_notes
from gpuclust.segmentation.fitting.preparation import gap_notes, learn_features
from gpuclust.segmentation.fitting.skips import find_skippers, marking_skips
from gpuclust.segmentation.fitting.solutions import Solution, neighbouring_solutions
from gpuclust.segmentation.model import SegmentModel
from gpuclust.segmentation.options import (
    FEWEST_ROWS,
    MOST_COLUMNS,
    Options,
    ReadOptions,
    SegmentKeywords,
    split_keywords,
)
from gpuclust.segmentation.profiling.measures import measure_columns
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.profiling.names import name_segments
from gpuclust.segmentation.profiling.profiles import profile_segments
from gpuclust.segmentation.reading.customers import share_columns
from gpuclust.segmentation.reading.log_plan import read_customers
from gpuclust.segmentation.reading.notation import needed_notations
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.source import Source, open_source
from gpuclust.segmentation.reading.tick_lists import with_listed_boxes
from gpuclust.segmentation.result import Segmentation
from gpuclust.segmentation.roles.assign_roles import assign_roles
from gpuclust.segmentation.roles.repeated_customers import refuse_transactions, repeat_notes
from gpuclust.segmentation.roles.role import Roles
from gpuclust.segmentation.settings import Settings, SettingsSource, edited_names, read_settings
from gpuclust.storage.schema import Feature, Purchases, Segment, SegmentsModel
from gpuclust.tables.text import count

_SHOWN_ROWS = 3000


def segment(
    table: Source,
    *,
    settings: SettingsSource | None = None,
    backend: str | None = None,
    **options: Unpack[SegmentKeywords],
) -> Segmentation:
    """Segment customers, and explain the segments.

    Each column gets a role from its name and its values. The features are scaled, the number of
    segments is chosen, K-means finds them, and each gets a profile, a rule and a name.

    Columns are given by name or by position from 1: several in a list, or between commas.

    Parameters
    ----------
    table : str, path or data frame
        A text table, a workbook or a Parquet file, or a pandas or Polars frame. It has a row for
        each customer, or for each transaction.
    settings : str, path or mapping, optional
        A ``settings.toml`` as an earlier run wrote it and you edited it, or a mapping with its
        keys. It gives each column's role, kind, label, unit, answers, missing codes and weight,
        the number of segments and their names. The other parameters override it.
    backend : {"auto", "numpy", "cupy"}, optional
        Where to compute. By default, as `config` says.
    **options
        Any of the other parameters.

    Returns
    -------
    Segmentation
        The segments and their explanation. Print it, or save it as a report.

    Other Parameters
    ----------------
    features : columns, optional
        The only columns to segment on. By default, the measurements.
    describe : columns, optional
        Columns to compare across segments, but not to segment on.
    outcome : columns, optional
        The same for results such as churn, which lead the findings.
    ignore : columns, optional
        Columns to leave unread.
    categories : columns, optional
        Columns whose numbers are codes.
    id : column, optional
        The column that names a customer.
    weights : column, optional
        The column of sampling weights. By default it is found.
    value : columns, optional
        The columns whose sum is a customer's worth.
    customer, date : column, optional
        Who bought and when, in a log of transactions. Recency, frequency and monetary value are
        built from the log as the features. Order value, tenure, return share and summaries of its
        other columns describe the segments, and may be named in `features`.
    amount, quantity, price : column, optional
        For how much: either `amount`, or the other two.
    invoice : column, optional
        The column that tells purchases apart. By default it is found. Without one, or with "",
        a day is a purchase.
    anonymous : list of str, optional
        The IDs that stand for no one customer, such as "Guest". By default they are found.
    as_of : date or str, optional
        The day at which recency is measured. By default, that of the last transaction.
    window : int, optional
        The days up to then that count. By default, all.
    summaries : mapping of str to str, optional
        How to sum up a log's other columns by customer: "sum", "sum_by_invoice", "mean", "shares"
        (of the spend), "ever", "last" or "omit". By default each is chosen from the column.
    customers : str, path or data frame, optional
        A table of attributes, with a row for each customer, to join to a log's customers.
    customers_sheet : str or int, optional
        The sheet of that table, if it is in a workbook with several.
    each_row : bool, default False
        Segment the rows as they are, even if they look like transactions.
    k : int, optional
        The number of segments, up to 20. By default it is chosen.
    min_k, max_k : int, default 1 and 8
        The range in which it is chosen.
    min_share : float, default 0.05
        The least share of the rows in a segment, when their number is chosen.
    seed_from : {"ward", "complete", "average"}, optional
        Start K-means from a cut of this linkage.
    seed : int, default 0
        The same seed gives the same segments.
    separator : str, optional
        What separates the cells of a text table. By default it is found.
    header_row : int, optional
        The row that holds the names, from 1, or 0 for none. By default it is found.
    encoding : str, default "utf-8"
        The encoding of a text table.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1. By default, its only table.
    decimal : {".", ","}, optional
        The decimal mark, where the cells do not show it.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, where the cells do not show it.

    Raises
    ------
    ValueError
        If the table is ambiguous, is past a limit, or has nothing to segment on.

    See Also
    --------
    load_model : Read a saved model, to put new customers in these segments.

    Examples
    --------
    >>> import gpuclust
    >>> import polars as pl
    >>> customers = pl.DataFrame({
    ...     "age": [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68],
    ...     "spend": [12, 15, 11, 14, 10, 13, 16, 80, 85, 82, 88, 84],
    ... })
    >>> result = gpuclust.segment(customers, k=2)
    >>> result.names
    ['Younger, low spend', 'Older, high spend']
    >>> result.labels.tolist()
    [0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1]
    """
    saved = read_settings(settings)
    read_options, choices = split_keywords(saved.overridden_by(options))
    reader, plan, choices = _read_customers(table, read_options, choices)
    roles = assign_roles(reader if plan else with_listed_boxes(reader), choices, saved.columns)
    if plan is None and not choices.each_row:
        reader.notes += repeat_notes(roles)
    with config(backend=backend):
        fitted = _fit(roles, choices, k_is_saved=options.get("k") is None)
    result = _explain(table, saved, choices, reader, plan, roles, fitted)
    return result.renamed(edited_names(saved.segments, result.model.stored.segments, result.notes))


def _read_customers(
    source: Source, read_options: ReadOptions, options: Options
) -> tuple[ColumnReader, Purchases | None, Options]:
    """A table with a row for each customer and, if it was made from transactions, how.

    The options come back naming that table's columns.
    """
    table = open_source(source, read_options)
    if table.cells.width > MOST_COLUMNS:
        raise ValueError(
            f"The table has {table.cells.width:,} columns, and the limit is {MOST_COLUMNS:,}. Keep "
            "those that describe the customers."
        )
    reader = ColumnReader(table, read_options, notes=list(table.notes))
    if options.for_transactions:
        return read_customers(reader, options)
    if not options.each_row:
        refuse_transactions(reader)
    _check_enough_rows(table.cells.height)
    return reader, None, options


def _check_enough_rows(rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise ValueError(
            f"Segments need at least {FEWEST_ROWS} customers, and the table has values for "
            f"{count(rows, 'customer')}."
        )


class _Fitted(NamedTuple):
    """What the later stages need of the fit. The points are not in it, to free their memory."""

    features: list[Feature]
    choice: ChosenSegments
    placement: Placement
    membership: Membership
    shown: ShownRows
    solutions: list[Solution]


def _fit(roles: Roles, options: Options, k_is_saved: bool) -> _Fitted:
    weights = roles.row_weights
    columns = [role.column for role in roles.used_as("feature")]
    features = learn_features(roles.used_as("feature"), weights)
    is_skipper = find_skippers(features, columns, weights, options)
    if is_skipper is not None:
        features = marking_skips(features)
    encoded = encode(features, columns)
    is_fitted = encoded.has_values if weights is None else encoded.has_values & (weights > 0)
    _check_enough_rows(int(is_fitted.sum()))
    rows = Respondents(encoded.points, weights, is_skipper).where(is_fitted)
    choice = choose_segments(rows, features, options, k_is_saved)
    placement = place(encoded, choice.centres)

    membership = Membership.of(
        placement.labels, len(choice.centres), options.seed, roles.row_weights
    )
    drawn = np.random.default_rng(options.seed).permutation(membership.sample)[:_SHOWN_ROWS]
    shown = ShownRows(encoded.points[drawn], placement.labels[drawn])
    solutions = neighbouring_solutions(
        choice, features, encoded.points, membership.sample, roles.row_weights
    )
    return _Fitted(features, choice, placement, membership, shown, solutions)


def _explain(
    source: Source,
    settings: Settings,
    options: Options,
    reader: ColumnReader,
    plan: Purchases | None,
    roles: Roles,
    fitted: _Fitted,
) -> Segmentation:
    """Profile and name the segments, and put the result together."""
    features, choice, placement, membership, shown, solutions = fitted
    table = reader.table
    feature_columns = [role.column for role in roles.used_as("feature")]
    compared = roles.used_as("outcome", "feature", "descriptive")
    measures = measure_columns(compared, membership, [] if plan is None else share_columns(plan))
    profiles = profile_segments(table, roles, placement, membership, measures, choice.stability)
    names = name_segments(measures, membership.k, [column.name for column in roles.value])
    shares = placement.shares(membership.k, roles.row_weights).tolist()
    stored = SegmentsModel(
        segments=[
            Segment(name=name, suggested=name, share=share, centre=centre)
            for name, share, centre in zip(names, shares, choice.centres.tolist(), strict=True)
        ],
        features=features,
        identifier=roles.identifier.name if roles.identifier else None,
        transactions=plan,
        decimal=reader.options.decimal,
        date_orders=reader.date_orders,
        notations=needed_notations(reader.notations, features, plan),
        far=placement.far_distance(),
        sampling_weight=roles.weight_column.name if roles.weight_column else None,
    )
    return Segmentation(
        source=source,
        data=table,
        settings=settings,
        read_options=reader.options,
        options=options,
        column_roles=roles,
        model=SegmentModel(stored),
        placement=placement,
        segments=profiles,
        measures=measures,
        choice=choice,
        solutions=solutions,
        notes=[
            *reader.notes,
            *unplaced_notes(table, placement),
            *outlier_notes(choice),
            *gap_notes(features, feature_columns),
        ],
        shown=shown,
    )
