"""Multipass Shadertoys."""

import os
import warnings
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._debugging import Fault, Trace
from ._engine import STILL_FPS, TIME_LIMIT, engine, schedule
from ._frames import Film, Frames
from ._pictures import DEFAULT_SIZE, Picture, Texture, blank, footage_in, is_hex, opened, packed
from ._values import leaves, numbers
from .errors import ShaderWarning


class Project:
    """A Shadertoy of several passes, from the site's JSON or a TOML project file.

    It may also be a lone shader whose host gives it buffers, inputs or a sound. With `stand_ins`,
    pictures are made up for the files that are missing.

    Inputs are keywords, as for a `Shader`. One for a single pass goes in a dict under that pass's
    name: `buffer_a={"iChannel1": noise}`. A project pickles as its path.
    """

    def __init__(self, path: str | os.PathLike[str], stand_ins: bool = False) -> None:
        self._path, self._stand_ins = os.path.abspath(path), stand_ins
        self._native = _native.Project(os.fspath(path))
        for note in self._native.notes():
            warnings.warn(note, ShaderWarning, stacklevel=2)

    @property
    def passes(self) -> list[str]:
        """In the order that they run."""
        return self._native.passes()

    def frames(
        self,
        frames: int | range | None = None,
        width: int | None = None,
        height: int | None = None,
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

        Such buffers run from time 0, and so also for the frames that are left out. Where no pass
        has a uniform of its name, `duration=`, `samples=` and `shutter=` are as for
        `Shader.frames`, and `pass_name=` draws that pass in place of the image.
        """
        duration, samples, shutter, pass_name = (
            None if self._native.declares(name) else inputs.pop(name, None)
            for name in ("duration", "samples", "shutter", "pass_name")
        )
        given, blur = self._opened(inputs), (samples, shutter or 0.0)
        footage = [own for _, value in given if (own := footage_in(value))]
        numbers, rate, _ = schedule(frames, fps, time, (duration, None), footage)
        fps = rate if footage else fps
        first = next(filter(None, (own.size() for own in footage)), DEFAULT_SIZE)
        size = first if width is None or height is None else (width, height)
        duration = duration if frames is None else None

        def pictures() -> Generator[Picture, None, None]:
            blank(*size, dtype)
            player = self._player(size, time, fps, given)
            shown = player.show_pass(pass_name)
            counted = range(round(duration * player.frames_per_second())) if duration else numbers
            for frame in counted:
                picture = blank(*shown, dtype)
                player.render(frame, picture, blur, engine(backend, threads, time_limit))
                yield picture

        def write(film: Film) -> list[str]:
            player = self._player(size, time, fps, given)
            player.show_pass(pass_name)
            running = engine(backend, threads, time_limit)
            return player.save_frames(film, fps is not None, duration, running)

        return Frames(numbers, pictures(), write, blur)

    def render(
        self, width: int, height: int, /, *, frame: int = 0, fps: float = STILL_FPS, **rest: Any
    ) -> Picture:
        """Draws one frame. The other keywords are those of `frames`."""
        return next(self.frames(range(frame, frame + 1), width, height, fps=fps, **rest))

    def find_nan(
        self,
        width: int,
        height: int,
        /,
        *,
        frame: int = 0,
        pass_name: str | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> list[Fault]:
        """As `Shader.find_nan`, in one pass or all, at every step up to `frame`."""
        player = self._player((width, height), 0.0, STILL_FPS, self._opened(inputs))
        player.show_pass(pass_name)
        rows = player.find_faults(self._native, pass_name, frame, engine("auto", None, time_limit))
        return [Fault(*row[:6], tuple(row[6][:2]), *row[7:]) for row in rows]

    def trace(
        self,
        pixel: tuple[int, int],
        width: int,
        height: int,
        /,
        *,
        frame: int = 0,
        pass_name: str | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> Trace:
        """As `Shader.trace`, with the inputs that a pass has in that frame."""
        player = self._player((width, height), 0.0, STILL_FPS, self._opened(inputs))
        player.show_pass(pass_name)
        running = engine("auto", None, time_limit)
        log, stored, color = player.trace(self._native, pass_name, (frame, pixel), running)
        return Trace(log, stored, tuple(color) if color else None)

    def _opened(self, inputs: dict[str, Any]) -> list[tuple[str, Any]]:
        """Each input by its path. A sampler's is a `Texture`, with any file opened."""
        given = [leaf for name, value in inputs.items() for leaf in leaves(name, value)]
        for index, (path, value) in enumerate(given):
            if self._native.has_sampler(path.rpartition(".")[2]):
                given[index] = path, opened(value if isinstance(value, Texture) else Texture(value))
        return given

    def _player(
        self, size: tuple[int, int], time: float, fps: float | None, given: list[tuple[str, Any]]
    ) -> _native.Player:
        player = _native.Player(self._native, size, time, fps)
        for path, value in given:
            if footage := footage_in(value):
                player.footage(path, footage, value.reading())
            elif isinstance(value, Texture):
                player.picture(path, stacked(value), value.reading())
            elif is_hex(value):
                player.tint(path, value)
            else:
                player.uniform(path, numbers(path, value, None))
        for gap in player.open_pictures(self._stand_ins):
            warnings.warn(gap, ShaderWarning, stacklevel=4)
        return player

    def __reduce__(self) -> tuple[object, tuple[str, bool]]:
        return Project, (self._path, self._stand_ins)

    def __repr__(self) -> str:
        return f"<shadelane.Project {self._path!r} ({', '.join(self.passes)})>"


def stacked(texture: Texture) -> NDArray[Any]:
    """Upright texels with no gaps, and any layers one under another."""
    texels = packed(texture.pixels)
    texels = texels if texture.upright else texels[..., ::-1, :, :]
    return np.ascontiguousarray(texels).reshape(-1, *texels.shape[-2:])
