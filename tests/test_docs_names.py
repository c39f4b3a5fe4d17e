"""The manual names no file, module, option, variable or function that does not exist."""

import re
from functools import cache
from pathlib import Path

import click
import pytest

from gpuclust.cli.commands import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLDERS = ("gpuclust", "tests", "benchmarks", "docs", ".ci")

USERS_NAMES = {"out/", "embeddings/", "tmp", "segment_2", "rownames", "YYYYMMDD"}
USERS_NAMES |= {"Churn", "Response", "Revenue", "TotalCharges"}
OTHER_PROJECTS_NAMES = {"CUDA_VISIBLE_DEVICES", "jax_enable_x64"}
OTHER_PROJECTS_NAMES |= {"NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "haswell", "bmi", "bmi2"}


@cache
def project_files():
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]


@cache
def words_in_code():
    sources = [path for path in project_files() if path.suffix in (".py", ".sh", "")]
    sources.remove(Path(__file__))
    text = " ".join(path.read_text("utf-8") for path in [*sources, ROOT / "pyproject.toml"])
    return set(re.findall(r"\w+", text)) | set(re.findall(r"--[\w-]+", text))


def is_project_path(name):
    """Whether a file or folder of the project ends so, as `cpu/steps.py` and `kmeans/` do."""
    paths = [f"/{path.relative_to(ROOT).as_posix()}/" for path in project_files()]
    return any(f"/{name.rstrip('/')}/" in path for path in paths)


def unknown_in_command(line):
    """The command or options of a line `gpuclust COMMAND ...` that the program would refuse."""
    _, name, *arguments = line.split()
    context = click.Context(cli)
    command = cli.get_command(context, name)
    if command is None:
        return {name}
    known = {option for parameter in command.get_params(context) for option in parameter.opts}
    return {argument for argument in arguments if argument.startswith("-")} - known


def unknown_names(text):
    """What a page's inline code, shell blocks and diagrams name that is not in the project."""
    blocks = "".join(re.findall(r"```(?:sh|text)\n(.*?)```", text, re.DOTALL))
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    code = "\n".join([blocks, *spans])

    unknown = set()
    for line in re.findall(r"^gpuclust [a-z][^#\n]*", code, re.MULTILINE):
        unknown |= unknown_in_command(line)
    paths = re.findall(r"(?<![\w./~])[\w./]*\w(?:\.pyi?\b|\.sh\b|/(?=\s|$))", code)
    unknown |= {path for path in paths if not is_project_path(path)}
    for module in re.findall(r"(?:python -m|pytest -p) ([\w.]+)", code):
        path = module.replace(".", "/")
        if not is_project_path(path) and not is_project_path(f"{path}.py"):
            unknown.add(module)
    words = re.findall(r"--[a-z][\w-]+|\b[A-Za-z_]\w+", "\n".join(spans))
    words += re.findall(r"\b[A-Z]+_[A-Z_]+\b", blocks)
    in_paths = set(re.findall(r"\w+", " ".join(paths)))
    return (
        (unknown | (set(words) - words_in_code() - in_paths)) - USERS_NAMES - OTHER_PROJECTS_NAMES
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_names_only_what_exists(page):
    assert not unknown_names(page.read_text("utf-8"))


def test_each_kind_of_missing_name_is_found():
    text = (
        "`kmeans/gone.py`, `gone/`, `no_such_function`, `--no-such-option`, `kmeans/lloyd.py`\n"
        "```sh\nNO_SUCH_VARIABLE=1 python -m tests.gone\ngpuclust info --scale\n```\n"
    )
    assert unknown_names(text) >= {
        "kmeans/gone.py",
        "gone/",
        "no_such_function",
        "--no-such-option",
        "NO_SUCH_VARIABLE",
        "tests.gone",
        "--scale",
    }
    assert "kmeans/lloyd.py" not in unknown_names(text)
