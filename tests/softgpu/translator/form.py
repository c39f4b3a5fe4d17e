"""An instruction without its particular registers and constants, and the C that executes it.

At run time the instruction has an array of words: the offsets of its registers, and its constants.
In the C, the register of word 2 is `r2`, an array over lanes, and the constant of word 3 is `c3`.
"""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from tests.softgpu.translator.syntax import bits_of, is_type


class Untranslatable(Exception):
    """The device does not know this instruction, or this use of it."""


class Role(Enum):
    REGISTER = "register"
    NEGATED = "negated predicate"
    ADDRESS = "register, plus the constant in the next word"
    INTEGER = "integer constant"
    FLOAT = "float constant, as its bits"
    SINK = "result that is not wanted"


class Operand(NamedTuple):
    role: Role
    bits: int = 0
    word: int = 0


class Vector(tuple):
    """Operands in braces, or two results with a bar between them."""


def parts(operand):
    return operand if isinstance(operand, Vector) else (operand,)


def is_float(kind):
    return kind.startswith(("f", "bf"))


def c_type(kind):
    """The C type in which values of a PTX type are computed. Packed pairs are mere bits."""
    if kind in ("f16", "bf16"):
        return "f32"
    if kind[0] in "usf" and not kind.endswith("x2"):
        return kind
    return f"u{bits_of(kind)}"


class Form:
    def __init__(self, mnemonic, operands):
        self.opcode, *words = mnemonic.split(".")
        self.types = list(filter(is_type, words))
        self.modifiers = [word for word in words if not is_type(word)]
        self.type = self.types[-1] if self.types else ""
        self.operands = operands

    @property
    def bits(self):
        return bits_of(self.type)

    def has(self, modifier):
        return modifier in self.modifiers

    def choice(self, options, default=None):
        """Which of these modifiers the instruction has."""
        return next((word for word in self.modifiers if word in options), default)

    def read(self, operand, kind=None):
        """C for the lane's value of an operand, which may be given by its place."""
        kind = kind or self.type
        (operand,) = parts(self.operands[operand] if isinstance(operand, int) else operand)
        is_number = is_float(kind) and not kind.endswith("x2")
        constant = f"c{operand.word}"
        if operand.role is Role.INTEGER:
            return f"({constant} != 0)" if kind == "pred" else f"({c_type(kind)})(s64){constant}"
        if operand.role is Role.FLOAT and is_number:
            return f"({c_type(kind)})f{operand.bits}_from_bits({constant})"
        bits = {
            Role.FLOAT: constant,
            Role.REGISTER: f"r{operand.word}[lane]",
            Role.NEGATED: f"!r{operand.word}[lane]",
            Role.ADDRESS: f"(r{operand.word}[lane] + c{operand.word + 1})",
        }[operand.role]
        return f"{kind}_from_bits({bits})" if is_number else f"({c_type(kind)}){bits}"

    def inputs(self, kind=None):
        """C for the values of all operands but the first."""
        return [self.read(operand, kind) for operand in self.operands[1:]]

    def write(self, operand, value, kind=None):
        """C that sets the lane's entry of an operand. A wider register gets it extended."""
        kind = kind or self.type
        (operand,) = parts(self.operands[operand] if isinstance(operand, int) else operand)
        if operand.role is Role.SINK:
            return ""
        is_number = is_float(kind) and not kind.endswith("x2")
        bits = f"{kind}_to_bits({value})" if is_number else f"({c_type(kind)})({value})"
        return f"r{operand.word}[lane] = {bits};"

    def assign(self, value, kind=None):
        """The whole of an instruction that puts a value in its first operand."""
        return each_lane(self.write(0, value, kind))


def each_lane(*statements):
    """A loop in which no lane sees what another does, so that it may be vectorised."""
    return f"EACH_LANE({' '.join(statements)})"


def lane_by_lane(*statements):
    return f"FOR_LANES(lane, lanes) {{ {' '.join(statements)} }}"


class Template(NamedTuple):
    write_c: Callable[[Form], str]
    modifiers: frozenset[str]


TEMPLATES = {}  # by opcode
FLOAT_TEMPLATES = {}  # which come first if any of an instruction's types is a float


def template(opcodes, modifiers="", table=TEMPLATES):
    """Register the function that writes the C for some opcodes, and the modifiers that it heeds.

    An instruction with any other modifier is refused, and so cannot be run wrongly.
    """

    def register(function):
        for opcode in opcodes.split():
            table[opcode] = Template(function, frozenset(modifiers.split()))
        return function

    return register


def _declarations(operand):
    word = operand.word
    if operand.role in (Role.INTEGER, Role.FLOAT):
        yield f"const u64 c{word} = operands[{word}];"
    elif operand.role is not Role.SINK:
        yield f"u{operand.bits} *r{word} = (void *)(registers + operands[{word}]);"
    if operand.role is Role.ADDRESS:
        yield f"const u64 c{word + 1} = operands[{word + 1}];"


def c_function(mnemonic, operands):
    """The source of a function `run` that executes an instruction for some lanes."""
    form = Form(mnemonic, operands)
    chosen = TEMPLATES.get(form.opcode)
    if any(map(is_float, form.types)):
        chosen = FLOAT_TEMPLATES.get(form.opcode, chosen)
    # Shapes, as in m16n8k16, are too many to list. A suffix, as in shared::cta, changes nothing.
    named = {word.partition("::")[0] for word in form.modifiers if not word[1:2].isdigit()}
    if chosen is None or not named <= chosen.modifiers:
        raise Untranslatable(mnemonic)
    lines = [line for whole in operands for part in parts(whole) for line in _declarations(part)]
    body = "\n    ".join([*lines, chosen.write_c(form)])
    return f"void run(const u64 *operands, u8 *registers, u32 lanes) {{\n    {body}\n}}\n"
