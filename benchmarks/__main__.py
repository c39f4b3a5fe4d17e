"""Time gpuclust beside its peers, or against another checkout of itself."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.case import Unavailable
from benchmarks.instructions import choose_instructions
from benchmarks.suites import CPU_SUITES, GPU_SUITES, Options, cases_of, chosen

_RESULTS = Path(__file__).parent / "results"


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = [*CPU_SUITES, *GPU_SUITES]
    add = parser.add_argument
    add("suites", nargs="*", help=f"any of {', '.join(known)}; by default all that need no GPU")
    add("--only", default="", metavar="PATTERN", help="a regular expression for 'case / input'")
    add("--quick", action="store_true", help="a selection that reaches every suite and route")
    add("--alone", action="store_true", help="leave out the peers")
    add("--avx2", action="store_true", help="hold both sides to AVX2, and save in results/avx2")
    add("--against", type=Path, metavar="CHECKOUT", help="compare with this checkout, not peers")
    add("--seed", type=int, default=0, help="draws the sweep's shapes and values")
    add("--shrink", type=int, default=1, metavar="N", help="divide the sizes by N, as a trial")
    add("--save", action="store_true", help="update results/ and the tables of docs/benchmarks.md")
    add("--out", type=Path, metavar="FOLDER", help="save there instead, and leave the docs alone")
    parsed = parser.parse_args(arguments)
    for suite in parsed.suites:
        if suite not in known:
            parser.error(f"there is no suite '{suite}'; choose from {', '.join(known)}")
    if parsed.save and (parsed.alone or parsed.against or parsed.shrink != 1):
        parser.error("--save needs the peers, and the cases at their full size")
    if parsed.against and not (parsed.against / "gpuclust" / "__init__.py").exists():
        parser.error(f"{parsed.against} is not a checkout of gpuclust")
    return parsed


def run_suite(suite: str, options: Options, alone: bool, folder: Path | None) -> bool:
    """Run a suite, saving after each case. Returns whether all finished and agreed."""
    from benchmarks import contest, report

    names = [case.name for case in cases_of(suite, options)]
    records: report.Records = {}
    sound = True
    print(f"\n{suite}\n{report.HEADER}")
    for case, input_name in chosen(suite, options):
        try:
            with case.open(input_name) as data:
                record = contest.run_case(replace(case, peers={}) if alone else case, data)
            del data  # the next input may need its memory
        except (Unavailable, MemoryError) as reason:
            print(f"Skipped {case.name} / {input_name}: {reason}")
            continue
        print(report.describe(case.name, input_name, record), flush=True)
        records.setdefault(case.name, {})[input_name] = record
        sound &= contest.is_sound(record)
        if folder is not None:
            saved = report.save(folder / f"{suite}.json", records, names, options.seed)
            if folder.is_relative_to(_RESULTS):
                report.update_page(folder.relative_to(_RESULTS).joinpath(suite).as_posix(), saved)
    print(report.summary(records))
    return sound


def gpu_fallbacks() -> dict[str, str]:
    """The Triton kernels that gave way to portable ones, whose times would then mislead."""
    from gpuclust.kernels import dispatch

    return dispatch.fallbacks()


def main(arguments: list[str] | None = None) -> int:
    parsed = parse(arguments)
    choose_instructions(parsed.avx2)
    # A warm figure is that of compiled code, also for a small job. Child processes inherit this.
    os.environ["GPUCLUST_COMPILE"] = "always"
    suites = parsed.suites or CPU_SUITES
    options = Options(parsed.only, parsed.quick, parsed.seed, parsed.shrink)
    if parsed.against:
        from benchmarks.against import compare

        return 0 if compare(parsed.against.resolve(), suites, options) else 1

    results = _RESULTS / "avx2" if parsed.avx2 else _RESULTS
    folder = parsed.out or (results if parsed.save else None)
    passed = [run_suite(suite, options, parsed.alone, folder) for suite in suites]
    if any(suite in GPU_SUITES for suite in suites):
        for kernel, reason in gpu_fallbacks().items():
            print(f"FAILED {kernel} fell back: {reason}")
            passed.append(False)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
