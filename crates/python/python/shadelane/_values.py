"""Python's values as a shader's numbers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Field, Program, Resource, is_borrowable
from .errors import InputError


def numbers(name: str, value: Any, field: Field | None) -> list[float]:
    """A uniform's numbers. A matrix is indexed [row, column], or is flat and goes by columns."""
    if isinstance(value, float | int):
        return [value]
    if isinstance(value, tuple | list) and value and isinstance(value[0], float | int):
        return list(value)
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        raise InputError(f"the uniform `{name}` takes numbers, not {type(value).__name__}")
    if field and field.columns > 1 and array.shape[-2:] == (field.rows, field.columns):
        array = array.swapaxes(-1, -2)
    return list(array.ravel().tolist())


def leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Spells a dict for a struct, or a list of those, out as paths such as `lights[1].color`."""
    if isinstance(value, Mapping):
        for member, inner in value.items():
            yield from leaves(f"{path}.{member}", inner)
    elif isinstance(value, tuple | list) and value and isinstance(value[0], Mapping):
        for index, inner in enumerate(value):
            yield from leaves(f"{path}[{index}]", inner)
    else:
        yield path, value


def converted(name: str, array: NDArray[Any], scalar: str) -> NDArray[Any]:
    """The array's numbers as a shader's. No float becomes an integer, and no integer wraps."""
    is_float = scalar.startswith("float")
    if array.dtype.kind not in ("fiub" if is_float else "iub"):
        raise InputError(f"`{name}` holds {scalar}, but was given {array.dtype}")
    if scalar == "bool":
        return array.astype(bool).astype(np.uint32)
    result = array.astype(scalar, copy=False)
    if not is_float and result is not array and not np.array_equal(result, array):
        raise InputError(f"`{name}` holds {scalar}, which some of its values do not fit")
    return result


# Gives what a copy of an array now holds, in the array's shape.
ReadBack = Callable[[], NDArray[Any]]


class Block:
    """Lays arrays out for a uniform or storage block."""

    def __init__(self, program: Program, resource: Resource) -> None:
        self.name, self.is_written = resource.name, resource.is_written
        self.dtype, self._scalar_in = np.dtype(resource.scalar), program.scalar_in
        self._padding = program.padding if resource.has_gaps else None

    def lay_out(self, given: NDArray[Any]) -> tuple[NDArray[Any], ReadBack | None]:
        """The memory to bind, and how to read it back if it is a copy."""
        array = given if given.dtype == self.dtype else self._retyped(given)
        is_numbers = array.itemsize == 4 and array.dtype.kind != "V"
        if self._padding and is_numbers and (padding := self._padding(self.name, array.shape)):
            dense, padded = array.flatten(), np.zeros(padding.words(), np.uint32)
            padding.spread(dense, padded)

            def gathered() -> NDArray[Any]:
                padding.gather(dense, padded)
                return dense.reshape(array.shape)

            return padded, gathered
        if array.ndim and array.flags.c_contiguous and is_borrowable(array):
            return array, None if array is given else lambda: array
        words = np.zeros(-(-array.nbytes // 4), np.uint32)
        copy = words.view(np.uint8)[: array.nbytes].view(array.dtype).reshape(array.shape)
        copy[...] = array
        return words, lambda: copy

    def _retyped(self, array: NDArray[Any]) -> NDArray[Any]:
        dtype = array.dtype
        if dtype.hasobject:
            raise InputError(f"`{self.name}` takes numbers, not Python objects")
        scalar = self._scalar_in(self.name, dtype.str)
        if scalar is None:
            return array.astype(dtype.newbyteorder("="), copy=False)
        if self.is_written and dtype.kind not in ("f" if scalar.startswith("float") else "iu"):
            raise InputError(f"the shader writes {scalar} to `{self.name}`, not {dtype}")
        return converted(self.name, array, scalar)
