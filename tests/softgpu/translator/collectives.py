"""Templates for instructions in which the lanes of a warp work together.

The scheduler runs one only when all of its members have reached it.
"""

import re

from tests.softgpu.translator.form import (
    Untranslatable,
    Vector,
    c_type,
    each_lane,
    lane_by_lane,
    parts,
    template,
)

# Those whose last operand is the mask of their members, and those that need a whole warp.
WITH_MEMBERS = frozenset(("shfl", "vote", "match", "redux", "elect", "bar"))
OF_WHOLE_WARPS = frozenset(("ldmatrix", "stmatrix", "mma", "wgmma"))

_REDUCTIONS = {
    "add": "total + value",
    "min": "value < total ? value : total",
    "max": "value > total ? value : total",
    "and": "total & value",
    "or": "total | value",
    "xor": "total ^ value",
}


def _gathered(form, name, operand, kind):
    """C that copies registers to an array by register and lane, for all lanes."""
    registers = parts(form.operands[operand])
    copies = [f"{name}[{i}][lane] = {form.read(one, kind)};" for i, one in enumerate(registers)]
    loop = f"for (u32 lane = 0; lane < LANES; lane++) {{ {' '.join(copies)} }}"
    return f"{c_type(kind)} {name}[{len(registers)}][LANES]; {loop}"


def _scattered(form, name, kind):
    """The reverse, into the first operand."""
    registers = parts(form.operands[0])
    copies = [form.write(one, f"{name}[{i}][lane]", kind) for i, one in enumerate(registers)]
    return each_lane(*copies)


def _members(form):
    return f"({form.read(-1, 'u32')} & lanes)"


@template("bar", "warp sync")
def _meet(form):
    return ""


@template("activemask")
def _active_lanes(form):
    return form.assign("lanes")


@template("shfl", "sync up down bfly idx")
def _shuffle(form):
    """Operand 3 holds a bound on the source lane, and above it the mask of a segment's number."""
    source = {
        "up": "lane - step",
        "down": "lane + step",
        "bfly": "lane ^ step",
        "idx": "(lane & segment) | (step & ~segment)",
    }[form.modifiers[-1]]
    value, *in_range = parts(form.operands[0])
    return _gathered(form, "values", 1, "b32") + each_lane(
        f"u32 step = {form.read(2)} & 31, segment = {form.read(3)} >> 8 & 31;",
        f"s32 bound = (lane & segment) | ({form.read(3)} & 31 & ~segment);",
        f"s32 source = {source};",
        f"u32 valid = source {'>=' if form.has('up') else '<='} bound;",
        form.write(value, "values[0][valid ? source : lane]"),
        *(form.write(predicate, "valid", "pred") for predicate in in_range),
    )


@template("vote", "sync all any uni ballot")
def _vote(form):
    members = _members(form)
    ayes = f"(ballot & {members})"
    result = {
        "ballot": ayes,
        "any": f"{ayes} != 0",
        "all": f"{ayes} == {members}",
        "uni": f"{ayes} == 0 || {ayes} == {members}",
    }[form.modifiers[-1]]
    count = lane_by_lane(f"ballot |= {form.read(1, 'pred')} << lane;")
    return f"u32 ballot = 0; {count} {form.assign(result)}"


@template("match", "any sync")
def _match(form):
    return _gathered(form, "values", 1, form.type) + lane_by_lane(
        "u32 equal = 0;",
        f"FOR_LANES(other, {_members(form)})",
        "equal |= (values[0][other] == values[0][lane]) << other;",
        form.write(0, "equal", "b32"),
    )


@template("redux", f"sync {' '.join(_REDUCTIONS)}")
def _reduce(form):
    """Lanes with the members of the lane before have its total too."""
    if form.type == "f32":
        raise Untranslatable("a reduction of floats")
    kind = c_type(form.type)
    step = _REDUCTIONS[form.choice(_REDUCTIONS)]
    loop = lane_by_lane(
        f"if (members != {_members(form)}) {{",
        f"members = {_members(form)};",
        "total = values[0][lane];",
        f"FOR_LANES(other, members & ~(1u << lane)) {{ {kind} value = values[0][other];",
        f"total = {step}; }} }}",
        form.write(0, "total"),
    )
    return f"{_gathered(form, 'values', 1, form.type)} u32 members = 0; {kind} total = 0; {loop}"


@template("elect", "sync")
def _elect(form):
    leader, is_leader = form.operands[0]
    return each_lane(
        f"u32 first = __builtin_ctz({_members(form)});",
        form.write(leader, "first", "u32"),
        form.write(is_leader, "lane == first", "pred"),
    )


@template("ldmatrix stmatrix", "sync aligned trans shared")
def _move_matrices(form):
    if form.type != "b16":
        raise Untranslatable("matrices of other than 16 bits")
    is_load = form.opcode == "ldmatrix"
    count = len(parts(form.operands[0 if is_load else 1]))
    addresses = _gathered(form, "addresses", 1 if is_load else 0, "u32")
    arguments = f"tiles, {count}, {int(form.has('trans'))}, addresses[0]"
    if is_load:
        results = _scattered(form, "tiles", "b32")
        return f"{addresses} u32 tiles[4][LANES]; load_matrices({arguments}); {results}"
    return f"{addresses} {_gathered(form, 'tiles', 1, 'b32')} store_matrices({arguments});"


def _shape(form):
    return map(int, re.search(r"m(\d+)n(\d+)k(\d+)", ".".join(form.modifiers)).groups())


@template("mma", "sync aligned row col")
def _multiply(form):
    m, _, k = _shape(form)
    if form.type == "f64":
        factors, call = "f64", f"mma_f64(sums, a, b, {m}, {k});"
    elif m == 16 and form.types == ["f32", "f16", "f16", "f32"]:
        factors, call = "b32", f"mma_f16(sums, a, b, {k});"
    else:
        raise Untranslatable("a matrix product of these types")
    steps = [
        _gathered(form, "a", 1, factors),
        _gathered(form, "b", 2, factors),
        _gathered(form, "sums", 3, form.type),
        call,
        _scattered(form, "sums", form.type),
    ]
    return " ".join(steps)


@template("wgmma", "mma_async fence commit_group wait_group sync aligned")
def _multiply_in_groups(form):
    """Each warp makes its own rows of the product at once, so there is nothing to wait for.

    The operands are the sums, A, B, whether to keep the sums, the signs of A and B, and whether
    those of them that are in shared memory are transposed.
    """
    if not form.has("mma_async"):
        return ""
    if form.types != ["f32", "f16", "f16"]:
        raise Untranslatable("a matrix product of these types")
    _, n, _ = _shape(form)
    steps = [_gathered(form, "sums", 0, "f32")]
    if isinstance(form.operands[1], Vector):
        steps.append(_gathered(form, "a", 1, "b32"))
        a, a_transposed = "a, 0", "0"
    else:
        a, a_transposed = f"0, {form.read(1, 'u64')}", form.read(6, "u32")
    b, b_transposed = form.read(2, "u64"), form.read(-1, "u32")
    steps += [
        "{ const u32 lane = 0;",  # the other operands are the same in every lane
        f'if ({form.read(4, "s32")} != {form.read(5, "s32")}) fault("a negated product");',
        f"if (!{form.read(3, 'pred')}) __builtin_memset(sums, 0, sizeof sums);",
        f"wgmma_f16(sums, {n}, {a}, {b}, {a_transposed}, {b_transposed}); }}",
        _scattered(form, "sums", "f32"),
    ]
    return " ".join(steps)
