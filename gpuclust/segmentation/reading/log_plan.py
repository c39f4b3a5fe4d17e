"""Planning how a log becomes a table of customers, from the options and the log itself."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple, get_args

from gpuclust.backend.settings import check_choice
from gpuclust.segmentation.options import Options
from gpuclust.segmentation.reading.attributes import (
    join_attributes,
    open_attributes,
    plan_attributes,
)
from gpuclust.segmentation.reading.customers import computed_columns, share_columns, summarise
from gpuclust.segmentation.reading.invoices import (
    invoice_by_values,
    lines_of_some_customers,
    named_invoice,
)
from gpuclust.segmentation.reading.log_checks import anonymous_ids, check_signs, usual_last_day
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.summaries import Requests, choose_summaries
from gpuclust.segmentation.reading.transactions import Log, as_date, read_log
from gpuclust.storage.schema import CustomerMeasure, How, Purchases
from gpuclust.tables.arguments import argument
from gpuclust.tables.columns import find_listed, find_mentioned
from gpuclust.tables.headings import folded

_LIST_OPTIONS = ("features", "describe", "outcome", "ignore", "categories", "value")


class LogCustomers(NamedTuple):
    """A log's customers.

    Attributes:
        reader: Has a row for each.
        plan: How they were made from the log.
        options: The user's, with the log's columns replaced by those that were made from them.
    """

    reader: ColumnReader
    plan: Purchases
    options: Options


def read_customers(reader: ColumnReader, options: Options) -> LogCustomers:
    """Sum up the reader's log by customer, and join their attributes, as the options say."""
    attributes = None
    if options.customers is not None:
        sheet = options.customers_sheet
        attributes = open_attributes(options.customers, sheet, reader.options, reader.notes)
    elif options.customers_sheet is not None:
        raise ValueError(f"{argument('customers_sheet')} needs {argument('customers')}.")
    plan, log = _plan_purchases(reader, options, attributes.cells.columns if attributes else [])
    customers = summarise(log.with_values(reader, plan.summaries), plan, plan.as_of, reader.notes)
    if attributes is not None:
        joined = plan_attributes(attributes, customers)
        customers = join_attributes(customers, attributes, joined, reader.notes)
        plan = plan.model_copy(update={"attributes": joined})
    reader = replace(reader, table=customers, computed=computed_columns(plan))
    return LogCustomers(reader, plan, _for_customers(options, plan, customers.cells.columns))


def log_settings(plan: Purchases) -> dict[str, object]:
    """The options that make this plan again, with nothing left to be found."""
    factors = ["amount"] if len(plan.amount) == 1 else ["quantity", "price"]
    return {
        "customer": plan.customer,
        "date": plan.date,
        **dict(zip(factors, plan.amount, strict=True)),
        "invoice": plan.invoice or "",
        "anonymous": plan.anonymous,
        "as_of": plan.as_of,
        "window": plan.window_days,
        "summaries": {summary.column: summary.how for summary in plan.summaries},
    }


def _plan_purchases(
    reader: ColumnReader, options: Options, attribute_names: list[str]
) -> tuple[Purchases, Log]:
    """Read the log that the options describe, and fix its reference date, window and summaries."""
    factors = _factors_of_amount(options)
    if not (options.customer and options.date and factors):
        raise ValueError(
            f"Transactions need {argument('customer')}, {argument('date')}, and either "
            f"{argument('amount')} or both {argument('quantity')} and {argument('price')}."
        )
    customer = reader.find_one(options.customer, "customer")
    day = reader.find_one(options.date, "date")
    amount = [reader.find_one(str(item), option) for option, item in factors.items()]
    others = [name for name in reader.table.cells.columns if name not in (customer, day, *amount)]
    anonymous = _anonymous(reader, options, customer)
    log = read_log(reader, customer, day, amount, anonymous)
    check_signs(reader, log, amount)
    invoice = _invoice_column(reader, options, log, others)
    log = log.with_invoices(invoice)

    measures = list(get_args(CustomerMeasure))
    requests = _requests(reader, options, attribute_names)
    if len(amount) == 2:
        quantity, price = amount
        requests = replace(requests, given={quantity: "sum", price: "omit", **requests.given})
        others += dict.fromkeys(amount)
    others = [name for name in others if name != invoice]
    as_of = usual_last_day(log) if options.as_of is None else as_date(options.as_of)
    days_covered = max((as_of - log.first_day).days + 1, 1)
    plan = Purchases(
        customer=customer,
        date=day,
        amount=amount,
        invoice=invoice,
        carried=[],
        window_days=min(options.window or days_covered, days_covered),
        as_of=as_of,
        last_date=log.last_day,
        refunds="any day",
        measures=measures,
        summaries=choose_summaries(reader, log, others, requests, taken=[customer, *measures]),
        anonymous=anonymous,
    )
    return plan, log


