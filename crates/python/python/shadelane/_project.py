"""Multipass Shadertoys."""

import os
import warnings
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._engine import STILL_FPS, TIME_LIMIT, engine, frame_numbers
from ._frames import Film, Frames
from ._pictures import Picture, Texture, blank, packed
from ._values import leaves, numbers
from .errors import ShaderWarning


class Project:
    """A Shadertoy of several passes, from the site's JSON or a TOML project file.

    Inputs are keywords, as for a `Shader`. One for a single pass goes in a dict under that pass's
    name: `buffer_a={"iChannel1": noise}`. A project pickles as its path.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.path.abspath(path)
        self._native = _native.Project(os.fspath(path))
        for note in self._native.notes():
            warnings.warn(note, ShaderWarning, stacklevel=2)

    @property
    def passes(self) -> list[str]:
        """In the order that they run."""
        return self._native.passes()

    def frames(
        self,
        frames: int | range,
        width: int,
        height: int,
        /,
        *,
        time: float = 0.0,
        fps: float | None = None,
        dtype: DTypeLike = np.uint8,
        backend: str = "auto",
        threads: int | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> Frames:
        """Draws frames one by one: by default 30 a second, or the site's 60 if buffers feed back.

        Such buffers run from time 0, and so also for the frames that are left out.
        """
        numbers = frame_numbers(frames, fps)

        def pictures() -> Generator[Picture, None, None]:
            player = None
            for frame in numbers:
                picture = blank(width, height, dtype)
                player = player or self._player((width, height), time, fps, inputs)
                player.render(frame, picture, engine(backend, threads, time_limit))
                yield picture

        def write(film: Film) -> list[str]:
            player = self._player((width, height), time, fps, inputs)
            return player.save_frames(film, fps is not None, engine(backend, threads, time_limit))

        return Frames(numbers, pictures(), write)

    def render(
        self, width: int, height: int, /, *, frame: int = 0, fps: float = STILL_FPS, **rest: Any
    ) -> Picture:
        """Draws one frame. The other keywords are those of `frames`."""
        return next(self.frames(range(frame, frame + 1), width, height, fps=fps, **rest))

    def _player(
        self, size: tuple[int, int], time: float, fps: float | None, inputs: dict[str, Any]
    ) -> _native.Player:
        player = _native.Player(self._native, size, time, fps)
        for name, given in inputs.items():
            for path, value in leaves(name, given):
                if path.rpartition(".")[2][:-1] == "iChannel":
                    texture = value if isinstance(value, Texture) else Texture(value)
                    player.picture(path, stacked(texture), texture.sampler())
                else:
                    player.uniform(path, numbers(path, value, None))
        for gap in player.open_pictures():
            warnings.warn(gap, ShaderWarning, stacklevel=4)
        return player

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return Project, (self._path,)

    def __repr__(self) -> str:
        return f"<shadelane.Project {self._path!r} ({', '.join(self.passes)})>"


def stacked(texture: Texture) -> NDArray[Any]:
    """Upright texels with no gaps, and any layers one under another."""
    texels = packed(texture.pixels)
    texels = texels if texture.upright else texels[..., ::-1, :, :]
    return np.ascontiguousarray(texels).reshape(-1, *texels.shape[-2:])
