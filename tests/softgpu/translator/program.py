"""A kernel as the runtime's scheduler takes it. runtime/scheduler.c has the same layouts."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

LANES = 32
NO_REGISTER = -1

FRAME = "%frame"  # the address of a thread's local memory
SPECIAL_REGISTERS = {
    FRAME: 64,
    **{f"%{name}.{axis}": 32 for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"},
    **dict.fromkeys(("%laneid", "%warpid", "%dynamic_smem_size"), 32),
    **{f"%lanemask_{relation}": 32 for relation in ("lt", "le", "gt", "ge")},
}


class Kind(IntEnum):
    PLAIN = 0
    COLLECTIVE = 1
    BRANCH = 2
    BARRIER = 3
    EXIT = 4


@dataclass
class Target:
    """The place of a label in the code, once it is known."""

    place: int = 0


@dataclass
class Instruction:
    kind: Kind
    line: int
    guard: int = NO_REGISTER
    guard_is_negated: bool = False
    source: str = ""  # of the C function
    words: list[int] = field(default_factory=list)
    members: int = NO_REGISTER
    target: Target | None = None


class Program(NamedTuple):
    code: list[Instruction]
    register_bytes: int  # of a warp
    local_bytes: int  # of a thread
