"""A comparison of backends as a table, JSON and a chart."""

import json
from collections.abc import Sequence
from math import ceil
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpuclust.bench.backends import Engine, Record, break_even
from gpuclust.bench.jobs import COLUMNS, JOBS
from gpuclust.bench.machine import machine
from gpuclust.kernels.report import configuration
from gpuclust.tables.files import atomic_folder

_LINE = "{:<10}{:>10}  {:<15}{:>11}{:>15}{:>9}  {}"
HEADER = _LINE.format("job", "rows", "engine", "ms", "with transfer", "peak MB", "answer")
_VERDICTS = {None: "", True: "agrees", False: "DIFFERS"}

_PANELS_ACROSS = 4
_MOST_TICKS = 4


def line(record: Record) -> str:
    """A record as a line of the table under `HEADER`."""
    with_transfer = f"{record.with_transfer * 1e3:,.2f}" if record.engine.on_gpu else ""
    return _LINE.format(
        record.job,
        f"{record.rows:,}",
        str(record.engine),
        f"{record.seconds * 1e3:,.2f}",
        with_transfer,
        f"{record.peak_bytes / 1e6:,.0f}",
        _VERDICTS[record.agrees],
    ).rstrip()


def advice(records: Sequence[Record]) -> str:
    """Where the GPU starts to win, and how to make `backend="auto"` switch there."""
    if not any(record.engine.on_gpu for record in records):
        return f"There is no break-even size to measure. GPU: {configuration()['GPU']}"
    lines = ["With transfers, and once CUDA has started, the GPU is faster:"]
    comparisons = []
    for name, n in _break_even_rows(records).items():
        if n is None:
            lines.append(f"  {name}: not at the largest size compared")
        else:
            lines.append(f"  {name}: from {n:,} rows")
            comparisons.append(JOBS[name].comparisons(n))
    if comparisons:
        lines.append('To have backend="auto" switch at the largest of those jobs, set')
        lines.append(f"  GPUCLUST_GPU_FROM={max(comparisons):.3g}")
    return "\n".join(lines)


def write(records: Sequence[Record], folder: Path) -> None:
    """Write bench.txt, bench.json and bench.png."""
    text = "\n".join([HEADER, *map(line, records), "", advice(records), ""])
    facts = {
        "machine": machine(("triton",)),
        "configuration": configuration(),
        "columns": COLUMNS,
        "records": [record._asdict() | {"engine": str(record.engine)} for record in records],
        "break_even_rows": _break_even_rows(records),
    }
    with atomic_folder(folder) as draft:
        (draft / "bench.txt").write_text(text, "utf-8")
        (draft / "bench.json").write_text(json.dumps(facts, indent=1) + "\n", "utf-8")
        _chart(records).savefig(draft / "bench.png", dpi=110)


def _job_names(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(record.job for record in records))


def _break_even_rows(records: Sequence[Record]) -> dict[str, int | None]:
    return {name: break_even(records, name) for name in _job_names(records)}


def _chart(records: Sequence[Record]) -> Figure:
    """A panel for each job, under one legend."""
    names = _job_names(records)
    engines = list(dict.fromkeys(record.engine for record in records))
    across = min(len(names), _PANELS_ACROSS)
    down = ceil(len(names) / across)
    figure = Figure(figsize=(max(3.4 * across, 6), 3 * down + 0.8), layout="constrained")
    for place, name in enumerate(names, start=1):
        ax = figure.add_subplot(down, across, place)
        ax.set_title(name)
        _draw_panel(ax, [record for record in records if record.job == name], engines)
    lines, labels = figure.axes[0].get_legend_handles_labels()  # every panel has the same
    figure.legend(lines, labels, loc="outside upper center", ncols=3)
    return figure


def _draw_panel(ax: Axes, records: Sequence[Record], engines: Sequence[Engine]) -> None:
    """One job's seconds against its rows."""
    for number, engine in enumerate(engines):
        own = [record for record in records if record.engine == engine]
        rows = [record.rows for record in own]
        colour = f"C{number}"
        ax.plot(rows, [record.seconds for record in own], ".-", color=colour, label=str(engine))
        if engine.on_gpu:
            with_transfer = [record.with_transfer for record in own]
            ax.plot(rows, with_transfer, ".:", color=colour, label=f"{engine}, with transfer")
    ax.set(xscale="log", yscale="log", xlabel=f"rows ({COLUMNS} columns)", ylabel="seconds")
    sizes = sorted({record.rows for record in records})
    ticks = sizes[:: ceil(len(sizes) / _MOST_TICKS)]
    ax.set_xticks(ticks, [f"{n:,}" for n in ticks])
    ax.set_xticks([], minor=True)
