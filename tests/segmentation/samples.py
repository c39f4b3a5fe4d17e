"""Generated tables whose groups are known."""

from datetime import date, timedelta

import numpy as np
import polars as pl

SIZES = (150, 100, 50)
TRUTH = np.repeat([0, 1, 2], SIZES)
LOG_COLUMNS = {"customer": "customer", "date": "day", "amount": "amount"}


def customers(seed=0):
    """Three groups, in order of size: young and frugal, old, and big spenders who stay."""
    random, n = np.random.default_rng(seed), len(TRUTH)

    def around(centres, spread):
        return np.array(centres)[TRUTH] + spread * random.normal(size=n)

    return pl.DataFrame(
        {
            "id": [f"{j:04}" for j in range(1, n + 1)],
            "age": around([25, 65, 45], 3).round().astype(int),
            "spend": np.exp(around([5, 5.5, 8], 0.2)).round(2),
            "visits": around([20, 5, 40], 2).round(1),
            "region": random.choice(["EU", "NA", "None"], n),
            "joined": [date(2020, 1, 1) + timedelta(int(d)) for d in random.integers(900, size=n)],
            "churn": np.where(random.random(n) < np.array([0.6, 0.2, 0])[TRUTH], "Yes", "No"),
        }
    )


def ratings(seed=0):
    """Six questions from 1 to 5. Each of the three groups agrees with two of them."""
    random = np.random.default_rng(seed)
    names = ["Price", "Deals", "Quality", "Brand", "Service", "Speed"]
    means = np.where(TRUTH[:, None] == np.arange(6) // 2, 4.6, 1.8)
    points = (means + 0.6 * random.normal(size=means.shape)).round().clip(1, 5).astype(int)
    return pl.DataFrame(points, schema=names, orient="row")


def purchases(seed=0):
    """Thirteen months. Of each three customers, two left early and one buys often and dearly."""
    random, rows = np.random.default_rng(seed), []
    for customer in range(90):
        loyal = customer % 3 == 0
        days = random.integers(396, size=40) if loyal else random.integers(60, size=2)
        for day in days.tolist():
            amount = round(random.uniform(40, 60) if loyal else random.uniform(5, 15), 2)
            rows.append((f"C{customer:03}", date(2023, 1, 1) + timedelta(day), amount))
    frame = pl.DataFrame(rows, schema=["customer", "day", "amount"], orient="row")
    return frame.sort("day", maintain_order=True)
