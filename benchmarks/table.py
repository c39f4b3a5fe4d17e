"""The results as Markdown: each case on the input where it does worst."""

from typing import Any


def _seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def row(name: str, which: str, record: dict[str, Any]) -> str:
    ours, peer, ratio, target = record["gpuclust"], "", "", record["target"]
    if "ratio" in record:
        fastest = record["peers"][record["fastest"]]
        peer = f"{record['fastest']}, {_seconds(fastest['seconds'])}"
        ratio = f"{record['ratio']:.3g}x" + (
            "" if fastest.get("agrees", True) else " (results differ)"
        )
    goal = (
        f"{target:g}x" + (", missed" if record.get("ratio", target) < target else "")
        if target
        else ""
    )
    memory = f"{ours['peak_bytes'] / 1e6:,.0f}"
    return (
        f"| {name} | {which} | {_seconds(ours['seconds'])} | {memory} | {peer} | {ratio} | {goal} |"
    )


def table(cases: dict[str, dict[str, Any]]) -> str:
    lines = [
        "| Case | Worst input | gpuclust | MB | Fastest peer | Ratio | Target |",
        "|---" * 7 + "|",
    ]
    for name, records in cases.items():
        worst = min(
            records, key=lambda key: records[key].get("ratio", -records[key]["gpuclust"]["seconds"])
        )
        lines.append(row(name, worst, records[worst]))
    return "\n".join(lines)
