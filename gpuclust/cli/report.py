"""The text that the commands print."""

import textwrap
from collections.abc import Sequence

import numpy as np

from gpuclust.cli.methods import Clustering
from gpuclust.tables.features import Features
from gpuclust.tables.table import Table
from gpuclust.tables.text import count, figure, grid

_MOST_NAMES = 40
_MOST_ROWS = 10


def describe_input(table: Table, features: Features, scaled: bool) -> str:
    """Which rows and columns are clustered, and why the others are not."""
    lines = [f"Rows used: {len(features.values):,}"]
    if len(skipped := table.row_numbers[~features.used_rows]):
        rows = ", ".join(map(str, skipped[:_MOST_ROWS])) + ", ..." * (len(skipped) > _MOST_ROWS)
        lines.append(
            f"Left out (missing or non-numeric cells): {count(len(skipped), 'row')}: {rows}"
        )
    lines.append(f"Columns used ({len(features.columns):,}): {list_names(features.columns)}")
    lines += left_out_lines(features.left_out)
    lines.append("Scaling: z-scores" if scaled else "Scaling: none (--scale gives z-scores)")
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def left_out_lines(left_out: dict[str, str]) -> list[str]:
    """For each reason, the columns that are not clustered for it."""
    return [
        f"Left out ({why}): {list_names([name for name in left_out if left_out[name] == why])}"
        for why in dict.fromkeys(left_out.values())
    ]


def describe_clusters(clustering: Clustering) -> str:
    """Sizes and sums of squares."""
    sizes = np.bincount(clustering.labels, minlength=len(clustering.within))
    rows = [
        [str(label), f"{size:,}", figure(within)]
        for label, (size, within) in enumerate(zip(sizes, clustering.within, strict=True))
    ]
    share = f" ({clustering.between / clustering.total:.1%} of TotalSS)" if clustering.total else ""
    return "\n".join(
        [
            clustering.title,
            grid([["Cluster", "Size", "WithinSS"], *rows]),
            f"WithinSS   {figure(clustering.within.sum())}",
            f"BetweenSS  {figure(clustering.between)}{share}",
            f"TotalSS    {figure(clustering.total)}",
        ]
    )


def list_names(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[:5], "...", *names[-2:]]
    return ", ".join(name if name.isprintable() else repr(name) for name in names)
