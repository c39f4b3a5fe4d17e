"""Turning a kernel's statements into one flat list of instructions. Calls are inlined."""

import re
from functools import cache
from typing import NamedTuple

from tests.softgpu.translator import collectives, floats, integers, moves  # noqa: F401
from tests.softgpu.translator.form import Untranslatable, c_function
from tests.softgpu.translator.operands import parse_operands
from tests.softgpu.translator.program import (
    FRAME,
    LANES,
    SPECIAL_REGISTERS,
    Instruction,
    Kind,
    Program,
    Target,
)
from tests.softgpu.translator.scopes import Address, RegisterFile, Scope
from tests.softgpu.translator.syntax import (
    Label,
    Statement,
    bits_of,
    parse_variable,
    round_up,
    split_list,
)

_INSTRUCTION = re.compile(r"(?:@(!?)([%\w$]+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_CARRY, _SCRATCH = "%carry", "%scratch"  # registers of the assembler's own
_WITH_CARRY = re.compile(r"(addc|subc|madc)\.|.*\.cc\.")
_NO_EFFECT = "prefetch", "nanosleep", "griddepcontrol"

_c_function = cache(c_function)


class _Context(NamedTuple):
    scope: Scope
    after_return: Target | None  # None in the kernel itself


def assemble(source, kernel, addresses):
    """`addresses` has those of the kernel's parameters and the module's global variables."""
    return _Assembler(source, addresses).program(kernel)


class _Assembler:
    def __init__(self, source, addresses):
        self._source = source
        self._code = []
        self._registers = RegisterFile()
        self._local_bytes = 0
        self._module = Scope(self._registers)
        names = self._module.names
        for name, bits in (SPECIAL_REGISTERS | {_CARRY: 32, _SCRATCH: 32}).items():
            names[name] = self._registers.new(bits)
        names["WARP_SZ"] = Address(LANES)
        names |= {name: Address(address) for name, address in addresses.items()}
        for variable in source.variables:
            if variable.space == "shared":
                self._declare(variable, self._module)

    def program(self, kernel):
        self._block(kernel.block, _Context(self._module, None))
        self._code.append(Instruction(Kind.EXIT, 0))
        return Program(self._code, self._registers.size, round_up(self._local_bytes, 64))

    def _block(self, items, outer):
        context = outer._replace(scope=outer.scope.inner())
        names = context.scope.names
        names |= {item.name: Target() for item in items if isinstance(item, Label)}
        label = None
        for item in items:
            if isinstance(item, Label):
                label = item.name
                names[label].place = len(self._code)
            elif isinstance(item, list):
                self._block(item, context)
            elif item.text.startswith(".branchtargets"):
                names[label] = split_list(item.text.removeprefix(".branchtargets"))
            elif item.text.startswith("."):
                self._directive(item.text, context.scope)
            else:
                self._statement(item, context)

    def _directive(self, text, scope):
        if text.startswith(".reg"):
            kind, listed = re.match(r"\.reg\s*\.(\w+)\s+(.*)", text, re.DOTALL).groups()
            for declared in split_list(listed):
                scope.declare_registers(declared, bits_of(kind))
        elif not text.startswith(".pragma"):
            self._declare(parse_variable(text), scope)

    def _declare(self, variable, scope):
        if variable.space == "shared":
            offsets = self._source.shared_offsets
            address = Address(offsets.get(variable.name, self._source.dynamic_shared_offset))
        else:
            address = Address(round_up(self._local_bytes, variable.alignment), scope.find(FRAME))
            self._local_bytes = address.offset + variable.size
        scope.names[variable.name] = address

    def _statement(self, statement, context):
        negation, guard, mnemonic, listed = _INSTRUCTION.match(statement.text).groups()
        instruction = Instruction(Kind.PLAIN, statement.line)
        if guard:
            instruction.guard = context.scope.find(guard).offset
            instruction.guard_is_negated = bool(negation)
        try:
            self._instruction(instruction, mnemonic, split_list(listed), context)
        except Untranslatable as error:  # which matters only if it is reached
            instruction.kind = Kind.PLAIN
            instruction.source = f'void run() {{ fault("the software device lacks {error}"); }}'
            self._code.append(instruction)

    def _instruction(self, instruction, mnemonic, operands, context):
        opcode = mnemonic.partition(".")[0]
        if opcode == "bra":
            self._branch(instruction, context.scope.find(operands[0]))
        elif opcode == "brx":
            self._indexed_branch(instruction.line, *operands, context)
        elif opcode == "call":
            self._call(instruction, operands, context.scope)
        elif opcode == "ret" and context.after_return:
            self._branch(instruction, context.after_return)
        elif opcode in ("ret", "exit"):
            instruction.kind = Kind.EXIT
            self._code.append(instruction)
        elif opcode in ("bar", "barrier") and ".warp" not in mnemonic:
            if ".sync" not in mnemonic or len(operands) > 1:
                raise Untranslatable(f"{mnemonic} of part of a block")
            instruction.kind = Kind.BARRIER
            self._code.append(instruction)
        elif opcode not in _NO_EFFECT:
            self._computation(instruction, mnemonic, operands, context)

    def _branch(self, instruction, target):
        instruction.kind = Kind.BRANCH
        instruction.target = target
        self._code.append(instruction)

    def _indexed_branch(self, line, index, table, context):
        for value, label in enumerate(context.scope.find(table)):
            self._statement(Statement(f"setp.eq.u32 {_SCRATCH}, {index}, {value}", line), context)
            self._statement(Statement(f"@{_SCRATCH} bra {label}", line), context)

    def _call(self, instruction, operands, scope):
        """The function's parameters and results become other names for the caller's."""
        name = next(text for text in operands if not text.startswith("("))
        function = self._source.routines.get(name)
        if function is None:
            raise Untranslatable(f"the function {name}")
        given = [item for text in operands if text != name for item in split_list(text[1:-1])]
        own = self._module.inner()
        for variable, item in zip(function.results + function.parameters, given, strict=True):
            own.names[variable.name] = scope.find(item)
        after = Target()
        if instruction.guard >= 0:
            instruction.guard_is_negated = not instruction.guard_is_negated
            self._branch(instruction, after)
        self._block(function.block, _Context(own, after))
        after.place = len(self._code)

    def _computation(self, instruction, mnemonic, operands, context):
        opcode = mnemonic.partition(".")[0]
        if _WITH_CARRY.match(mnemonic):
            operands = [*operands, _CARRY]
        form, instruction.words = parse_operands(operands, context.scope)
        instruction.source = _c_function(mnemonic, form)
        if opcode in collectives.OF_WHOLE_WARPS | collectives.WITH_MEMBERS:
            instruction.kind = Kind.COLLECTIVE
        if opcode in collectives.WITH_MEMBERS and operands[-1].lower() not in ("-1", "0xffffffff"):
            copy = Statement(f"mov.b32 {_SCRATCH}, {operands[-1]}", instruction.line)
            self._statement(copy, context)
            instruction.members = context.scope.find(_SCRATCH).offset
        self._code.append(instruction)
