"""Splitting an instruction's operands into their form and their words."""

import re
import struct

from tests.softgpu.translator.form import Operand, Role, Untranslatable, Vector
from tests.softgpu.translator.scopes import Register
from tests.softgpu.translator.syntax import split_list

_SUM = re.compile(r"([%\w$.]+)\s*\+\s*(-?\w+)")


def parse_constant(text):
    """A constant's role, its width, and its bits."""
    if text[:2].lower() in ("0f", "0d"):
        return Role.FLOAT, 32 if text[1] in "fF" else 64, int(text[2:], 16)
    if "." in text:
        return Role.FLOAT, 64, int.from_bytes(struct.pack("d", float(text)), "little")
    return Role.INTEGER, 64, int(text.rstrip("U"), 0) % 2**64


def parse_operands(texts, scope):
    words = []
    return tuple(_parse(text, scope, words) for text in texts), words


def _parse(text, scope, words):
    """One operand, whose words are added to `words`."""
    if text[0] == "{" or "|" in text:
        listed = split_list(text.strip("{}").replace("|", ","))
        return Vector(_parse(part, scope, words) for part in listed)
    text = text.strip("[] \t")
    word = len(words)
    if text == "_":
        return Operand(Role.SINK)
    if text[0] in "-0123456789":
        role, bits, value = parse_constant(text)
        words.append(value)
        return Operand(role, bits, word)
    if text[0] == "!":
        words.append(scope.find(text[1:]).offset)
        return Operand(Role.NEGATED, 32, word)
    summed = _SUM.fullmatch(text) if "+" in text else None
    found = scope.find(summed[1] if summed else text)
    if isinstance(found, Register) and not summed:
        words.append(found.offset)
        return Operand(Role.REGISTER, found.bits, word)
    if not isinstance(found, tuple):
        raise Untranslatable(f"{text} as a value")
    base, offset = (found, 0) if isinstance(found, Register) else (found.base, found.offset)
    offset = (offset + (int(summed[2], 0) if summed else 0)) % 2**64
    if base is None:
        words.append(offset)
        return Operand(Role.INTEGER, 64, word)
    words += [base.offset, offset]
    return Operand(Role.ADDRESS, base.bits, word)
