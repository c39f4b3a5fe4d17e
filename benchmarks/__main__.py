"""Run the cases beside their peers, and record the results."""

import argparse
import json
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.environment import PEERS, free_the_blas

HERE = Path(__file__).parent


def main() -> int:
    features = [module.name for module in pkgutil.iter_modules([str(HERE / "cases")])]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("features", nargs="*", help=f"any of {', '.join(features)}; default all")
    parser.add_argument("--only", default="", help="a regular expression for 'case / input'")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--save", action="store_true", help="update results/ and the docs' tables")
    options = parser.parse_args()
    if options.alone and options.save:
        parser.error("results are saved only with their peers")
    free_the_blas()
    return sum(not run_feature(feature, options) for feature in options.features or features)


def run_feature(feature: str, options: argparse.Namespace) -> bool:
    """Returns whether every peer that finished agreed with gpuclust."""
    from dataclasses import replace

    from benchmarks.case import Unavailable
    from benchmarks.runner import run_case
    from benchmarks.table import row

    agreed = True
    for case in (cases := import_module(f"benchmarks.cases.{feature}").CASES):
        for which in case.inputs:
            if not re.search(options.only, f"{case.name} / {which}"):
                continue
            try:
                record = run_case(replace(case, peers={}) if options.alone else case, which)
            except Unavailable as reason:
                print(f"Skipped {case.name} / {which}: {reason}")
                continue
            print(row(case.name, which, record), f"score {record['gpuclust']['score']}", flush=True)
            for name, peer in record["peers"].items():
                agreed &= peer.get("agrees", True)
                if "missing" in peer or not peer.get("agrees", True):
                    print(f"    {name}: {peer.get('missing') or ('disagrees', peer['score'])}")
            if options.save:
                save(feature, [case.name for case in cases], case.name, which, record)
    return agreed


def save(feature: str, names: list[str], name: str, which: str, record: dict) -> None:
    from benchmarks.table import table
    from gpuclust.bench.machine import machine

    path = HERE / "results" / f"{feature}.json"
    cases = json.loads(path.read_text())["cases"] if path.exists() else {}
    cases.setdefault(name, {})[which] = record
    cases = {name: cases[name] for name in names if name in cases}
    path.write_text(json.dumps({"machine": machine(PEERS), "cases": cases}, indent=1) + "\n")
    page = HERE.parent / "docs" / "benchmarks.md"
    marked = re.compile(rf"(?<=<!-- {feature} -->\n).*?(?=<!-- end -->)", re.S)
    page.write_text(
        marked.sub(lambda _: table(cases) + "\n", page.read_text("utf-8"), count=1), "utf-8"
    )


if __name__ == "__main__":
    sys.exit(main())
