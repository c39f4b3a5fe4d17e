"""The text that the commands print."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.cli.methods import Clustering
from gpuclust.kmeans.zero_rows import NO_CLUSTER
from gpuclust.tables.columns import as_listed
from gpuclust.tables.features import Features
from gpuclust.tables.table import Table
from gpuclust.tables.text import count, figure, grid

_MOST_NAMES = 40
_MOST_ROWS = 10
_LINE_WIDTH = 100


def describe_input(table: Table, features: Features, scaled: bool) -> str:
    """Which rows and columns are clustered, and how they are scaled."""
    scaling = "z-scores" if scaled else "none (--scale gives z-scores)"
    if features.mixed is not None:
        scaling = "by each column's range"
    return f"{describe_rows(table, features)}\nScaling: {scaling}"


def describe_rows(table: Table, features: Features) -> str:
    """Which rows and columns are used, and why the others are not."""
    lines = [f"Rows used: {features.n_rows:,}"]
    skipped = table.row_numbers[~features.used_rows]
    if len(skipped):
        lines.append(f"Left out (missing or non-numeric cells): {_list_rows(skipped)}")
    lines.append(f"Columns used ({len(features.columns):,}): {list_names(features.columns)}")
    lines += left_out_lines(features.left_out)
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for line in lines)


def _list_rows(row_numbers: Array) -> str:
    shown = [str(number) for number in row_numbers[:_MOST_ROWS]]
    if len(row_numbers) > _MOST_ROWS:
        shown.append("...")
    return f"{count(len(row_numbers), 'row')}: {', '.join(shown)}"


def left_out_lines(left_out: dict[str, str]) -> list[str]:
    """For each reason, the columns that are not clustered for it."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out ({reason}): {list_names(names)}" for reason, names in by_reason.items()]


def list_names(names: Sequence[str]) -> str:
    """Column names between commas; only the first and last few, if there are many."""
    if len(names) > _MOST_NAMES:
        names = [*names[:5], "...", *names[-2:]]
    return ", ".join(as_listed(name) if name.isprintable() else repr(name) for name in names)


def describe_result(clustering: Clustering, centres: str, written: Sequence[Path]) -> str:
    """The evidence for k, the clusters, their centres and the files, each after a blank line."""
    parts = []
    if clustering.choice is not None:
        parts.append(str(clustering.choice))
    parts.append(describe_clusters(clustering))
    parts.append(centres)
    if written:
        *others, last = map(str, written)
        parts.append(f"Wrote {', '.join(others)} and {last}" if others else f"Wrote {last}")
    return "\n" + "\n\n".join(parts)


def describe_clusters(clustering: Clustering) -> str:
    """Sizes, and sums of squares or else the sum of the distances and the silhouette."""
    labels = clustering.labels
    sizes = np.bincount(labels[labels != NO_CLUSTER], minlength=clustering.n_clusters)
    if clustering.squares is None:
        rows = [[str(label), f"{size:,}"] for label, size in enumerate(sizes)]
        lines = [clustering.title, grid([["Cluster", "Size"], *rows])]
        if clustering.inertia is not None:
            lines.append(f"Sum of distances  {figure(clustering.inertia)}")
        if clustering.silhouette is not None:
            lines.append(f"Mean silhouette  {clustering.silhouette:.3f}")
        return "\n".join(lines)
    within, between, total = clustering.squares
    rows = [
        [str(label), f"{sizes[label]:,}", figure(within[label])]
        for label in range(clustering.n_clusters)
    ]
    share = f" ({between / total:.1%} of TotalSS)" if total else ""
    return "\n".join(
        [
            clustering.title,
            grid([["Cluster", "Size", "WithinSS"], *rows]),
            f"WithinSS   {figure(within.sum())}",
            f"BetweenSS  {figure(between)}{share}",
            f"TotalSS    {figure(total)}",
        ]
    )
