"""Templates for instructions that move values between registers and memory."""

from tests.softgpu.translator.form import (
    Untranslatable,
    c_type,
    each_lane,
    is_float,
    lane_by_lane,
    parts,
    template,
)

_SPACES = {
    "global": "GLOBAL",
    "const": "GLOBAL",
    "shared": "SHARED",
    "local": "PRIVATE",
    "param": "PRIVATE",
}
_ORDERS = "weak volatile relaxed acquire release acq_rel sc cta gpu sys cluster"
_CACHE_HINTS = "nc ca cg cs cv lu wb wt L1 L2"
_ACCESS_MODIFIERS = f"{' '.join(_SPACES)} {_ORDERS} {_CACHE_HINTS}"
# Of the old value in memory, and the operands b and c.
_ATOMIC_UPDATES = {
    "add": "old + {0}",
    "min": "old < {0} ? old : {0}",
    "max": "old > {0} ? old : {0}",
    "and": "old & {0}",
    "or": "old | {0}",
    "xor": "old ^ {0}",
    "exch": "{0}",
    "inc": "old >= {0} ? 0 : old + 1",
    "cas": "old == {0} ? {1} : old",
}


def _space(form):
    named = (word.partition("::")[0] for word in form.modifiers)
    return next((_SPACES[word] for word in named if word in _SPACES), "GENERIC")


def _is_atomic(form):
    return form.choice(("volatile", "relaxed", "acquire", "release")) is not None


def _ordered(form, access):
    """Tell the search for races of the order that an access imposes."""
    release = "note_release();" if form.choice(("release", "acq_rel")) else ""
    acquire = "note_acquire();" if form.choice(("acquire", "acq_rel")) else ""
    return f"{release} {access} {acquire}"


def _raw(form):
    """The instruction's type if it extends by sign; else bits, which NaNs keep intact in."""
    return form.type if form.type.startswith(("s", "pred")) else f"b{form.bits}"


def _moved(form, operand):
    """C for the bits of a value. The type of a constant may have to be changed first."""
    if form.type in ("f32", "f64"):
        return f"{form.type}_to_bits({form.read(operand)})"
    return form.read(operand, _raw(form))


@template("mov")
def _move(form):
    targets, sources = map(parts, form.operands)
    if len(targets) == len(sources) == 1:
        return form.assign(_moved(form, 1), _raw(form))
    width = form.bits // max(len(targets), len(sources))
    piece = f"b{width}"
    if len(sources) > 1:
        pieces = [f"(u64){form.read(one, piece)} << {i * width}" for i, one in enumerate(sources)]
        return form.assign(" | ".join(pieces), _raw(form))
    writes = [form.write(one, f"whole >> {i * width}", piece) for i, one in enumerate(targets)]
    return each_lane(f"u64 whole = {_moved(form, 1)};", *writes)


@template("selp")
def _select(form):
    both = f"{c_type(_raw(form))} yes = {_moved(form, 1)}, no = {_moved(form, 2)};"
    return each_lane(both, form.write(0, f"{form.read(3, 'pred')} ? yes : no", _raw(form)))


@template("cvta", f"to {' '.join(_SPACES)}")
def _convert_address(form):
    """Only shared memory has addresses of its own."""
    if _space(form) != "SHARED":
        return form.assign(form.read(1))
    return form.assign(f"{form.read(1)} {'-' if form.has('to') else '+'} (u64)shared_memory")


@template("ld ldu", _ACCESS_MODIFIERS)
def _load(form):
    targets = parts(form.operands[0])
    function = "peek" if _is_atomic(form) else "load"
    access = lane_by_lane(
        f"{c_type(_raw(form))} values[{len(targets)}];",
        f"{function}({_space(form)}, {form.read(1, 'u64')}, values, sizeof values);",
        *(form.write(target, f"values[{i}]", _raw(form)) for i, target in enumerate(targets)),
    )
    return _ordered(form, access)


@template("st", _ACCESS_MODIFIERS)
def _store(form):
    values = ", ".join(_moved(form, source) for source in parts(form.operands[1]))
    address = form.read(0, "u64")
    access = lane_by_lane(
        f"u{form.bits} values[] = {{{values}}};",
        f"store({_space(form)}, {address}, values, sizeof values, {int(_is_atomic(form))});",
    )
    return _ordered(form, access)


@template("atom red", f"{_ACCESS_MODIFIERS} {' '.join(_ATOMIC_UPDATES)} noftz")
def _atomic(form):
    """A red is an atom with no result. On vectors, each entry is updated by itself."""
    if form.type.endswith("x2"):
        raise Untranslatable("an atomic update of a packed pair")
    has_result = form.opcode == "atom"
    address, *arguments = form.operands[1:] if has_result else form.operands
    raw = f"u{form.bits}"
    statements = [f"u64 address = {form.read(address, 'u64')};"]
    for entry, operands in enumerate(zip(*map(parts, arguments), strict=True)):
        update = _ATOMIC_UPDATES[form.choice(_ATOMIC_UPDATES)].format(*map(form.read, operands))
        old = "bits"
        if is_float(form.type):
            old = f"{form.type}_from_bits(bits)"
            update = f"{form.type}_to_bits({update})"
        place = f"{_space(form)}, address + {entry} * sizeof bits, &bits, sizeof bits"
        statements += [
            f"{{ {raw} bits; peek({place});",
            f"{c_type(form.type)} old = {old};",
            f"bits = {update}; store({place}, 1);",
            form.write(parts(form.operands[0])[entry], "old") if has_result else "",
            "}",
        ]
    return _ordered(form, lane_by_lane(*statements))


@template("cp", f"async commit_group wait_group wait_all shared global {_CACHE_HINTS}")
def _copy_to_shared(form):
    """The copy is made at once, so there is nothing to wait for. Bytes not read become zeros."""
    if not form.has("global"):
        return ""
    size = form.read(2, "u32")
    source = form.read(1, "u64")
    wanted = form.read(3, "u32") if len(form.operands) > 3 else size
    return lane_by_lane(
        "u8 values[16] = {0};",
        f"if ({wanted} == {size}) load(GLOBAL, {source}, values, {size});",
        f"else for (u32 i = 0; i < {wanted}; i++) load(GLOBAL, {source} + i, values + i, 1);",
        f"store(SHARED, {form.read(0, 'u64')}, values, {size}, 0);",
    )


@template("fence membar", f"{_ORDERS} gl proxy async shared global")
def _fence(form):
    reaches_other_blocks = form.choice(("gl", "gpu", "sys"))
    return "note_release(); note_acquire();" if reaches_other_blocks else ""


@template("trap")
def _trap(form):
    return 'fault("a trap or a failed assertion");'
