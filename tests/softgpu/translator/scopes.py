"""What the names in a kernel stand for."""

import re
from typing import NamedTuple

from tests.softgpu.translator.form import Untranslatable
from tests.softgpu.translator.program import LANES


class Register(NamedTuple):
    offset: int  # among a warp's registers
    bits: int


class Address(NamedTuple):
    """Of a variable: a constant, or an offset from a register."""

    offset: int
    base: Register | None = None


class RegisterFile:
    def __init__(self):
        self.size = 0

    def new(self, bits):
        if bits > 64:
            raise Untranslatable("a register of 128 bits")
        register = Register(self.size, bits)
        self.size += max(LANES * bits // 8, 64)
        return register


class Scope:
    """The names of one block. A register gets its room when it is first used."""

    def __init__(self, registers, outer=None):
        self.names = {}
        self._widths = {}  # of registers, by name; of `%r<9>`, by `%r<`
        self._registers = registers
        self._outer = outer

    def inner(self):
        return Scope(self._registers, self)

    def declare_registers(self, declared, bits):
        self._widths[re.sub(r"<\d+>", "<", declared)] = bits

    def find(self, name):
        scope = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            bits = scope._widths.get(name) or scope._widths.get(name.rstrip("0123456789") + "<")
            if bits:
                scope.names[name] = self._registers.new(bits)
                return scope.names[name]
            scope = scope._outer
        raise Untranslatable(f"the name {name}")
