"""Templates for instructions on integers, bits and predicates."""

from tests.softgpu.translator.form import Untranslatable, each_lane, parts, template

_OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_UNSIGNED_COMPARISONS = {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}


def _is_signed(form):
    return form.type.startswith("s")


def _doubled(form):
    """The type of twice the width."""
    return f"{'s' if _is_signed(form) else 'u'}{2 * form.bits}"


def _product(form):
    """The product of operands 1 and 2: all of it, or the half that the instruction names."""
    if form.has("lo"):
        return f"{form.read(1)} * {form.read(2)}"
    whole = f"({_doubled(form)}){form.read(1)} * {form.read(2)}"
    return f"({whole} >> {form.bits})" if form.has("hi") else whole


@template("addc subc madc", "cc lo hi")
def _with_carry(form):
    """The assembler adds the carry flag as a last operand."""
    unsigned = f"u{form.bits}"
    *values, carry = form.inputs(unsigned)
    if form.opcode.startswith("mad"):
        values = [f"({unsigned})({_product(form)})", values[2]]
    if form.opcode.endswith("c"):
        values.append(carry)
    sign = " - " if form.opcode.startswith("sub") else " + "
    statements = [f"u128 exact = (u128){sign.join(values)};", form.write(0, "exact", unsigned)]
    if form.has("cc"):
        statements.append(form.write(-1, f"exact >> {form.bits} & 1", "u32"))
    return each_lane(*statements)


@template("add sub and or xor", "cc")
def _operator(form):
    if form.has("cc"):
        return _with_carry(form)
    return form.assign(f"{form.read(1)} {_OPERATORS[form.opcode]} {form.read(2)}")


@template("mul mad", "lo hi wide cc")
def _multiply(form):
    if form.has("cc"):
        return _with_carry(form)
    kind = _doubled(form) if form.has("wide") else form.type
    addend = f" + {form.read(3, kind)}" if form.opcode == "mad" else ""
    return form.assign(_product(form) + addend, kind)


@template("div rem")
def _divide(form):
    """The two divisors at which the host would trap are kept from it."""
    a, b = form.inputs()
    result = f"{a} / {b}" if form.opcode == "div" else f"{a} % {b}"
    if _is_signed(form):
        by_minus_one = f"-{a}" if form.opcode == "div" else "0"
        result = f"{b} == -1 ? {by_minus_one} : {result}"
    return form.assign(f"{b} == 0 ? -1 : {result}")


@template("min max")
def _extreme(form):
    a, b = form.inputs()
    return form.assign(f"{a} {'<' if form.opcode == 'min' else '>'} {b} ? {a} : {b}")


@template("not neg abs")
def _unary(form):
    (a,) = form.inputs()
    inverse = f"!{a}" if form.type == "pred" else f"~{a}"
    results = {"not": inverse, "neg": f"-{a}", "abs": f"{a} < 0 ? -{a} : {a}"}
    return form.assign(results[form.opcode])


@template("shl shr")
def _shift(form):
    """Unlike C's, a shift by the whole width or more is defined."""
    a = form.read(1)
    count = form.read(2, "u32")
    if form.opcode == "shr" and _is_signed(form):
        return form.assign(f"{a} >> ({count} < {form.bits} ? {count} : {form.bits - 1})")
    operator = "<<" if form.opcode == "shl" else ">>"
    return form.assign(f"{count} < {form.bits} ? {a} {operator} {count} : 0")


@template("shf", "l r clamp wrap")
def _funnel_shift(form):
    low, high, count = form.inputs()
    count = f"({count} < 32 ? {count} : 32)" if form.has("clamp") else f"({count} & 31)"
    both = f"((u64){high} << 32 | {low})"
    return form.assign(f"{both} << {count} >> 32" if form.has("l") else f"{both} >> {count}")


@template("popc clz bfind", "shiftamt")
def _count_bits(form):
    if _is_signed(form):
        raise Untranslatable("a search of signed bits")
    (a,) = form.inputs()
    leading_zeros = f"(__builtin_clzl({a}) - {64 - form.bits})"
    highest = leading_zeros if form.has("shiftamt") else f"{form.bits - 1} - {leading_zeros}"
    counts = {
        "popc": f"__builtin_popcountl({a})",
        "clz": f"{a} ? {leading_zeros} : {form.bits}",
        "bfind": f"{a} ? {highest} : -1",
    }
    return form.assign(counts[form.opcode], "u32")


@template("brev bfe bfi prmt lop3")
def _rearrange_bits(form):
    inputs = ", ".join(form.inputs())
    calls = {
        "brev": f"reverse_bits({inputs}, {form.bits})",
        "bfe": f"extract_field({inputs}, {form.bits}, {int(_is_signed(form))})",
        "bfi": f"insert_field({inputs}, {form.bits})",
        "prmt": f"permute_bytes({inputs})",
        "lop3": f"apply_truth_table({inputs})",
    }
    return form.assign(calls[form.opcode])


@template("cvt")
def _convert(form):
    return form.assign(form.read(1), form.types[0])


def set_predicates(form, condition):
    """The end of a setp, whose second result, if it has one, is of the opposite condition."""
    joined = form.choice(("and", "or", "xor"))
    statements = [f"u32 holds = {condition};"]
    if joined:
        statements.append(f"u32 other = {form.read(3, 'pred')};")
    for result, value in zip(parts(form.operands[0]), ("holds", "!holds"), strict=False):
        value = f"{value} {_OPERATORS[joined]} other" if joined else value
        statements.append(form.write(result, value, "pred"))
    return each_lane(*statements)


@template("setp", "eq ne lt le gt ge lo ls hi hs and or xor")
def _compare(form):
    operator = (COMPARISONS | _UNSIGNED_COMPARISONS)[form.modifiers[0]]
    return set_predicates(form, f"{form.read(1)} {operator} {form.read(2)}")
