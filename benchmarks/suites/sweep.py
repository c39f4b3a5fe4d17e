"""Every public function and command beside its fastest peer.

The seed stretches or shrinks each generated table and draws its values. So a seed that nobody
has looked at gives inputs that nothing was tuned on. The functions all run in one warm process.
The name of each case starts with the public name that it times.
"""

from dataclasses import replace

import numpy as np

from benchmarks.case import Case, Place, Timer
from benchmarks.suites import Options, commands, sweep_distances, sweep_kmeans, sweep_trees
from benchmarks.suites.sweep_inputs import Entry, Table, stretched

_TIMER = Timer(Place.HERE, budget=0.06, long=0.25, rest=0.02)
_ONCE = Timer(Place.HERE, budget=0.01, long=1)  # one warm run of a process

# The public names that have no case, and why.
NOT_TIMED = {
    **dict.fromkeys(["config", "show_config", "FallbackWarning"], "It computes nothing."),
    "segment": "The case of `gpuclust segment` times it.",
    "load_model": "The case of `gpuclust assign` times it.",
    **dict.fromkeys(
        ["plot.clusters", "plot.comparison", "plot.elbow", "plot.silhouettes", "plot.steps"],
        "Its peer would be the same calls of Matplotlib.",
    ),
    "gpuclust demo": "It is `gpuclust segment` on a table of its own.",
    "gpuclust bench": "It is a benchmark itself.",
    **dict.fromkeys(["gpuclust info", "gpuclust compile"], "No peer has such a job."),
}


def _case(entry: Entry, options: Options, random: np.random.Generator) -> Case:
    make_call, description = entry
    table = Table.drawn(description, options, random)
    call = make_call(table)
    return Case(
        f"{call.name}, {table}",
        make=lambda _: call.convert(table.rows(options.seed)),
        ours=call.ours,
        peers=call.peers,
        score=call.score,
        inputs=[table.kind],
        timer=_TIMER,
    )


def _command_cases(options: Options, random: np.random.Generator) -> list[Case]:
    """Each command on a small table, and on a fifth of its large one."""
    found = []
    for command in commands.COMMANDS:
        n, d = command.large_shape
        for rows in (2000, n // 5):
            shape = options.rows(stretched(rows, random)), stretched(d, random)
            case = commands.beside_its_script(command, *shape, options.seed)
            name = f"gpuclust {case.name}"
            # The suite `commands` has their quick cases, and compares their clusters.
            found.append(replace(case, name=name, timer=_ONCE, quick=[], score=None, agree=None))
    return found


def cases(options: Options) -> list[Case]:
    random = np.random.default_rng(options.seed)
    entries = [
        *sweep_distances.entries(options),
        *sweep_kmeans.entries(options),
        *sweep_trees.entries(),
    ]
    functions = [_case(entry, options, random) for entry in entries]
    return [*functions, *_command_cases(options, random)]
