"""The `gpuclust` command.

`commands/` declares the commands, and `options.py` the options that they share. A clustering
command takes these steps:

1. `request.py` gathers the options.
2. `routes.py` chooses how to read the file: `in_memory.py` or `in_blocks.py`.
3. `methods.py` clusters the rows.
4. `report.py`, `centres.py` and `pictures.py` show the result.

`duplicates.py` is the work of `dedupe`, and `warming.py` that of `compile`. `messages.py` turns the
library's warnings and errors into plain lines.
"""

import atexit
import gc
import io
import sys
from importlib.util import find_spec


def main() -> None:
    """Run the command line, or say what it needs."""
    if not all(find_spec(package) for package in ("click", "polars")):
        sys.exit('The gpuclust command needs the cli extra: pip install "gpuclust[cli]"')
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output uses a code page that lacks most column names' letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Searching Numba's modules for garbage, as they load and at exit, takes a fifth of a short run.
    gc.set_threshold(20_000)
    atexit.register(_skip_last_collection)

    from gpuclust.cli.commands import cli

    cli(prog_name="gpuclust")


def _skip_last_collection() -> None:
    # Triton's bindings would print a page about the objects left behind, taking them for leaks.
    if "triton" not in sys.modules:
        gc.freeze()
