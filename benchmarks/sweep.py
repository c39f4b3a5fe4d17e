"""Every public function beside its fastest peer, on shapes and data drawn from a seed.

python -m benchmarks.sweep [--seed N] [--only PATTERN] [--save NAME]. All calls share one warm
process. A seed that has not been looked at gives inputs that nothing was tuned on.
"""

import argparse
import json
import re
import time
import warnings
from pathlib import Path
from statistics import geometric_mean
from typing import Any

_NOTICEABLE = 1e-3  # seconds; faster cases are listed but not judged
_BUDGET = 0.06  # seconds of repeats
_REST = 0.02  # seconds for a peer's spinning threads to fall asleep


def _seconds(call: Any, warm: bool = False) -> float:
    from gpuclust.bench.timing import measure

    time.sleep(_REST)
    return measure(call, _BUDGET, always_warm=warm, long=0.25)[0].seconds


def summary(records: dict[str, dict[str, Any]]) -> str:
    judged = {n: r for n, r in records.items() if max(r["gpuclust"], r["peer"]) > _NOTICEABLE}
    slower = {name: r["ratio"] for name, r in judged.items() if r["ratio"] < 1}
    mean = geometric_mean(r["ratio"] for r in judged.values())
    lines = [f"{len(judged)} cases over 1 ms: geometric mean {mean:.1f}x, {len(slower)} slower."]
    return "\n".join(lines + [f"- {name}: {ratio:.2f}x" for name, ratio in slower.items()])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--save", metavar="NAME", help="write results/NAME.json")
    parser.add_argument("--seed", type=int, default=0, help="draws the generated shapes and data")
    options = parser.parse_args()
    from benchmarks.environment import PEERS, free_the_blas

    free_the_blas()
    from benchmarks.sweep_cases import cases
    from gpuclust.bench.machine import machine

    warnings.simplefilter("ignore")
    records: dict[str, dict[str, Any]] = {}
    for name, make in cases(options.seed):
        if re.search(options.only, name):
            ours, peers = make()
            mine, theirs = _seconds(ours, warm=True), {p: _seconds(c) for p, c in peers.items()}
            fastest = min(theirs, key=theirs.__getitem__)
            figures = {"gpuclust": mine, "peer": theirs[fastest], "ratio": theirs[fastest] / mine}
            records[name] = {k: float(f"{v:.3g}") for k, v in figures.items()} | {
                "fastest": fastest
            }
            print(f"{figures['ratio']:7.2f}x {mine * 1e3:9.2f} ms  {name}  ({fastest})", flush=True)
    print(summary(records))
    if options.save:
        rows = ",\n".join(f"  {json.dumps(n)}: {json.dumps(r)}" for n, r in records.items())
        head = f'"machine": {json.dumps(machine(PEERS))},\n "seed": {options.seed}'
        path = Path(__file__).with_name("results") / f"{options.save}.json"
        path.write_text(f'{{{head},\n "cases": {{\n{rows}\n}}}}\n')


if __name__ == "__main__":
    main()
