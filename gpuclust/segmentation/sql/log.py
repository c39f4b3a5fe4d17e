"""Summing up a log by customer in SQL, as `reading.purchases`, `customers` and `attributes` do.

Of the log's other columns and the attributes, only those that are features are read.
"""

from collections.abc import Mapping

from gpuclust.segmentation.reading.answers import TICKED, UNTICKED
from gpuclust.segmentation.reading.purchases import DECIMALS
from gpuclust.segmentation.sql.cells import Answers, Keys, Wanted, add_reading
from gpuclust.segmentation.sql.dates import Calendar, days_from_1970
from gpuclust.segmentation.sql.syntax import (
    ROW,
    Query,
    case,
    quoted_name,
    quoted_text,
    unchanged,
)
from gpuclust.segmentation.sql.tables import Tables, add_numbered
from gpuclust.storage.schema import Attributes, Notation, Purchases, SegmentsModel, Summary
from gpuclust.tables.calendar_days import HALF_CENTURY
from gpuclust.tables.numbers import MISSING


def add_customers(query: Query, model: SegmentsModel, plan: Purchases, tables: Tables) -> str:
    """Add the steps that end in a row for each customer, under the model's names."""
    features = [feature.column for feature in model.features]
    if carried := [name for name in features if name in plan.carried]:
        raise ValueError(
            f"This model of format 1 takes {carried[0]!r} from each customer's last row in a file, "
            "and a database has no such order. Segment the log again."
        )
    needed = [summary for summary in plan.summaries if set(summary.names) & set(features)]
    summaries = {f"value{number}": summary for number, summary in enumerate(needed, start=1)}
    lines = _add_lines(query, model, plan, summaries, tables)
    totals = _add_totals(query, lines, plan, summaries)
    purchases = _add_purchases(query, lines, plan)

    columns = {plan.customer: "t.id"}
    measures = _measures(plan)
    columns |= {name: measures[name] for name in plan.measures}
    for alias, summary in summaries.items():
        columns |= dict(zip(summary.names, _finished(alias, summary), strict=True))
    joins = [f"LEFT JOIN {purchases} AS p ON p.customer = t.customer"]
    if plan.attributes and (joined := _aliases_of_features(plan.attributes, features)):
        attributes = _add_attributes(query, totals, plan.attributes.key, joined, tables)
        joins.append(f"LEFT JOIN {attributes} AS a ON a.customer = t.customer")
        columns |= {plan.attributes.names[name]: f"a.{alias}" for name, alias in joined.items()}
    named = {ROW: f"t.{ROW}"} | {quoted_name(name): value for name, value in columns.items()}
    return query.select("buyers", "A row for each customer.", named, f"FROM {totals} AS t", *joins)


def _add_lines(
    query: Query,
    model: SegmentsModel,
    plan: Purchases,
    summaries: Mapping[str, Summary],
    tables: Tables,
) -> str:
    """The transactions up to the window's last day, with their `days_ago`."""

    def number(column: str) -> Wanted:
        return Wanted(tables.cell(column), model.notations.get(column, Notation()))

    as_of = days_from_1970(plan.as_of)
    last_date = days_from_1970(plan.last_date)
    order = model.date_orders.get(plan.date)
    first_day = as_of - plan.window_days
    last_year = plan.last_date.year + HALF_CENTURY
    calendar = Calendar(order, first_day, last_date, last_year, takes_unix_times=True)
    factors = {f"factor{at}": number(name) for at, name in enumerate(plan.amount, start=1)}
    invoice = Wanted(tables.cell(plan.invoice), Keys([""])) if plan.invoice else Wanted("NULL")
    anonymous = [key + zeros for key in plan.anonymous for zeros in ("", ".0")]
    wanted = {
        "id": Wanted(tables.cell(plan.customer)),
        "customer": Wanted(tables.cell(plan.customer), Keys([*MISSING, *anonymous])),
        "invoice": invoice,
        "day": Wanted(tables.cell(plan.date), calendar),
        **factors,
    }
    for alias, summary in summaries.items():
        if summary.how == "last":
            wanted[alias] = Wanted(tables.cell(summary.column))
        elif summary.categories:
            wanted[alias] = Wanted(tables.cell(summary.column), Answers(summary.categories))
        else:
            wanted[alias] = number(summary.column)
    values = add_reading(query, "log", add_numbered(query, "log", tables.rows), wanted)

    amount = " * ".join(factors)
    is_whole = f"customer IS NOT NULL AND day IS NOT NULL AND {amount} IS NOT NULL"
    last_day = "max(day)"
    if as_of != last_date:  # so that the model's own transactions give its own segments
        last_day = case([(f"max(day) = {last_date}", str(as_of))], last_day)
    period = query.select(
        "period",
        "The window's last day, from 1970: the log's last. To fix another, change it here.",
        {"last_day": last_day},
        f"FROM {values}",
        f"WHERE {is_whole}",
    )
    return query.select(
        "lines",
        "The transactions up to then that have a customer, a date and an amount.",
        unchanged(ROW, "id", "customer", "invoice")
        | {"days_ago": "last_day - day", "amount": amount}
        | {alias: _line_value(alias, summary) for alias, summary in summaries.items()},
        f"FROM {values} CROSS JOIN {period}",
        f"WHERE {is_whole} AND day <= last_day",
    )


