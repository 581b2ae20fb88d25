"""The frames of an animation."""

import os
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import Literal, NamedTuple

from ._engine import Blur
from ._pictures import Picture
from .errors import InputError, ShaderWarning


class Film(NamedTuple):
    """Where an animation goes, and how."""

    path: str
    frames: tuple[int, int]
    is_deep: bool
    background: str | None
    quality: int | None
    blur: Blur


class Frames(Iterator[Picture]):
    """Pictures that are drawn one by one as they are asked for, or all at once to a file."""

    def __init__(
        self,
        numbers: range,
        pictures: Generator[Picture, None, None],
        write: Callable[[Film], list[str]],
        blur: Blur,
    ) -> None:
        self._blur = blur
        self._numbers, self._pictures, self._write = numbers, pictures, write

    def __next__(self) -> Picture:
        return next(self._pictures)

    def close(self) -> None:
        """Lets go of the inputs, and ends the pictures."""
        self._pictures.close()

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        depth: Literal[8, 16] = 8,
        background: str | None = None,
        quality: int | None = None,
    ) -> None:
        """Writes all the frames, as `shadelane render --frames` does.

        The path is a .gif, .apng, .mp4, .mov, .mkv, .webm or .y4m, a .wav for a project's sound, a
        folder, or a name such as "frame-%04d.png". `background` is "black", "white" or "#RRGGBB".
        `quality` is that of a JPEG or a video, from 1 to 100.
        """
        if self._numbers.step != 1 or not self._numbers:
            raise InputError(f"a file takes one frame or more in a row, not {self._numbers}")
        ends = self._numbers.start, self._numbers.stop
        if quality is not None and not 1 <= quality <= 100:
            raise InputError(f"quality is from 1 to 100, not {quality}")
        film = Film(os.fspath(path), ends, depth == 16, background, quality, self._blur)
        for warning in self._write(film):
            warnings.warn(warning, ShaderWarning, stacklevel=2)
