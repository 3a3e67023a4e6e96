"""Sixteen floats as one numba value, which LLVM maps to the processor's vector registers.

The kernels' loops are too short for numba to vectorise by itself, and it has no bfloat16. No index is checked.
"""

import math
import operator

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model
from torch import Tensor

LANES = 16
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")

_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_FIRST_LANE = ir.Constant(ir.IntType(32), 0)
# Lower powers are as good as nothing, and their products would be subnormal, which is slow.
_LOWEST_EXPONENT = -60.0
# The series of 2 to the power of x, which is exact to 2e-7 from -0.5 to 0.5.
_C0, _C1, _C2, _C3, _C4, _C5, _C6 = (math.log(2) ** power / math.factorial(power) for power in range(7))


def flat(values: Tensor) -> np.ndarray:
    """The same memory, as `load` and `store` take it."""
    values = values.detach().view(-1)
    return (values.view(torch.uint16) if values.dtype == torch.bfloat16 else values).numpy()


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, numba_type):
        super().__init__(manager, numba_type, _FLOATS)


def _as_lanes(context, builder, value, kind):
    if kind == _lanes:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), _FIRST_LANE)
    return builder.shuffle_vector(first, first, _WORDS(0))


def _operation(build, result=_lanes):
    """A numba function of one or two values, each lanes or a number for every lane. `build` writes its LLVM."""

    def generate(context, builder, signature, values):
        return build(builder, *(_as_lanes(context, builder, *one) for one in zip(values, signature.args, strict=True)))

    if build.__code__.co_argcount == 2:
        return intrinsic(lambda _, one: (result(one), generate))
    return intrinsic(lambda _, one, other: (result(one, other), generate))


def _call(builder, name, result, *values, **options):
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(
        get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32"), values, **options
    )


def _define(symbol, instruction):
    apply = _operation(lambda builder, one, other: getattr(builder, instruction)(one, other, flags=["contract"]))

    @overload(symbol)
    def _(one, other):
        return (lambda one, other: apply(one, other)) if _lanes in (one, other) else None


for _symbols, _instruction in {
    (operator.add, operator.iadd): "fadd",
    (operator.sub, operator.isub): "fsub",
    (operator.mul, operator.imul): "fmul",
}.items():
    for _symbol in _symbols:
        _define(_symbol, _instruction)

spread = _operation(lambda builder, number: number)
# A NaN in `one` stays.
maximum = _operation(lambda builder, one, other: builder.select(builder.fcmp_ordered("<", one, other), other, one))
# 1 where that holds, and 0 elsewhere.
exceeds = _operation(
    lambda builder, one, other: builder.select(builder.fcmp_ordered(">", one, other), _FLOATS(1.0), _FLOATS(0.0))
)
total = _operation(
    lambda builder, values: _call(
        builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(-0.0), values, fastmath=["reassoc"]
    ),
    types.float32,
)
highest = _operation(
    lambda builder, values: _call(builder, "vector.reduce.fmax", ir.FloatType(), values, fastmath=["nnan"]),
    types.float32,
)
# `first`, and one more in each further lane.
counting = _operation(lambda builder, first: builder.fadd(first, _FLOATS([float(lane) for lane in range(LANES)])))
_nearest = _operation(lambda builder, values: _call(builder, "rint", _FLOATS, values))
_two_to_the = _operation(
    lambda builder, whole: builder.bitcast(
        builder.shl(builder.add(builder.fptosi(whole, _WORDS), _WORDS(127)), _WORDS(23)), _FLOATS
    )
)


@kernel
def exp(values):
    """For values of at most 0."""
    power = maximum(values, _LOWEST_EXPONENT) * (1 / math.log(2))
    whole = _nearest(power)
    rest = power - whole
    series = _C0 + rest * (_C1 + rest * (_C2 + rest * (_C3 + rest * (_C4 + rest * (_C5 + rest * _C6)))))
    return series * _two_to_the(whole)


def _pointer(context, builder, signature, values, count=LANES):
    first = builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(signature.args[0].dtype), count).as_pointer())


def _widened(builder, stored, kind):
    if kind == types.float32:
        return stored
    if kind == types.uint8:
        return builder.uitofp(stored, _FLOATS)
    return builder.bitcast(builder.shl(builder.zext(stored, _WORDS), _WORDS(16)), _FLOATS)


@intrinsic
def load(_, array, at):
    """Sixteen values from a flat array of float32, of bytes, or of bfloat16 seen as uint16."""

    def generate(context, builder, signature, values):
        return _widened(builder, builder.load(_pointer(context, builder, signature, values), align=1), array.dtype)

    return _lanes(array, types.int64), generate


@intrinsic
def load_one(_, array, at):
    """One value, in every lane."""

    def generate(context, builder, signature, values):
        one = builder.load(_pointer(context, builder, signature, values, count=1), align=1)
        return _widened(builder, builder.shuffle_vector(one, one, _WORDS(0)), array.dtype)

    return _lanes(array, types.int64), generate


@intrinsic
def store(_, array, at, lanes):
    def generate(context, builder, signature, values):
        pointer, stored = _pointer(context, builder, signature, values), values[2]
        if array.dtype == types.uint16:
            # To the nearest bfloat16, and to the even one in a tie.
            bits = builder.bitcast(stored, _WORDS)
            half = builder.add(builder.and_(builder.lshr(bits, _WORDS(16)), _WORDS(1)), _WORDS(0x7FFF))
            stored = builder.lshr(builder.add(bits, half), _WORDS(16))
            stored = builder.trunc(stored, ir.VectorType(ir.IntType(16), LANES))
        builder.store(stored, pointer, align=1)

    return types.void(array, types.int64, _lanes), generate


@kernel
def add_to(array, at, lanes):
    store(array, at, load(array, at) + lanes)