def _line_value(alias: str, summary: Summary) -> str:
    if summary.how == "sum_by_invoice":
        return f"{alias} / count({alias}) OVER (PARTITION BY customer, invoice, day)"
    if summary.how == "last":
        latest_filled = f"coalesce(CAST({alias} AS TEXT), '') = '', day DESC, {ROW} DESC"
        return f"first_value({alias}) OVER (PARTITION BY customer ORDER BY {latest_filled})"
    return alias


def _add_purchases(query: Query, lines: str, plan: Purchases) -> str:
    """Each customer's `recency`, `frequency` and `tenure`, from the purchases that stand."""
    total = _rounded("sum(amount)")
    daily = query.select(
        "daily",
        "The total of each invoice on each day.",
        unchanged("customer", "invoice", "days_ago") | {"amount": total},
        f"FROM {lines}",
        "GROUP BY customer, invoice, days_ago",
    )
    billed = "CASE WHEN amount > 0 THEN days_ago END"
    baskets = query.select(
        "baskets",
        "A basket is an invoice, or else a day.",
        {
            "customer": "customer",
            "total": total,
            "first_billed": f"max({billed})",
            "last_billed": f"coalesce(min({billed}), min(days_ago))",
        },
        f"FROM {daily}",
        *(["WHERE amount > 0"] if plan.refunds == "same day" else []),
        "GROUP BY customer, invoice, CASE WHEN invoice IS NULL THEN days_ago END",
    )
    standing = _add_refunds(query, baskets)
    in_window = f"CASE WHEN last_billed < {plan.window_days} THEN last_billed END"
    return query.select(
        "purchases",
        "A purchase stands if no later refund takes the balance below its own.",
        {
            "customer": "customer",
            "recency": f"min({in_window})",
            "frequency": f"count({in_window})",
            "tenure": "max(first_billed)",
        },
        f"FROM {standing}",
        "WHERE total > 0 AND lowest = balance",
        "GROUP BY customer",
    )


def _add_refunds(query: Query, baskets: str) -> str:
    kept = unchanged("customer", "total", "first_billed", "last_billed")
    alike = "PARTITION BY customer, abs(total)"
    balances = query.select(
        "balances",
        "A refund cancels the latest purchase of its size. Count purchases less refunds.",
        kept | {"turn": "row_number() OVER in_order", "balance": "sum(sign(total)) OVER in_order"},
        f"FROM {baskets}",
        "WHERE total > 0 OR (total < 0 AND first_billed IS NULL)",
        f"WINDOW in_order AS ({alike}\n"
        "    ORDER BY last_billed DESC, first_billed DESC NULLS LAST ROWS UNBOUNDED PRECEDING)",
    )
    return query.select(
        "lowest_balances",
        "The lowest that the count falls from each basket on.",
        kept | {"balance": "balance", "lowest": f"min(balance) OVER ({alike} ORDER BY turn DESC)"},
        f"FROM {balances}",
    )