def _factors_of_amount(options: Options) -> dict[str, str]:
    """The columns whose product is the amount, by option. Empty if the options do not add up."""
    offered = {"amount": options.amount, "quantity": options.quantity, "price": options.price}
    given = {option: item for option, item in offered.items() if item is not None}
    return given if list(given) in (["amount"], ["quantity", "price"]) else {}


def _anonymous(reader: ColumnReader, options: Options, customer: str) -> list[str]:
    """The IDs that stand for no one customer, in lower case: those given, or those found."""
    if options.anonymous is None:
        ids = anonymous_ids(reader.table.cells[customer])
    else:
        ids = [str(given).strip().lower() for given in options.anonymous]
    if ids:
        reader.notes.append(f"{customer}: {' or '.join(map(repr, ids))} is taken as no customer.")
    return ids


def _invoice_column(
    reader: ColumnReader, options: Options, log: Log, names: list[str]
) -> str | None:
    """The column that was given, or that is found among these. An empty name says there is none."""
    if options.invoice is not None:
        return reader.find_one(options.invoice, "invoice") if options.invoice else None
    if named := named_invoice(names):
        return named
    return invoice_by_values(reader, lines_of_some_customers(log.lines), names) if names else None


def _requests(reader: ColumnReader, options: Options, attribute_names: list[str]) -> Requests:
    """What the options say about the log's own columns, rather than about the joined ones."""
    given: dict[str, How] = {}
    for item, how in (options.summaries or {}).items():
        check_choice(f"The summary of {item!r}", how, get_args(How))
        found = find_mentioned(reader.table.cells.columns, [item])
        given |= dict.fromkeys(found, how)
        if not found and how != "omit":  # the settings may be those of another month's log
            reader.notes.append(f"The summaries list {item}, which the log lacks.")

    joined = set(map(folded, attribute_names))
    names = [name for name in reader.table.cells.columns if folded(name) not in joined]
    options_of = defaultdict(list)
    for option in (*_LIST_OPTIONS, "id", "weights"):
        for name in find_mentioned(names, getattr(options, option) or ()):
            options_of[name].append(option)
    return Requests(given, options_of)


def _for_customers(options: Options, plan: Purchases, names: list[str]) -> Options:
    """The options, with each column of the log replaced by the customers' columns made from it."""
    made_from = {summary.column: summary.names for summary in plan.summaries}
    if len(plan.amount) == 1:
        made_from[plan.amount[0]] = ["monetary"]
    made_from |= {name: [name] for name in names}
    known = list(dict.fromkeys([*names, *made_from]))  # positions count the customers' columns

    lists = {}
    for option in _LIST_OPTIONS:
        listed = getattr(options, option)
        if listed is not None:
            found = find_listed(known, listed, option)
            lists[option] = [name for item in found for name in made_from[item]]
    if "categories" in lists:  # codes that became shares are numbers again
        shares = share_columns(plan)
        lists["categories"] = [name for name in lists["categories"] if name not in shares]
    changes: dict[str, Any] = {option: listed or None for option, listed in lists.items()}
    return replace(options, **changes)
