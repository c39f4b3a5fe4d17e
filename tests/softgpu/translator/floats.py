"""Templates for instructions on floats. Approximate ones, such as ex2, get the host's accuracy."""

from functools import partial

from tests.softgpu.translator.form import FLOAT_TEMPLATES, c_type, is_float, parts, template
from tests.softgpu.translator.integers import COMPARISONS, set_predicates
from tests.softgpu.translator.syntax import bits_of

float_template = partial(template, table=FLOAT_TEMPLATES)

_DIRECTED_ROUNDINGS = "rz", "rm", "rp"
_TO_WHOLE_NUMBER = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
# `f` is the suffix of C's functions of float32, or nothing.
_FORMULAS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "fma": "__builtin_fma{f}({0}, {1}, {2})",
    "mad": "__builtin_fma{f}({0}, {1}, {2})",
    "neg": "-{0}",
    "abs": "__builtin_fabs{f}({0})",
    "copysign": "__builtin_copysign{f}({1}, {0})",
    "rcp": "1 / {0}",
    "sqrt": "__builtin_sqrt{f}({0})",
    "rsqrt": "1 / __builtin_sqrt({0})",
    "ex2": "__builtin_exp2{f}({0})",
    "lg2": "__builtin_log2{f}({0})",
    "sin": "__builtin_sin{f}({0})",
    "cos": "__builtin_cos{f}({0})",
    "tanh": "__builtin_tanh{f}({0})",
}


def _flushed(form, value, kind):
    return f"flush_subnormal({value})" if kind == "f32" and form.has("ftz") else value


def _input(form, operand):
    return _flushed(form, form.read(operand), form.type)


def _finished(form, value, kind):
    if form.has("sat"):
        value = f"f64_min(f64_max({value}, 0), 1)"
    return _flushed(form, value, kind)


def _with_rounding(form, code):
    mode = form.choice(_DIRECTED_ROUNDINGS)
    return f"fesetround(ROUND_{mode}); {code} fesetround(ROUND_rn);" if mode else code


def _packed(kind, low, high):
    return f"{kind}_to_bits({low}) | (u64){kind}_to_bits({high}) << {bits_of(kind)}"


def _elementwise(form, formula):
    """An instruction whose result is `formula(inputs)`, of single values or within packed pairs."""
    kind = form.type.removesuffix("x2")
    if kind == form.type:
        inputs = [_input(form, operand) for operand in form.operands[1:]]
        return form.assign(_finished(form, formula(inputs), kind))
    halves = []
    for shift in 0, bits_of(kind):
        inputs = [f"{kind}_from_bits({pair} >> {shift})" for pair in form.inputs()]
        result = formula([_flushed(form, value, kind) for value in inputs])
        halves.append(_finished(form, result, kind))
    return form.assign(_packed(kind, *halves))


@float_template(" ".join(_FORMULAS), "rn rz rm rp ftz sat approx full")
def _arithmetic(form):
    if len(form.types) > 1:
        return _in_mixed_precision(form)
    suffix = "f" if form.type.startswith("f32") else ""
    formula = _FORMULAS[form.opcode]
    code = _elementwise(form, lambda inputs: formula.format(*inputs, f=suffix))
    return _with_rounding(form, code)


def _in_mixed_precision(form):
    """As in sub.f32.f16: the result and the last input are wide, and the other inputs narrow."""
    wide, narrow = form.types
    *leading, last = form.operands[1:]
    inputs = [*(form.read(operand, narrow) for operand in leading), form.read(last, wide)]
    result = _FORMULAS[form.opcode].format(*inputs, f="f")
    return _with_rounding(form, form.assign(_finished(form, result, wide), wide))


@float_template("min max", "ftz NaN")
def _extreme(form):
    function = f"{c_type(form.type.removesuffix('x2'))}_{form.opcode}"

    def formula(inputs):
        result, *others = inputs
        for other in others:
            result = f"{function}({result}, {other})"
        if form.has("NaN"):
            any_nan = " | ".join(f"({value} != {value})" for value in inputs)
            return f'({any_nan} ? __builtin_nanf("") : {result})'
        return result

    return _elementwise(form, formula)


def _condition(form, a, b):
    """A comparison that ends in u also holds if either value is NaN. No other does."""
    name = form.modifiers[0]
    unordered = f"(({a} != {a}) | ({b} != {b}))"
    if name in ("nan", "num"):
        return unordered if name == "nan" else f"!{unordered}"
    compared = f"({a} {COMPARISONS[name[:2]]} {b})"
    return f"({unordered} | {compared})" if name.endswith("u") else f"(!{unordered} & {compared})"


@float_template("setp", "eq ne lt le gt ge equ neu ltu leu gtu geu num nan ftz and or xor")
def _compare(form):
    if not form.type.endswith("x2"):
        return set_predicates(form, _condition(form, _input(form, 1), _input(form, 2)))
    kind = form.type.removesuffix("x2")
    loops = []
    for result, shift in zip(parts(form.operands[0]), (0, 16), strict=True):
        a, b = (f"{kind}_from_bits({pair} >> {shift})" for pair in form.inputs())
        loops.append(f"EACH_LANE({form.write(result, _condition(form, a, b), 'pred')})")
    return " ".join(loops)


@float_template("testp", "finite infinite number notanumber")
def _test(form):
    (a,) = form.inputs()
    tests = {
        "finite": f"__builtin_isfinite({a}) != 0",
        "infinite": f"__builtin_isinf({a}) != 0",
        "number": f"{a} == {a}",
        "notanumber": f"{a} != {a}",
    }
    return form.assign(tests[form.modifiers[0]], "pred")


def _to_integer(value, target, source):
    bits = bits_of(target)
    of_nan = f"1ul << {bits - 1}" if bits == 64 or source == "f64" else "0"
    function = "to_signed" if target.startswith("s") else "to_unsigned"
    return f"{value} != {value} ? {of_nan} : {function}({value}, {bits})"


@float_template("cvt", "rn rz rm rp rni rzi rmi rpi ftz sat")
def _convert(form):
    target, source = form.types
    if target.endswith("x2"):
        high, low = form.inputs()
        return _with_rounding(form, form.assign(_packed(target[:-2], low, high), target))
    value = _input(form, 1)
    rounding = form.choice(_TO_WHOLE_NUMBER)
    if rounding:
        value = f"__builtin_{_TO_WHOLE_NUMBER[rounding]}({value})"
    if not is_float(target):
        return form.assign(_to_integer(value, target, source), target)
    return _with_rounding(form, form.assign(_finished(form, value, target), target))