def _add_totals(query: Query, lines: str, plan: Purchases, summaries: Mapping[str, Summary]) -> str:
    def over_window(function: str, value: str, condition: str | None = None) -> str:
        conditions = " AND ".join(filter(None, [f"days_ago < {plan.window_days}", condition]))
        return f"{function}(CASE WHEN {conditions} THEN {value} END)"

    columns = {
        "customer": "customer",
        ROW: f"min({ROW})",
        "id": "max(id)",
        "net": over_window("sum", "amount"),
        "returned": f"coalesce({over_window('sum', '-amount', 'amount < 0')}, 0)",
    }
    for alias, summary in summaries.items():
        if summary.how == "last":
            columns[alias] = f"max({alias})"
        elif summary.how == "ever":
            columns[alias] = over_window("count", "1", f"{alias} = 0")
        elif summary.how == "shares":
            for position, spend in enumerate(_spends(alias, summary)):
                total = over_window("sum", "amount", f"{alias} = {position}")
                columns[spend] = f"coalesce({total}, 0)"
        else:
            columns[alias] = over_window("avg" if summary.how == "mean" else "sum", alias)
    comment = "Each customer's sums over the window."
    return query.select("totals", comment, columns, f"FROM {lines}", "GROUP BY customer")


def _spends(alias: str, summary: Summary) -> list[str]:
    return [f"{alias}_spend{position}" for position in range(len(summary.categories))]


def _measures(plan: Purchases) -> dict[str, str]:
    monetary = _rounded("coalesce(t.net, 0)")
    bought = f"{_not_negative(monetary)} + t.returned"
    return {
        "recency_days": f"CAST(coalesce(p.recency, {plan.window_days}) AS INTEGER)",
        "frequency": "coalesce(p.frequency, 0)",
        "monetary": monetary,
        "order_value": _ratio(monetary, "p.frequency"),
        "tenure_days": "CAST(p.tenure AS INTEGER)",
        "return_share": _ratio("t.returned", bought),
    }


def _finished(alias: str, summary: Summary) -> list[str]:
    """A summary's columns, from the totals."""
    if summary.how == "shares":
        spends = [f"t.{spend}" for spend in _spends(alias, summary)]
        elsewhere = f"t.net - ({' + '.join(spends)})"
        kept = [_not_negative(_rounded(spend)) for spend in (*spends, elsewhere)]
        return [_ratio(spend, " + ".join(kept)) for spend in kept[:-1]]
    value = f"t.{alias}"
    if summary.how == "ever":
        return [case([(f"{value} > 0", quoted_text(TICKED))], quoted_text(UNTICKED))]
    if summary.how == "last":
        return [value]
    if summary.how == "mean":
        return [_rounded(value)]
    return [case([("t.net IS NULL", "0")], _rounded(value))]


def _rounded(number: str) -> str:
    return f"round({number}, {DECIMALS})"


def _not_negative(number: str) -> str:
    return f"({number} + abs({number})) / 2"


def _ratio(part: str, whole: str) -> str:
    return _rounded(f"({part}) / nullif({whole}, 0)")


def _aliases_of_features(attributes: Attributes, features: list[str]) -> dict[str, str]:
    columns = [column for column, name in attributes.names.items() if name in features]
    return {column: f"attribute{number}" for number, column in enumerate(columns, start=1)}


def _add_attributes(
    query: Query, totals: str, key: str, aliases: Mapping[str, str], tables: Tables
) -> str:
    """Each `customer` of the log with its attributes, under these aliases."""
    wanted = {alias: Wanted(tables.cell(column)) for column, alias in aliases.items()}
    wanted["customer"] = Wanted(tables.cell(key), Keys())
    numbered = add_numbered(query, "attributes", tables.attributes)
    values = add_reading(query, "attribute", numbered, wanted)
    short = "ltrim(customer, '0')"
    clashes = query.add(
        "clashes",
        "Leading zeros do not count, except in the IDs that they tell apart.",
        "\n  UNION\n".join(
            f"  SELECT {short} AS short FROM {step} GROUP BY 1 HAVING count(DISTINCT customer) > 1"
            for step in (totals, values)
        ),
    )
    link = {"link": case([(f"{short} IN (SELECT short FROM {clashes})", "customer")], short)}
    own = query.lookup("own_links", "The log's IDs.", "customer", link, f"FROM {totals}")
    attributes = unchanged(*aliases.values())
    comment = "The attributes' IDs."
    theirs = query.lookup("their_links", comment, "customer", link | attributes, f"FROM {values}")
    columns = {"customer": "o.customer"} | attributes
    joined = f"FROM {own} AS o JOIN {theirs} AS t ON t.link = o.link"
    step = query.select("matches", "The customers who have attributes.", columns, joined)
    return query.lookup("joined", "Those, to be looked up.", "customer", attributes, f"FROM {step}")
