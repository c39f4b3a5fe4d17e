"""The results as Markdown and as JSON files."""

import io
import json
import re
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from statistics import geometric_mean

import gpuclust
from benchmarks.contest import Record
from gpuclust.bench.machine import machine

Records = dict[str, dict[str, Record]]  # by the name of the case, then of the input

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = "| Case | Input | gpuclust | MB | Fastest peer | Ratio | Target |\n" + "|---" * 7 + "|"

_NOTICEABLE = 1e-3  # seconds; faster cases are listed, but left out of the summary
_PACKAGES = (
    *("scipy", "scikit-learn", "scikit-learn-intelex", "faiss-cpu", "superkmeans", "fastcluster"),
    *("quitefastmst", "dask-ml", "polars", "triton", "torch", "flashlib", "flash-kmeans"),
)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def row(name: str, input_name: str, record: Record) -> str:
    """A line of the table, for a case that gpuclust finished."""
    ours = record["gpuclust"]
    megabytes = f"{ours['peak_bytes'] / 1e6:,.0f}" if "peak_bytes" in ours else ""
    peer = ratio = ""
    if "ratio" in record:
        fastest = record["peers"][record["fastest"]]
        peer = f"{record['fastest']}, {duration(fastest['seconds'])}"
        ratio = f"{record['ratio']:.3g}x"
        if not fastest.get("agrees", True):
            ratio += " (results differ)"
    cells = [name, input_name, duration(ours["seconds"]), megabytes, peer, ratio, _targets(record)]
    return f"| {' | '.join(cells)} |"


def _targets(record: Record) -> str:
    ours = record["gpuclust"]
    met = {}
    if record["target"]:
        met[f"{record['target']:g}x"] = record.get("ratio", record["target"]) >= record["target"]
    if "most_seconds" in record:
        met[duration(record["most_seconds"])] = ours["seconds"] <= record["most_seconds"]
    if "most_bytes" in record:
        met[f"{record['most_bytes'] / 1e6:,.0f} MB"] = ours["peak_bytes"] <= record["most_bytes"]
    return "; ".join(target if is_met else f"{target}, missed" for target, is_met in met.items())


def describe(name: str, input_name: str, record: Record) -> str:
    """What a run prints for a case: its row, its score, and any trouble with a contestant."""
    ours = record["gpuclust"]
    if "seconds" not in ours:
        return f"FAILED {name} / {input_name}: {ours['missing']}"
    lines = [row(name, input_name, record)]
    if "score" in ours:
        lines[0] += f" score {ours['score']}"
    for peer, outcome in record["peers"].items():
        if "missing" in outcome:
            lines.append(f"    {peer} is missing: {outcome['missing']}")
        elif not outcome.get("agrees", True):
            lines.append(f"    {peer} disagrees: score {outcome['score']}")
    return "\n".join(lines)


def worst_input(records: Mapping[str, Record]) -> str:
    """The input with the lowest ratio or, for a case with no peers, the longest time."""
    with_ratios = [name for name in records if "ratio" in records[name]]
    if with_ratios:
        return min(with_ratios, key=lambda name: records[name]["ratio"])
    return max(records, key=lambda name: records[name]["gpuclust"]["seconds"])


def table(records: Records) -> str:
    """Each case on the input where it does worst."""
    lines = [HEADER]
    for name, by_input in records.items():
        timed = {key: record for key, record in by_input.items() if "seconds" in record["gpuclust"]}
        if timed:
            worst = worst_input(timed)
            lines.append(row(name, worst, timed[worst]))
    return "\n".join(lines)


def summary(records: Records) -> str:
    """The geometric mean of the ratios, and the cases that are slower than their peer."""
    ratios = {}
    for name, by_input in records.items():
        for input_name, record in by_input.items():
            if "ratio" not in record:
                continue
            peer = record["peers"][record["fastest"]]
            if max(record["gpuclust"]["seconds"], peer["seconds"]) > _NOTICEABLE:
                ratios[f"{name} / {input_name}"] = record["ratio"]
    if not ratios:
        return ""
    slower = [f"- {name}: {ratio:.2f}x" for name, ratio in ratios.items() if ratio < 1]
    mean = geometric_mean(ratios.values())
    total = f"{len(ratios)} cases over 1 ms: geometric mean {mean:.1f}x, {len(slower)} slower."
    return "\n".join([total, *slower])


def save(path: Path, fresh: Records, names: list[str], seed: int) -> Records:
    """Add records to a suite's file, which keeps the cases in `names`. Returns all that it has."""
    earlier = json.loads(path.read_text())["cases"] if path.exists() else {}
    records = {name: earlier.get(name, {}) | fresh.get(name, {}) for name in names}
    records = {name: by_input for name, by_input in records.items() if by_input}
    with redirect_stdout(io.StringIO()) as configuration:
        gpuclust.show_config()
    document = {
        "machine": machine(_PACKAGES),
        "configuration": configuration.getvalue().splitlines(),
        "seed": seed,
        "cases": records,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1) + "\n")
    return records


def update_page(marker: str, records: Records) -> None:
    """Rewrite a table of the manual, if it has one marked like "lloyd" or "avx2/lloyd"."""
    marked = re.compile(rf"(?<=<!-- {marker} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    text = marked.sub(lambda _: table(records) + "\n", PAGE.read_text("utf-8"), count=1)
    PAGE.write_text(text, "utf-8")
