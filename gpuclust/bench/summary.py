"""A comparison of backends as a table, JSON and a chart."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from gpuclust.bench.backends import Record, break_even
from gpuclust.bench.jobs import COLUMNS, JOBS
from gpuclust.bench.machine import machine
from gpuclust.kernels.report import configuration
from gpuclust.tables.files import whole_folder

_LINE = "{:<10}{:>10}  {:<15}{:>11}{:>15}{:>9}  {}"
HEADER = _LINE.format("job", "rows", "engine", "ms", "with transfer", "peak MB", "answer")


def line(record: Record) -> str:
    transfer = f"{record.with_transfer * 1e3:,.2f}" if record.engine.backend == "cupy" else ""
    return _LINE.format(
        record.job,
        f"{record.rows:,}",
        str(record.engine),
        f"{record.seconds * 1e3:,.2f}",
        transfer,
        f"{record.peak_bytes / 1e6:,.0f}",
        {None: "", True: "agrees", False: "DIFFERS"}[record.agrees],
    ).rstrip()


def _names(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(record.job for record in records))


def advice(records: Sequence[Record]) -> str:
    """Where the GPU starts to win, and how to make `backend="auto"` switch there."""
    if all(record.engine.backend == "numpy" for record in records):
        return f"There is no break-even size to measure. GPU: {configuration()['GPU']}"
    sizes = {name: break_even(records, name) for name in _names(records)}
    lines = ["With transfers, and once CUDA has started, the GPU is faster:"]
    for name, n in sizes.items():
        lines.append(
            f"  {name}: " + (f"from {n:,} rows" if n else "not at the largest size compared")
        )
    if works := [JOBS[name].work(n) for name, n in sizes.items() if n]:
        lines.append('To have backend="auto" switch at the largest of those jobs, set')
        lines.append(f"  GPUCLUST_GPU_FROM={max(works):.3g}")
    return "\n".join(lines)


def write(records: Sequence[Record], folder: Path) -> None:
    """Write bench.txt, bench.json and bench.png."""
    text = "\n".join([HEADER, *map(line, records), "", advice(records), ""])
    facts = {
        "machine": machine(("triton",)),
        "configuration": configuration(),
        "columns": COLUMNS,
        "records": [record._asdict() | {"engine": str(record.engine)} for record in records],
        "break_even_rows": {name: break_even(records, name) for name in _names(records)},
    }
    with whole_folder(folder) as draft:
        (draft / "bench.txt").write_text(text, "utf-8")
        (draft / "bench.json").write_text(json.dumps(facts, indent=1) + "\n", "utf-8")
        _chart(records).savefig(draft / "bench.png", dpi=110)


def _chart(records: Sequence[Record]) -> Figure:
    names = _names(records)
    across = max(1, min(len(names), 4))
    down = max(1, -(-len(names) // across))
    figure = Figure(figsize=(max(3.4 * across, 6), 3 * down + 0.8), layout="constrained")
    legend: dict[str, Any] = {}
    for place, name in enumerate(names, 1):
        ax = figure.add_subplot(down, across, place)
        for colour, engine in enumerate(dict.fromkeys(record.engine for record in records)):
            own = [record for record in records if (record.job, record.engine) == (name, engine)]
            rows, style = [record.rows for record in own], {"color": f"C{colour}", "marker": "."}
            (legend[str(engine)],) = ax.plot(rows, [r.seconds for r in own], **style)  # type: ignore[arg-type]
            if engine.backend == "cupy":
                times = [record.with_transfer for record in own]
                (legend[f"{engine}, with transfer"],) = ax.plot(rows, times, ":", **style)  # type: ignore[arg-type]
        sizes = sorted({record.rows for record in records if record.job == name})
        ticks = sizes[:: -(-len(sizes) // 4)]
        ax.set(
            title=name,
            xscale="log",
            yscale="log",
            xlabel=f"rows ({COLUMNS} columns)",
            ylabel="seconds",
        )
        ax.set_xticks(ticks, [f"{n:,}" for n in ticks])
        ax.set_xticks([], minor=True)
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=3)
    return figure
