"""Reaching the arrays in a kernel's arguments and results."""

import copy
import dataclasses

import numpy as np


def map_arrays(function, value, seen=None):
    """`value` with `function` applied to each array within it. What was one object stays one."""
    seen = {} if seen is None else seen
    if id(value) not in seen:
        seen[id(value)] = _mapped(function, value, seen)
    return seen[id(value)]


def _mapped(function, value, seen):
    if isinstance(value, type | np.generic):
        return value
    if hasattr(value, "strides"):
        return function(value)
    if isinstance(value, dict):
        return {key: map_arrays(function, part, seen) for key, part in value.items()}
    if isinstance(value, tuple | list):
        parts = [map_arrays(function, part, seen) for part in value]
        if all(new is old for new, old in zip(parts, value, strict=True)):
            return value
        return value._make(parts) if hasattr(value, "_make") else type(value)(parts)
    if dataclasses.is_dataclass(value):
        result = value
        for field in dataclasses.fields(value):
            part = map_arrays(function, getattr(value, field.name), seen)
            if part is not getattr(value, field.name):
                result = copy.copy(value) if result is value else result
                object.__setattr__(result, field.name, part)
        return result
    return value
