"""Reading PTX."""

import math
import re
from pathlib import PurePath
from typing import NamedTuple

from tests.softgpu import ptx2c


class Entry(NamedTuple):
    """A kernel, as a driver sees it."""

    name: str
    parameter_sizes: tuple[int, ...]
    required_threads: int | None
    most_threads: int | None


class Outline(NamedTuple):
    target: int
    entries: dict[str, Entry]
    static_shared: int


def _threads(directive, text):
    found = re.search(rf"\.{directive}\s+([\d, ]+)", text)
    return math.prod(map(int, found[1].split(","))) if found else None


def outline(text):
    text = re.sub(r"//.*", "", text)
    entries = {}
    for name, listed, rest in re.findall(r"\.entry\s+([\w$]+)\s*\(([^)]*)\)([^{]*)", text):
        declared = map(ptx2c.decl, ptx2c.split(listed))
        sizes = tuple(count * ptx2c.bits(kind) // 8 for _, kind, count, _, _ in declared)
        entries[name] = Entry(name, sizes, _threads("reqntid", rest), _threads("maxntid", rest))
    shared = 0
    for statement in re.findall(r"^\s*\.shared\s[^;]*", text, re.M):
        _, kind, count, alignment, _ = ptx2c.decl(statement)
        shared = -(-shared // alignment) * alignment + count * ptx2c.bits(kind) // 8
    return Outline(int(re.search(r"\.target sm_(\d+)", text)[1]), entries, shared)


def source_line(text, line):
    """Where a line of PTX came from, as in "matrix.py:134"."""
    files = dict(re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', text))
    before = "\n".join(text.split("\n")[:line])
    places = re.findall(r"\.loc\s+(\d+)\s+(\d+)", before)
    if not places:
        return f"PTX line {line}"
    file, number = places[-1]
    return f"{PurePath(files[file]).name}:{number}"
