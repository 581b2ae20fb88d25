"""The options that say where and when a shader runs."""

import math
import os
import threading
import warnings
from typing import NamedTuple

from . import _native
from .errors import InputError, ShaderWarning

TIME_LIMIT = 60.0
STILL_FPS = 60.0

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.after_fork)


def engine(
    backend: str, threads: int | None, time_limit: float | None
) -> tuple[str, int, float, bool]:
    if threads is not None and threads < 1:
        raise InputError("threads must be 1 or more")
    is_main_thread = threading.current_thread() is threading.main_thread()
    return backend, threads or 0, math.inf if time_limit is None else time_limit, is_main_thread


Blur = tuple[int | None, float]


class Schedule(NamedTuple):
    """An animation's frames and rate, and the frames over which `progress` runs."""

    numbers: range
    fps: float
    transition: tuple[int, int]


def schedule(
    frames: int | range | None,
    fps: float | None,
    time: float,
    lengths: tuple[float | None, float | None],
    footage: list[_native.Footage],
) -> Schedule:
    """`lengths` is the duration and the overlap. What is None follows from the footage."""
    numbers = frame_numbers(0 if frames is None else frames, fps)
    span = (min(numbers[0], numbers[-1]), max(numbers[0], numbers[-1]) + 1) if numbers else (0, 0)
    distinct = list(dict.fromkeys(footage))
    ends, rate, transition = _native.plan(
        distinct, None if frames is None else span, lengths, fps, time
    )
    return Schedule(range(*ends) if frames is None else numbers, rate, transition)


def frame_numbers(frames: int | range, fps: float | None) -> range:
    numbers = frames if isinstance(frames, range) else range(frames)
    if numbers and min(numbers[0], numbers[-1]) < 0:
        raise InputError("frames are numbered from 0")
    if fps is not None and not fps > 0:
        raise InputError("fps must be above 0")
    return numbers


def warn_of_gaps(names: list[str], stacklevel: int) -> None:
    message = f"nothing was given for these inputs, so they read as zero: {', '.join(names)}"
    warnings.warn(message, ShaderWarning, stacklevel=stacklevel + 1)
