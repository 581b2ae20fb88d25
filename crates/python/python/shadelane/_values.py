"""Python's values as a shader's numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Field, Resource, is_borrowable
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
    """The array's numbers as 32-bit ones. No float becomes an integer, and no integer wraps."""
    if array.dtype.kind not in ("fiub" if scalar == "float32" else "iub"):
        raise InputError(f"`{name}` holds {scalar}, but was given {array.dtype}")
    if scalar == "bool":
        return array.astype(bool).astype(np.uint32)
    result = array.astype(scalar, copy=False)
    if scalar != "float32" and result is not array and not np.array_equal(result, array):
        raise InputError(f"`{name}` holds {scalar}, which some of its values do not fit")
    return result


class Block:
    """Lays arrays out for a uniform or storage block."""

    def __init__(self, resource: Resource) -> None:
        self.name, self.is_written = resource.name, resource.is_written
        scalars = {field.scalar.replace("bool", "uint32") for field in resource.fields}
        self.scalar = scalars.pop() if len(scalars) == 1 else None
        self.dtype = np.dtype(self.scalar or "void")
        only = resource.fields[0] if len(resource.fields) == 1 else None
        # The elements of a `vec3[]` are four words apart.
        self.has_triples = bool(only and only.rows == 3 and only.array_stride == 4)

    def lay_out(self, array: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The memory to bind, and the part of it that has the array's shape."""
        if array.dtype != self.dtype:
            array = self._retyped(array)
        if self.has_triples and array.shape[-1:] == (3,) and array.itemsize == 4:
            padded = np.zeros((*array.shape[:-1], 4), array.dtype)
            padded[..., :3] = array
            return padded, padded[..., :3]
        if array.ndim and array.flags.c_contiguous and is_borrowable(array):
            return array, array
        words = np.zeros(-(-array.nbytes // 4), np.uint32)
        copy = words.view(np.uint8)[: array.nbytes].view(array.dtype).reshape(array.shape)
        copy[...] = array
        return words, copy

    def _retyped(self, array: NDArray[Any]) -> NDArray[Any]:
        dtype = array.dtype
        if dtype.hasobject:
            raise InputError(f"`{self.name}` takes numbers, not Python objects")
        is_word = dtype.itemsize == 4 and (self.scalar is None or self._is_alike(dtype))
        if dtype.kind == "V" or dtype == np.uint8 or is_word:
            return array.astype(dtype.newbyteorder("="), copy=False)
        if self.scalar is None:
            raise InputError(
                f"`{self.name}` has members of several types, so it takes a structured array, "
                f"32-bit numbers or bytes, not {dtype}"
            )
        if self.is_written and not self._is_alike(dtype):
            raise InputError(f"the shader writes {self.scalar} to `{self.name}`, not {dtype}")
        return converted(self.name, array, self.scalar)

    def _is_alike(self, dtype: np.dtype[Any]) -> bool:
        return dtype.kind in ("f" if self.scalar == "float32" else "iu")
