"""`Vec`: three floats with arithmetic operators, in Python and in kernels, where it lives in registers."""

import operator
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import (
    NativeValue,
    box,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
    typeof_impl,
    unbox,
)

AXES = ("x", "y", "z")


@dataclass(frozen=True, slots=True)
class Vec:
    """`a + b`, `a - b`, `-a`, `a * number`, and `a @ b` for the dot product."""

    x: float
    y: float
    z: float

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec") -> "Vec":
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> "Vec":
        return Vec(-self.x, -self.y, -self.z)

    def __mul__(self, factor: float) -> "Vec":
        return Vec(self.x * factor, self.y * factor, self.z * factor)

    def __matmul__(self, other: "Vec") -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z


class VecType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vec")


VEC, FLOAT = VecType(), types.float64


@register_model(VecType)
class _VecModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [(axis, FLOAT) for axis in AXES])


typeof_impl.register(Vec)(lambda value, context: VEC)
type_callable(Vec)(lambda context: lambda x, y, z: VEC)
for _axis in AXES:
    make_attribute_wrapper(VecType, _axis, _axis)


def _pack(builder: Any, parts: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, list(parts))


def _parts(builder: Any, value: Any) -> list[Any]:
    return [builder.extract_value(value, axis) for axis in range(3)]


@lower_builtin(Vec, types.Number, types.Number, types.Number)
def _construct(context: Any, builder: Any, call: Any, values: Any) -> Any:
    typed = zip(values, call.args, strict=True)
    return _pack(builder, (context.cast(builder, value, kind, FLOAT) for value, kind in typed))


@unbox(VecType)
def _from_python(kind: Any, value: Any, c: Any) -> Any:
    numbers = [c.pyapi.object_getattr_string(value, axis) for axis in AXES]
    parts = [c.pyapi.float_as_double(number) for number in numbers]
    for number in numbers:
        c.pyapi.decref(number)
    return NativeValue(_pack(c.builder, parts), is_error=c.pyapi.c_api_error())


@box(VecType)
def _to_python(kind: Any, value: Any, c: Any) -> Any:
    parts = [c.pyapi.float_from_double(part) for part in _parts(c.builder, value)]
    constructor = c.pyapi.unserialize(c.pyapi.serialize_object(Vec))
    boxed = c.pyapi.call_function_objargs(constructor, parts)
    for temporary in (*parts, constructor):
        c.pyapi.decref(temporary)
    return boxed


def _define(function: Any, result: Any, operands: tuple[Any, ...], emit: Any) -> None:
    """Give kernels one operator. `emit` gets the LLVM builder and the operands."""

    class Template(AbstractTemplate):
        def generic(self, given: Any, keywords: Any) -> Any:
            return signature(result, *operands) if given[0] == VEC else None

    infer_global(function)(Template)
    lower_builtin(function, *operands)(lambda context, builder, call, values: emit(builder, *values))


def _sum(builder: Any, left: Any, right: Any) -> Any:
    return _pack(builder, map(builder.fadd, _parts(builder, left), _parts(builder, right)))


def _difference(builder: Any, left: Any, right: Any) -> Any:
    return _pack(builder, map(builder.fsub, _parts(builder, left), _parts(builder, right)))


def _scaled(builder: Any, value: Any, factor: Any) -> Any:
    return _pack(builder, (builder.fmul(part, factor) for part in _parts(builder, value)))


def _dot(builder: Any, left: Any, right: Any) -> Any:
    x, y, z = map(builder.fmul, _parts(builder, left), _parts(builder, right))
    return builder.fadd(builder.fadd(x, y), z)


for _add, _subtract in ((operator.add, operator.sub), (operator.iadd, operator.isub)):
    _define(_add, VEC, (VEC, VEC), _sum)
    _define(_subtract, VEC, (VEC, VEC), _difference)
_define(operator.mul, VEC, (VEC, FLOAT), _scaled)
_define(operator.matmul, FLOAT, (VEC, VEC), _dot)
_define(operator.neg, VEC, (VEC,), lambda ir, value: _pack(ir, map(ir.fneg, _parts(ir, value))))
