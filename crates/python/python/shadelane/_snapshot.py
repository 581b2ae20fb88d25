"""Snapshot tests."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _native
from ._pictures import Picture, packed
from .errors import InputError


@dataclass(frozen=True, eq=False)
class Comparison:
    """How two pictures differ, in levels of which 255 span black to white."""

    # How many pixels have a channel that differs by more than the tolerance.
    different: int
    largest: float
    # The x and y of the first pixel with the largest difference.
    worst: tuple[int, int]
    summary: str
    # The differences, from red to yellow over a grey copy; None if no pixel differs.
    picture: Picture | None = field(repr=False)


def compare(actual: Any, expected: Any, tolerance: float = 0) -> Comparison:
    """Compares two pictures, arrays or files, of one size and type. NaN equals NaN."""
    ours, theirs = packed(actual), packed(expected)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        raise InputError(
            f"the picture is {ours.shape} of {ours.dtype}, "
            f"but {theirs.shape} of {theirs.dtype} was expected"
        )
    different, largest, worst, summary, raw = _native.compare(ours, theirs, tolerance)
    picture = None
    if raw is not None:
        picture = np.frombuffer(raw, np.uint8).reshape(ours.shape).view(Picture)
    return Comparison(different, largest, worst, summary, picture)


def expect(
    actual: Any,
    golden: str | os.PathLike[str],
    *,
    tolerance: float = 0,
    allow_pixels: int = 0,
    update: bool | None = None,
) -> None:
    """Raises AssertionError unless a picture matches a golden .png, .exr or .npy.

    A failure leaves a difference picture beside the golden one. With `update`, which defaults to
    whether SHADELANE_UPDATE is 1, a golden picture that is missing or different is written.
    """
    __tracebackhide__ = True
    if fault := _native.expect(packed(actual), golden, (tolerance, allow_pixels), update):
        raise AssertionError(f"{golden}: {fault}. If it is right, run with SHADELANE_UPDATE=1.")
