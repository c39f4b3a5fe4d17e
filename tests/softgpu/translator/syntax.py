"""Reading PTX into variables and routines."""

import math
import re
from functools import cache, cached_property
from pathlib import PurePath
from typing import NamedTuple

_TYPE = re.compile(r"pred|[bus](8|16|32|64|128)|(b?f16|f32)(x2)?|f64")
_IGNORED = re.compile(r"//.*|^[ \t]*\.(loc|file|version|target|address_size)\b.*", re.MULTILINE)
_ROUTINE = re.compile(
    r"\.(?P<kind>entry|func)\s*(?:\((?P<results>[^)]*)\))?\s*(?P<name>[\w$]+)\s*"
    r"(?:\((?P<parameters>[^)]*)\))?(?P<directives>[^{;]*)(?P<opening>[{;])"
)
_VARIABLE = re.compile(r"(?P<name>[\w$%]+)\s*(?P<lengths>(?:\[\d*\])*)\s*$")
_STATEMENT = re.compile(r"\s*(?:(?P<brace>[{}])|(?P<label>[\w$]+)\s*:(?!:)|(?P<text>[^;]*);)")
_LIST_ITEM = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")


def is_type(word):
    return _TYPE.fullmatch(word) is not None


@cache
def bits_of(kind):
    """The width of a type. Predicates are held in 32 bits."""
    if kind == "pred":
        return 32
    scalar, _, count = kind.partition("x")
    return int(scalar.lstrip("bfsu")) * int(count or 1)


def round_up(size, multiple):
    return -(-size // multiple) * multiple


def split_list(text):
    """The items between commas, with what is in braces or parentheses left whole."""
    return [item.strip() for item in _LIST_ITEM.findall(text)]


class Variable(NamedTuple):
    name: str
    space: str  # "global", "const", "shared", "local" or "param"
    kind: str
    size: int  # bytes; 0 for dynamic shared memory
    alignment: int
    initial: list[str]


def parse_variable(text):
    declaration, _, initial = text.partition("=")
    own = re.sub(r"\.ptr\s*(\.global\s*)?(\.align\s+\d+)?", "", declaration)  # not the pointee's
    words = re.findall(r"\.(\w+)", own)
    space = next(word for word in words if word in ("global", "const", "shared", "local", "param"))
    kind = next(filter(is_type, words))
    found = _VARIABLE.search(own)
    values = split_list(initial.strip().strip("{}"))
    lengths = [int(n or len(values)) for n in re.findall(r"\[(\d*)\]", found["lengths"])]
    alignment = re.search(r"\.align\s+(\d+)", own)
    item_size = bits_of(kind) // 8
    size = item_size * math.prod(lengths)
    return Variable(
        found["name"], space, kind, size, int(alignment[1]) if alignment else item_size, values
    )


def lay_out(variables):
    """Each variable's offset by its name, and the bytes that all take."""
    offsets = {}
    end = 0
    for variable in variables:
        offsets[variable.name] = round_up(end, variable.alignment)
        end = offsets[variable.name] + variable.size
    return offsets, end


class Statement(NamedTuple):
    text: str
    line: int


class Label(NamedTuple):
    name: str


class Routine:
    """A kernel, or a function that kernels call."""

    def __init__(self, header, body, line):
        self.name = header["name"]
        self.is_kernel = header["kind"] == "entry"
        self.results = [parse_variable(text) for text in split_list(header["results"] or "")]
        self.parameters = [parse_variable(text) for text in split_list(header["parameters"] or "")]
        self.required_threads = _threads("reqntid", header["directives"])
        self.most_threads = _threads("maxntid", header["directives"])
        self._body = body
        self._line = line

    @cached_property
    def block(self):
        """The body, as a list of statements, labels and the lists of inner blocks."""
        open_blocks = [[]]
        line = self._line
        for found in _STATEMENT.finditer(self._body):
            line += found[0].count("\n")
            if found["brace"] == "{":
                open_blocks.append([])
            elif found["brace"] == "}":
                finished = open_blocks.pop()
                open_blocks[-1].append(finished)
            elif found["label"]:
                open_blocks[-1].append(Label(found["label"]))
            elif found["text"]:
                open_blocks[-1].append(Statement(found["text"].strip(), line))
        return open_blocks[0]


def _threads(directive, text):
    found = re.search(rf"\.{directive}\s+([\d, ]+)", text)
    return math.prod(map(int, found[1].split(","))) if found else None


def _closing_brace(text, start):
    depth = 1
    for brace in re.compile(r"[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    raise ValueError("a routine does not end")


class Source:
    """A module of PTX. The bodies of its routines are read when they are needed."""

    def __init__(self, text):
        self.text = text
        self.target = int(re.search(r"\.target sm_(\d+)", text)[1])
        self.routines = {}
        code = _IGNORED.sub("", re.split(r"\n\s*\.section\s", text, maxsplit=1)[0])
        outside = []
        place = 0
        while header := _ROUTINE.search(code, place):
            outside.append(code[place : header.start()].rpartition(";")[0])
            place = header.end()
            if header["opening"] == "{":
                end = _closing_brace(code, place)
                line = 1 + code.count("\n", 0, place)
                self.routines[header["name"]] = Routine(header, code[place:end], line)
                place = end + 1
        declarations = ";".join(outside).split(";")
        self.variables = [
            parse_variable(text) for text in declarations if text.strip() and ".pragma" not in text
        ]
        static = re.findall(r"^\s*(?:\.weak\s+|\.visible\s+)?(\.shared\s[^;]*)", code, re.MULTILINE)
        self.shared_offsets, self.static_shared = lay_out(map(parse_variable, static))
        self.dynamic_shared_offset = round_up(self.static_shared, 1024)

    def origin_of(self, line):
        """Where a line of PTX came from, as in "matrix.py:134"."""
        files = dict(re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', self.text))
        before = "\n".join(self.text.split("\n")[:line])
        places = re.findall(r"\.loc\s+(\d+)\s+([1-9]\d*)", before)
        if not places:
            return f"PTX line {line}"
        file, number = places[-1]
        return f"{PurePath(files[file]).name}:{number}"
