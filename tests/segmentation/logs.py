"""Generated logs, and each customer's figures from plain loops."""

from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import polars as pl

SHOP = {"customer": "customer", "date": "day", "amount": "amount"}
CATEGORIES = ("Food", "Toys", "Tools")


def shop(seed=0, customers=60):
    """Order lines in no order, with refunds of every kind. Round amounts make them clash."""
    random, rows = np.random.default_rng(seed), []
    for number in range(customers):
        person = {"customer": f"C{number:03}", "country": ["FR", "DE", "NA"][number % 3]}
        for order in range(random.integers(1, 12 if number % 2 else 4)):
            day = date(2023, 1, 1) + timedelta(int(random.integers(300)))
            invoice = None if random.random() < 0.15 else f"{number}-{order}"
            head = person | {"order_id": invoice, "day": day, "shipping": int(random.integers(9))}
            lines = [head | _line(random) for _ in range(random.integers(1, 4))]
            rows += lines
            if random.random() < 0.3:
                later = day + timedelta(int(random.integers(30)))
                credit = random.choice([invoice, f"R{number}-{order}", None])
                returned = lines if random.random() < 0.7 else lines[:1]
                refund = {"order_id": credit, "day": later, "shipping": 0}
                rows += [_negated(line) | refund for line in returned]
    return pl.DataFrame([rows[row] for row in random.permutation(len(rows))])


def _line(random):
    return {
        "amount": 10.0 * int(random.integers(1, 5)),
        "profit": None if random.random() < 0.1 else round(random.normal(3, 4), 2),
        "discount": float(random.choice([0, 0.1, 0.25])),
        "category": random.choice([*CATEGORIES, None], p=[0.4, 0.3, 0.25, 0.05]),
    }


def _negated(line):
    return line | {"amount": -line["amount"], "profit": line["profit"] and -line["profit"]}


def standing_purchases(lines):
    """The first and last billed day of each purchase, among one customer's lines."""
    baskets = defaultdict(lambda: defaultdict(float))
    for line in lines:
        baskets[line["order_id"] or line["day"]][line["day"]] += line["amount"]
    purchases, refunds = [], []
    for by_day in baskets.values():
        billed = [day for day, amount in by_day.items() if amount > 0]
        total = sum(by_day.values())
        if total > 0:
            purchases.append((max(billed), min(billed), total))
        elif total < 0 and not billed:
            refunds.append((max(by_day), -total))
    for day, size in sorted(refunds):
        fitting = [one for one in purchases if one[0] <= day and one[2] == size]
        if fitting:
            purchases.remove(max(fitting))
    return [(first, last) for last, first, _ in purchases]


def figures_of(lines, as_of, window):
    """One customer's row, from that customer's lines up to `as_of`."""
    purchases = standing_purchases(lines)
    ages = [(as_of - last).days for _, last in purchases if (as_of - last).days < window]
    counted = [line for line in lines if (as_of - line["day"]).days < window]
    amounts = [line["amount"] for line in counted]
    bought = sum(amount for amount in amounts if amount > 0)
    returned = bought - sum(amounts)
    profits = [line["profit"] for line in counted if line["profit"] is not None]
    shipping = defaultdict(list)
    spend = dict.fromkeys([*CATEGORIES, None], 0.0)
    for line in counted:
        shipping[line["order_id"], line["day"]].append(line["shipping"])
        spend[line["category"]] += line["amount"]
    kept = sum(max(amount, 0) for amount in spend.values())
    return {
        "recency_days": min(ages, default=window),
        "frequency": len(ages),
        "monetary": sum(amounts),
        "order_value": sum(amounts) / len(ages) if ages else None,
        "tenure_days": max(((as_of - first).days for first, _ in purchases), default=None),
        "return_share": min(returned / (bought or returned), 1) if counted else None,
        "profit": sum(profits) if profits or not counted else None,
        "discount": np.mean([line["discount"] for line in counted]) if counted else None,
        "shipping": sum(map(np.mean, shipping.values())),
        "country": lines[0]["country"],
        **{f"category: {c} share": max(spend[c], 0) / kept if kept else None for c in CATEGORIES},
    }


def customers_by_loops(log, as_of, window):
    lines = log.filter(pl.col("day") <= as_of).partition_by("customer", as_dict=True)
    return {key[0]: figures_of(own.to_dicts(), as_of, window) for key, own in lines.items()}
