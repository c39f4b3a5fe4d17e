"""What the stand-in offers, with CuPy's names for the parameters, in CuPy's order.

A prefix says what a parameter takes:

    @  a device array                    ~  a device array or a scalar
    &  a sequence of device arrays       ^  indices, which CuPy uploads if they are on the host

One with no prefix takes a host value. `*name` takes the remaining positional arguments, those
after a lone `*` are keywords only, and `!` marks a call that waits for the device.
"""

CONSTANTS = """
    bool bool_ int8 int16 int32 int64 intp uint8 uint16 uint32 uint64 uintp float16 float32 float64
    complex64 complex128 generic number integer signedinteger unsignedinteger inexact floating
    complexfloating dtype finfo iinfo isdtype issubdtype promote_types broadcast_shapes
    e inf nan newaxis pi s_ ndindex
"""

UFUNCS = """
    abs absolute add arccos arcsin arctan arctan2 bitwise_and bitwise_count bitwise_not bitwise_or
    bitwise_xor cbrt ceil copysign cos divide divmod equal exp exp2 expm1 fabs float_power floor
    floor_divide fmax fmin fmod frexp greater greater_equal hypot invert isfinite isinf isnan ldexp
    left_shift less less_equal log log10 log1p log2 logical_and logical_not logical_or logical_xor
    maximum minimum mod modf multiply negative nextafter not_equal positive power reciprocal
    remainder right_shift rint sign signbit sin sqrt square subtract tan tanh true_divide trunc
"""

_INTEGERS = ("int32", "int64", "uint32", "uint64")
AT_DTYPES = {
    "add": (*_INTEGERS, "float16", "float32", "float64"),
    "subtract": ("int32", "uint32"),
    "maximum": (*_INTEGERS, "float32", "float64"),
    "minimum": (*_INTEGERS, "float32", "float64"),
    "bitwise_and": _INTEGERS,
    "bitwise_or": _INTEGERS,
    "bitwise_xor": _INTEGERS,
}

# Both functions and methods: the function takes the array first, as `a`.
SHARED = {
    "all any max min": "axis @out keepdims",
    "sum prod mean": "axis dtype @out keepdims",
    "std var": "axis dtype @out ddof keepdims",
    "argmax argmin": "axis * @out keepdims",
    "cumsum cumprod": "axis dtype @out",
    "argpartition": "kth axis",
    "diagonal": "offset axis1 axis2",
    "dot": "@b @out",
    "copy ravel": "order",
    "nonzero": "!",
    "round": "decimals @out",
    "searchsorted": "~v side @sorter",
    "squeeze": "axis",
    "swapaxes": "axis1 axis2",
    "take": "^indices axis @out",
    "trace": "offset axis1 axis2 dtype @out",
}

METHODS = {
    "astype": "dtype order * copy",
    "clip": "~min ~max @out",
    "fill": "~value",
    "flatten": "order",
    "partition": "kth axis",
    "repeat": "repeats axis",
    "reshape": "*shape order",
    "sort": "axis",
    "transpose": "*axes",
    "view": "dtype",
}

FUNCTIONS = {
    "empty ones zeros": "shape dtype order",
    "ones_like zeros_like": "@a dtype order * shape",
    "empty_like": "@prototype dtype order * shape",
    "full": "shape ~fill_value dtype order",
    "full_like": "@a ~fill_value dtype order * shape",
    "arange": "start stop step dtype",
    "linspace": "start stop num endpoint * dtype",
    "eye tri": "N M k dtype",
    "identity": "n dtype",
    "tril_indices triu_indices": "n k m !",
    "diag_indices": "n ndim",
    "tril triu": "@m k",
    "diag": "@v k",
    "ascontiguousarray asfortranarray": "@a dtype",
    "atleast_1d atleast_2d atleast_3d": "*@arys",
    "broadcast_arrays ix_": "*@args",
    "meshgrid": "*@xi",
    "broadcast_to": "@array shape",
    "expand_dims flip": "@a axis",
    "moveaxis": "@a source destination",
    "reshape": "@a *shape",
    "transpose": "@a axes",
    "roll": "@a shift axis",
    "tile": "@A reps",
    "repeat": "@a ~repeats axis",
    "pad": "@array pad_width mode",
    "concatenate stack": "&tup axis @out * dtype",
    "hstack vstack": "&tup * dtype",
    "column_stack": "&tup",
    "split array_split": "@ary indices_or_sections axis",
    "append": "@arr ~values axis",
    "copyto": "@dst ~src casting @where",
    "fill_diagonal": "@a ~val wrap",
    "take_along_axis": "@a @indices axis",
    "put_along_axis": "@arr @indices ~values axis",
    "putmask": "@a @mask ~values",
    "where": "@condition ~x ~y",
    "clip": "@a ~a_min ~a_max @out",
    "nan_to_num": "@x copy nan posinf neginf",
    "argwhere flatnonzero": "@a !",
    "compress": "@condition @a axis !",
    "packbits": "@a",
    "count_nonzero": "@a axis",
    "bincount": "@x @weights minlength !",
    "unique": "@ar return_index return_inverse return_counts axis !",
    "unravel_index": "@indices dims !",
    "isin": "@element @test_elements assume_unique invert",
    "setdiff1d": "@ar1 @ar2 assume_unique !",
    "sort argsort": "@a axis kind",
    "partition": "@a kth axis",
    "lexsort": "@keys",
    "diff": "@a n axis ~prepend ~append",
    "amax amin ptp": "@a axis @out keepdims",
    "nanmax nanmin": "@a axis @out keepdims !",
    "nansum nanmean": "@a axis dtype @out keepdims",
    "median": "@a axis * keepdims",
    "percentile quantile": "@a ~q axis * method keepdims !",
    "average": "@a axis @weights * keepdims !",
    "allclose isclose": "@a ~b rtol atol equal_nan",
    "array_equal": "@a1 @a2 equal_nan",
    "matmul": "*@args @out",
    "einsum": "*~operands",
    "inner outer vdot": "@a @b",
    "tensordot": "@a @b axes",
}

LINALG = {
    "norm": "@x ord axis keepdims",
    "eigh eigvalsh": "@a UPLO",
    "qr": "@a mode",
    "solve": "@a @b",
    "svd": "@a full_matrices compute_uv",
}


def entries(table):
    """Each name in `table`, with its list of parameters."""
    return [(name, spec.split()) for names, spec in table.items() for name in names.split()]
