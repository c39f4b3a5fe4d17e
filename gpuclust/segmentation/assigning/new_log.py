"""Summing up a new log by customer, as a model's own was."""

from dataclasses import replace
from datetime import date

from gpuclust.segmentation.assigning.match_columns import match_columns
from gpuclust.segmentation.assigning.new_table import NewTable, check_currency, reader_for
from gpuclust.segmentation.reading.attributes import (
    find_key,
    join_attributes,
    open_attributes,
    plan_attributes,
)
from gpuclust.segmentation.reading.customers import summarise
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.source import Source
from gpuclust.segmentation.reading.transactions import Log, as_date, read_log
from gpuclust.storage.schema import Attributes, Purchases, SegmentsModel
from gpuclust.tables.arguments import argument
from gpuclust.tables.text import count

_ENOUGH_OF_WINDOW = 0.9


def summarise_transactions(
    new: NewTable, plan: Purchases, history: "Source | None", as_of: date | str | None
) -> date:
    """Replace the transactions by a row for each customer. Returns the window's last day."""
    own_plan = _in_own_names(plan, new.reader)
    log = _read_log(new.model, new.reader, own_plan)
    if history is not None:
        log, own_plan = _with_history(new, log, own_plan, history)

    if as_of is not None:
        last_day = as_date(as_of)
    elif log.last_day == plan.last_date:
        last_day = plan.as_of  # so that the model's own transactions give its own segments
    else:
        last_day = log.last_day
    customers = summarise(log, own_plan, last_day, new.reader.notes)
    new.reader = replace(new.reader, table=customers)

    days_covered = (last_day - log.first_day).days + 1
    if days_covered < _ENOUGH_OF_WINDOW * plan.window_days:
        new.warnings.append(
            f"The transactions cover {count(days_covered, 'day')} of the model's "
            f"{plan.window_days:,}, so customers with earlier purchases look smaller than they "
            f"are. Add the earlier transactions with {argument('history')}."
        )
    return last_day


def add_attributes(
    new: NewTable,
    plan: Purchases,
    source: "Source | None",
    sheet: str | int | None,
    allow_missing: bool,
) -> None:
    """Join the table of customers, which the model needs if it has a feature from one."""
    planned = plan.attributes.names if plan.attributes else {}
    if source is None:
        needed = [one.column for one in new.model.features if one.column in planned.values()]
        if needed and not allow_missing:
            raise ValueError(
                f"The model takes {', '.join(needed)} from a table of customers. Pass it in "
                f"{argument('customers')}."
            )
        return
    customers = new.reader.table
    attributes = open_attributes(source, sheet, new.reader.options, new.reader.notes)
    if planned:
        own_names = match_columns(attributes.cells.columns, list(planned)).table_names
        names = {own_names[name]: planned[name] for name in planned if name in own_names}
        joined = Attributes(key=find_key(attributes, customers), names=names)
    else:
        joined = plan_attributes(attributes, customers)
    customers = join_attributes(customers, attributes, joined, new.reader.notes)
    new.reader = replace(new.reader, table=customers)


def _with_history(
    new: NewTable, log: Log, plan: Purchases, history: Source
) -> tuple[Log, Purchases]:
    """The log after its history, and the plan without the summaries that the history lacks."""
    reader = reader_for(new.model, history, new.reader.options)
    earlier_plan = _in_own_names(plan, reader)
    earlier = _read_log(new.model, reader, earlier_plan)
    new.reader.notes += [f"In the history: {note}" for note in reader.notes]
    if lacking := log.count_lacking(earlier):
        new.warnings.append(
            f"Left out {count(lacking, 'transaction')} of the history that the new table "
            f"lacks: the history counts only before that table's first day, {log.first_day}."
        )
    in_both = [summary.names for summary in earlier_plan.summaries]
    partial = [one for one in plan.summaries if one.how != "last" and one.names not in in_both]
    for summary in partial:
        new.warnings.append(
            f"The history lacks {summary.column}, so that cannot be summed up over all the "
            "purchases, and is left out."
        )
    whole = [summary for summary in plan.summaries if summary not in partial]
    return log.preceded_by(earlier), plan.model_copy(update={"summaries": whole})


def _in_own_names(plan: Purchases, reader: ColumnReader) -> Purchases:
    """The plan in the spelling of the reader's table, without the summaries of absent columns."""
    columns = reader.table.cells.columns
    needed = [plan.customer, plan.date, *plan.amount]
    if plan.invoice:
        needed.append(plan.invoice)
    table_names, complaint = match_columns(columns, needed)
    if complaint:
        raise ValueError(f"The model was made from transactions. {complaint}")
    summaries = [summary for summary in plan.summaries if summary.names]
    table_names |= match_columns(columns, [summary.column for summary in summaries]).table_names
    renamed = {
        "customer": table_names[plan.customer],
        "date": table_names[plan.date],
        "amount": [table_names[name] for name in plan.amount],
        "invoice": table_names[plan.invoice] if plan.invoice else None,
        "summaries": [
            summary.model_copy(update={"column": table_names[summary.column]})
            for summary in summaries
            if summary.column in table_names
        ],
    }
    return plan.model_copy(update=renamed)


def _read_log(model: SegmentsModel, reader: ColumnReader, plan: Purchases) -> Log:
    """`plan` is the model's, in the names of the reader's table."""
    assert model.transactions is not None
    log = read_log(reader, plan.customer, plan.date, plan.amount, plan.anonymous)
    for fitted_name, name in zip(model.transactions.amount, plan.amount, strict=True):
        check_currency(model, fitted_name, reader, name)
    return log.with_invoices(plan.invoice).with_values(reader, plan.summaries)
