"""Explicit float32 vectors for kernels.

LLVM does not vectorise a loop that holds a sigmoid, so kernels say what they want. A `Vector`
value is one LLVM vector, which becomes whatever registers the host has. It takes `+ - * /` with
another of its width or with a number. Loads and stores index an array's flat C-order data.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lreap.arrays import Floats
from lreap.kernels.compile import inline

LANES = 16
# As many floats as a running sum can keep in registers.
BLOCK = 64

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
# Setting a flag stops numba from adding its own, which would let LLVM reorder `exp`'s steps.
_FLAGS = ("contract",)


def padded(count: int) -> int:
    """The least multiple of `LANES` that holds `count`."""
    return -(-count // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data // 4 % LANES
    return spare[start : start + size].reshape(shape)


def aligned(array: Floats) -> Floats:
    """A float32 copy that starts on a cache line."""
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.width))


def _operation(result: Callable[..., Any], arity: int, emit: Callable[..., Any]) -> Any:
    """A numba intrinsic, from its result type and its code, given (context, builder, ...)."""

    def typed(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(context, builder, signature, *values)

        return result(*kinds)(*kinds), generate

    # numba reads the number of arguments from the function's signature.
    definitions = {
        1: lambda typing, a: typed(a),
        2: lambda typing, a, b: typed(a, b),
        3: lambda typing, a, b, c: typed(a, b, c),
    }
    return intrinsic(definitions[arity])


def _address(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.gep(data, [context.cast(builder, index, signature.args[1], types.intp)])


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.VectorType(_FLOAT, width)(ir.Undefined)
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(empty, number, _INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT, width)(None))


def _load(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    pointer = context.get_value_type(signature.return_type).as_pointer()
    address = builder.bitcast(_address(context, builder, signature, array, index), pointer)
    return builder.load(address, align=4)


def _store(context: Any, builder: Any, signature: Any, array: Any, index: Any, value: Any) -> Any:
    address = _address(context, builder, signature, array, index)
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    address = _address(context, builder, signature, array, index)
    address = builder.bitcast(address, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(function, [address, _INT(0), _INT(3), _INT(1)])
    return context.get_dummy_value()


def _splat(context: Any, builder: Any, signature: Any, value: Any) -> Any:
    return _as_vector(context, builder, value, signature.args[0], signature.return_type.width)


def _total(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) >= 1:
        low, high = (
            builder.shuffle_vector(vector, vector, ir.VectorType(_INT, half)([*places]))
            for places in (range(half), range(half, 2 * half))
        )
        vector = builder.fadd(low, high, flags=_FLAGS)
    return builder.extract_element(vector, _INT(0))


def _shuffled(builder: Any, left: Any, right: Any, places: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT, LANES)([*places]))


def _totals(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """The sums of `LANES` vectors in a row, at a third of the cost of each one's `total`."""
    pointer = ir.VectorType(_FLOAT, LANES).as_pointer()
    first = builder.bitcast(_address(context, builder, signature, array, index), pointer)
    vectors = [builder.load(builder.gep(first, [_INT(n)]), align=4) for n in range(LANES)]
    while half := len(vectors) // 2:
        # Each vector holds some sums in `2 * half` lanes each, and is folded to half its size.
        low = [lane for lane in range(2 * LANES) if not lane & half]
        sides = low, [lane + half for lane in low]
        vectors = [
            builder.fadd(*(_shuffled(builder, *pair, side) for side in sides), flags=_FLAGS)
            for pair in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def rotation(by: int) -> Any:
    """The operation that gives each lane the value of the one `by` further on, in a circle."""
    places = [(lane + by) % LANES for lane in range(LANES)]
    return _operation(lambda a: a, 1, lambda _, builder, __, a: _shuffled(builder, a, a, places))


def _combining(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, *values: Any) -> Any:
        width = signature.return_type.width
        pairs = zip(values, signature.args, strict=True)
        return combine(builder, *(_as_vector(context, builder, *pair, width) for pair in pairs))

    return emit


def _lanewise(combine: Callable[..., Any]) -> Any:
    return _operation(lambda a, b: a if isinstance(a, Vector) else b, 2, _combining(combine))


def _on_bits(change: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
        integers = ir.VectorType(_INT, vector.type.count)
        bits = change(builder, builder.bitcast(vector, integers), integers)
        return builder.bitcast(bits, vector.type)

    return _operation(lambda a: a, 1, emit)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Not by `overload`, which would compile a function for every pair of operand types."""
    emit = _combining(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))

    def result(a: Any, b: Any) -> Any:
        return a if isinstance(a, Vector) else b if isinstance(b, Vector) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(context, builder, signature, *values)

    type_callable(symbol)(lambda context: result)
    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(symbol, *kinds)(generate)


for _symbol, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(_symbol, _instruction)

load = _operation(lambda *_: Vector(LANES), 2, _load)
load_block = _operation(lambda *_: Vector(BLOCK), 2, _load)
store = _operation(lambda *_: types.void, 3, _store)
prefetch = _operation(lambda *_: types.void, 2, _prefetch)
splat = _operation(lambda _: Vector(LANES), 1, _splat)
splat_block = _operation(lambda _: Vector(BLOCK), 1, _splat)
total = _operation(lambda _: types.float32, 1, _total)
totals = _operation(lambda *_: Vector(LANES), 2, _totals)
# NaN in the first argument passes through both.
at_least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
at_most = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))

# Adding this to a small number rounds it, and leaves that integer in the float's lowest bits.
_ROUNDER = 1.5 * 2**23
_ROUNDER_BITS, _ONE_BITS, _FRACTION_BITS = 0x4B400000, 0x3F800000, 0x007FFFFF
_power_of_two = _on_bits(lambda b, bits, of: b.add(b.shl(bits, of(23)), of(_ONE_BITS)))
_exponent = _on_bits(lambda b, bits, of: b.add(b.lshr(bits, of(23)), of(_ROUNDER_BITS - 127)))
_mantissa = _on_bits(lambda b, bits, of: b.or_(b.and_(bits, of(_FRACTION_BITS)), of(_ONE_BITS)))
_LN2 = float(np.log(2))


@inline
def exp(x: Any) -> Any:
    """e^x for |x| up to 87."""
    rounded = x * (1 / _LN2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(rounded)


@inline
def log(x: Any) -> Any:
    """ln x for positive x."""
    mantissa = _mantissa(x)
    z = (mantissa - 1) / (mantissa + 1)
    s = z * z
    series = 2 * z * (1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * (1 / 11))))))
    return series + (_exponent(x) - _ROUNDER) * _LN2


@inline
def sigmoid(x: Any) -> Any:
    # Past 30 nothing changes but the chance of slow subnormal numbers downstream.
    return 1 / (1 + exp(at_most(at_least(0 - x, -30), 30)))
