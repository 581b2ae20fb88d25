"""One function of a shader, called on arrays."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._binding import Binding
from ._engine import TIME_LIMIT, engine
from ._native import Field
from ._source import Source
from ._values import converted, leaves
from .errors import InputError

MAX_CALLS = (1 << 31) - 1


class Function:
    """A shader's function, which runs once for each element of its arguments.

    The last axes of an argument are those of its type: (3,) for a vec3, (rows, columns) for a
    matrix. The axes before those broadcast, as in NumPy. A struct is a dict. Keywords name
    parameters, or else the shader's inputs. A uniform that nothing sets is zero.

    It gives the return value. If there are `out` or `inout` parameters, it gives a tuple of the
    return value and those, unless there is only one value in all.
    """

    def __init__(self, source: Source, name: str, inputs: Mapping[str, Any]) -> None:
        self._source, self._name, self._inputs = source, name, inputs
        self._interface = source.function(name)
        self._parameters, self._results = self._interface.program.signature()
        self._names = list(dict.fromkeys(steps(field.name)[0] for field in self._parameters))

    def __call__(
        self,
        *arguments: Any,
        backend: str = "auto",
        threads: int | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> Any:
        arrays = self._arrays(arguments, inputs)
        shapes = {calls for _, calls in arrays}
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        count = math.prod(shape)
        if count > MAX_CALLS:
            raise InputError(f"{count} calls are past the limit of {MAX_CALLS}")
        words = [spread(array, calls, shape) for array, calls in arrays]

        binding = Binding(self._interface, {**self._inputs, **inputs})
        results = binding.native.call(count, words, engine(backend, threads, time_limit))
        binding.write_back()
        values: dict[Any, Any] = {}
        for field, raw in zip(self._results, results, strict=True):
            place(values, field.name, result(field, raw, shape))
        whole = tuple(with_lists(value) for value in values.values())
        return whole if len(whole) > 1 else next(iter(whole), None)

    def _arrays(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> list[tuple[NDArray[Any], tuple[int, ...]]]:
        """Each parameter's array, and the shape of its calls. Those named leave `keywords`."""
        names = self._names
        named = [keywords.pop(name) for name in names[len(arguments) :] if name in keywords]
        if len(arguments) + len(named) != len(names):
            raise TypeError(f"`{self._name}` takes the arguments ({', '.join(names)})")
        given: dict[str, Any] = {}
        for name, value in zip(names, [*arguments, *named], strict=True):
            given.update(leaves(str(name), value))
        return [argument(field, given) for field in self._parameters]

    def __reduce__(self) -> tuple[object, tuple[Any, ...]]:
        return Function, (self._source, self._name, self._inputs)

    def __repr__(self) -> str:
        parameters = ", ".join(f"{own.type_name} {own.name}" for own in self._parameters)
        return f"<shadelane.Function {self._name.partition('(')[0]}({parameters})>"


def axes(field: Field) -> tuple[int, ...]:
    """The shape of one value in memory, where a matrix goes by columns."""
    lengths = tuple(length for length in (field.columns, field.rows) if length > 1)
    return lengths if field.array is None else (field.array, *lengths)


def argument(field: Field, given: Mapping[str, Any]) -> tuple[NDArray[Any], tuple[int, ...]]:
    if field.name not in given:
        raise InputError(f"nothing was given for `{field.name}`")
    array = converted(field.name, np.asarray(given[field.name]), field.scalar)
    if field.columns > 1 and array.ndim > 1:
        array = array.swapaxes(-1, -2)
    own = axes(field)
    outer = array.ndim - len(own)
    if outer < 0 or array.shape[outer:] != own:
        shape = np.shape(given[field.name])
        raise InputError(f"`{field.name}` is a {field.type_name}, which {shape} does not end in")
    return array, array.shape[:outer]


def spread(array: NDArray[Any], calls: tuple[int, ...], shape: tuple[int, ...]) -> NDArray[Any]:
    """An argument with a value for each call, in order."""
    if calls != shape:
        array = np.broadcast_to(array, shape + array.shape[len(calls) :])
    flat = array.ravel()
    return flat if flat.flags.aligned else flat.copy()


def result(field: Field, raw: bytearray, shape: tuple[int, ...]) -> Any:
    is_bool = field.scalar == "bool"
    array = np.frombuffer(raw, np.uint32 if is_bool else field.scalar).reshape(shape + axes(field))
    if field.columns > 1:
        array = array.swapaxes(-1, -2)
    return (array.astype(bool) if is_bool else array)[()]


def steps(path: str) -> list[Any]:
    """The names and indices in a path such as `hits[1].normal`."""
    if path.isidentifier():
        return [path]
    return [int(step) if step.isdigit() else step for step in re.findall(r"\w+", path)] or [path]


def place(tree: dict[Any, Any], path: str, value: Any) -> None:
    *parents, last = steps(path)
    for step in parents:
        tree = tree.setdefault(step, {})
    tree[last] = value


def with_lists(tree: Any) -> Any:
    """Turns each dict whose keys are indices into a list."""
    if not isinstance(tree, dict):
        return tree
    inner = {step: with_lists(value) for step, value in tree.items()}
    return list(inner.values()) if 0 in inner else inner
