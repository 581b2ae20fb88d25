"""Compiled shaders, and the ways to run them."""

import json
import os
import struct
import warnings
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._binding import Binding, Effect, Interface
from ._debugging import Fault, Trace
from ._engine import STILL_FPS, TIME_LIMIT, Blur, engine, schedule, warn_of_gaps
from ._frames import Film, Frames
from ._function import Function
from ._pictures import DEFAULT_SIZE, Picture, as_array, as_texels, blank, footage_in, opened
from ._source import Recipe, Source
from .errors import Diagnostic, InputError, ShaderWarning

Language = Literal["sksl", "agsl", "glsl", "wgsl", "spirv"]
Kind = Literal["shader", "color_filter", "blender", "vertex", "fragment", "compute"]
FilePath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """How to read a source."""

    # By default the extension or the code decides.
    kind: Kind
    # The version of a source with no #version, such as "300es".
    std: str | int
    # GLSL macros.
    defines: Mapping[str, object]
    # Specialisation constants, and WGSL's overrides, by number or by name.
    constants: Mapping[int, float] | Mapping[str, float] | Mapping[int | str, float]
    # The entry point of a SPIR-V or WGSL module that has several.
    entry: str
    # Folders that #include may read, besides a file's own.
    include: Iterable[FilePath]
    # Whether half and mediump arithmetic is rounded to 16 bits.
    half: bool
    # Whether it is functions alone, with no `main`.
    library: bool
    # The pass to take from a project's file. By default it is the image.
    pass_name: str


class Shader(Effect):
    """A compiled shader. It never changes, any thread may run it, and it pickles.

    Each way to run it takes its inputs as keywords: numbers for a uniform, a dict for a struct,
    an array for a block, and for a sampler, image or child an array, a `Texture`, a file or a
    colour. An SkSL child may also be another `Shader`.
    """

    def __init__(self, source: str | bytes, language: Language, **options: Unpack[Options]) -> None:
        if not isinstance(source, bytes if language == "spirv" else str):
            raise TypeError(
                "a shader's source is a str, or bytes of SPIR-V; shadelane.load compiles a file"
            )
        code = (source, b"") if isinstance(source, str) else ("", source)
        self._compile(code, None, language, options)

    @classmethod
    def load(
        cls, path: FilePath, language: Language | None = None, **options: Unpack[Options]
    ) -> Self:
        """Compiles a file. By default its extension tells the language."""
        shader, path = cls.__new__(cls), os.fspath(path)
        shader._compile(_native.SourceText.read(path, language), path, language, options)
        return shader

    def _compile(
        self, code: tuple[str, bytes], path: str | None, language: str | None, options: Options
    ) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"there is no option `{unknown.pop()}`; inputs go to render or bind")
        defines, constants = options.get("defines", {}), options.get("constants", {})
        folders = options.get("include", ())
        folders = [folders] if isinstance(folders, str | os.PathLike) else folders
        recipe = Recipe(
            text=code[0],
            binary=code[1],
            entry=options.get("entry"),
            overrides=tuple((k, v) for k, v in constants.items() if isinstance(k, str)),
            name=path or "shader",
            path=path,
            language=language,
            kind=options.get("kind"),
            std=str(options["std"]) if "std" in options else None,
            defines=tuple((name, macro_text(value)) for name, value in defines.items()),
            constants=tuple((k, bits(v)) for k, v in constants.items() if not isinstance(k, str)),
            folders=tuple(os.fspath(folder) for folder in folders),
            half=options.get("half", False),
            is_library=options.get("library", False),
            pass_name=options.get("pass_name"),
        )
        self._source, self._inputs = Source(recipe), {}
        warn_of(self.warnings, stacklevel=3)

    def _interface(self) -> Interface:
        return self._source.main

    @property
    def source(self) -> str:
        return self._source.recipe.text

    @property
    def kind(self) -> str:
        """One of shader, color_filter, blender, vertex, fragment, compute and library."""
        return "library" if self._source.recipe.is_library else self._interface().kind

    @property
    def uniforms(self) -> dict[str, str]:
        """The type of each uniform, by name."""
        return {name: field.type_name for name, field in self._interface().uniforms.items()}

    @property
    def resources(self) -> dict[str, str]:
        """What each other input is, by name: a child, sampler, image or block."""
        return {resource.name: resource.role for resource in self._interface().resources}

    @property
    def local_size(self) -> tuple[int, int, int] | None:
        """The size of a compute shader's work group."""
        return self._interface().program.local_size()

    @property
    def warnings(self) -> list[Diagnostic]:
        return list(self._source.warnings)

    def bind(self, /, **inputs: Any) -> Self:
        """This shader with these inputs given to every run. Arrays are kept, not copied.

        It is how a child effect gets its own inputs, and how an input is set that has the name of
        one of the options of a run.
        """
        bound = type(self).__new__(type(self))
        bound._source, bound._inputs = self._source, {**self._inputs, **inputs}
        return bound

    def function(self, name: str) -> Function:
        """One of the source's functions. An overload is named as in "hash(vec2, float)"."""
        return Function(self._source, name, self._inputs)

    def render(
        self,
        width: int | None = None,
        height: int | None = None,
        /,
        *,
        time: float = 0.0,
        fps: float = STILL_FPS,
        dtype: DTypeLike = np.uint8,
        out: NDArray[Any] | None = None,
        region: tuple[int, int, int, int] | None = None,
        premultiplied: bool = False,
        backend: str = "auto",
        threads: int | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> Picture:
        """Draws a picture of shape (height, width, 4), top row first.

        The size may also be given as `width=` and `height=`, or `size=`, where the shader has no
        input of that name. It defaults to that of `out`, or of the first input picture, or else to
        1280x720. `region` is the x, y, width and height of the only part to draw, which gets the
        bits that it has in the whole picture. `samples=` and `shutter=` are as for `frames`.
        """
        size = self._size(width, height, inputs)
        when, running = (time, fps, None), engine(backend, threads, time_limit)
        form = premultiplied, self._blur(inputs)
        return self._draw(size, inputs, when, dtype, out, region, form, running)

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
        premultiplied: bool = False,
        backend: str = "auto",
        threads: int | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> Frames:
        """Draws frames one by one. Frame 0 is at `time`, and `progress` runs from 0 to 1.

        The size, the rate and the length default to those of the first video. Where the shader has
        no input of its name, each of these is an option, as on the command line: `duration=` and
        `overlap=` in seconds, `samples=` to antialias, and `shutter=` to blur motion.
        """
        size, form = self._size(width, height, inputs), (premultiplied, self._blur(inputs))
        lengths = self._option("duration", inputs), self._option("overlap", inputs)
        shader, footage = self._opened(inputs)
        numbers, rate, transition = schedule(frames, fps, time, lengths, footage)

        def pictures() -> Generator[Picture, None, None]:
            for frame in numbers:
                when = (time, rate, (frame, *transition))
                running = engine(backend, threads, time_limit)
                yield shader._draw(size, {}, when, dtype, None, None, form, running)

        def write(film: Film) -> list[str]:
            binding = Binding(self._source.main, shader._inputs)
            picture = size or binding.size or DEFAULT_SIZE, binding.profile, premultiplied, not size
            when = time, rate, (numbers.start, *transition)
            running = engine(backend, threads, time_limit)
            gaps, said = binding.native.save_frames(film, picture, when, running)
            binding.write_back()
            if gaps:
                warn_of_gaps(gaps, stacklevel=3)
            return said

        return Frames(numbers, pictures(), write, form[1])

    def run(
        self,
        groups: int | Sequence[int] | None = None,
        buffers: Mapping[int | str, Any] | None = None,
        images: Mapping[int | str, Any] | None = None,
        *,
        time: float = 0.0,
        backend: str = "auto",
        threads: int | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> None:
        """Runs a compute shader on this many work groups. It writes to its arrays in place.

        In place of `groups`, `size=` counts invocations, and is rounded up to whole groups.
        `buffers` and `images` give blocks and images by `binding` number.
        """
        counts, interface = self._groups(groups, inputs), self._source.main
        if buffers:
            inputs |= interface.by_name("block", buffers)
        if images:
            inputs |= interface.by_name("image", images)
        binding = Binding(interface, {**self._inputs, **inputs})
        when, running = (time, STILL_FPS, None), engine(backend, threads, time_limit)
        gaps = binding.native.dispatch(counts, binding.size, when, running)
        binding.write_back()
        if gaps:
            warn_of_gaps(gaps, stacklevel=2)

    def find_nan(
        self,
        width: int | None = None,
        height: int | None = None,
        /,
        *,
        time: float = 0.0,
        backend: str = "auto",
        threads: int | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> list[Fault]:
        """Each expression that makes a NaN or an infinity, or meets undefined input.

        A compute shader takes `groups=` or `size=` in place of a width and a height.
        """
        binding, extent = self._subject(width, height, inputs)
        when, running = (time, STILL_FPS, None), engine(backend, threads, time_limit)
        rows = self._source.debugger.find_faults(binding.native, extent, when, running)
        binding.write_back()
        axes = 3 if self.local_size else 2
        return [Fault(*row[:6], tuple(row[6][:axes]), *row[7:]) for row in rows]

    def trace(
        self,
        place: int | Sequence[int],
        width: int | None = None,
        height: int | None = None,
        /,
        *,
        time: float = 0.0,
        backend: str = "auto",
        threads: int | None = None,
        time_limit: float | None = TIME_LIMIT,
        **inputs: Any,
    ) -> Trace:
        """Follows the pixel at (x, y) from the top left, or an invocation by its global id.

        A compute shader runs `groups=` or `size=`, or else just enough to reach the invocation.
        """
        at = triple("a pixel or an invocation", place, 0)
        if self.local_size and not {"groups", "size"} & inputs.keys():
            inputs["groups"] = [
                own // side + 1 for own, side in zip(at, self.local_size, strict=True)
            ]
        binding, extent = self._subject(width, height, inputs)
        when, running = (time, STILL_FPS, None), engine(backend, threads, time_limit)
        log, stored, color = self._source.debugger.trace(binding.native, at, extent, when, running)
        binding.write_back()
        return Trace(log, stored, tuple(color) if color else None)

    def port(self, *, accurate_maths: bool = False, any_size: bool = False) -> str:
        """This GLSL as SkSL, for Skia and Android. What may draw otherwise gives a warning."""
        text, rows = self._source.text.port(accurate_maths, any_size)
        warn_of([Diagnostic(*row) for row in rows], stacklevel=2)
        return text

    def cost(self, gpu: Literal["bifrost", "r700"]) -> dict[str, Any]:
        """What it costs on a GPU, as `shadelane compile --json` prints it."""
        return dict(json.loads(self._source.text.cost(gpu)))

    def _option(self, name: str, inputs: dict[str, Any]) -> Any:
        """Takes a keyword out of the inputs, unless the shader has an input of that name."""
        if name not in inputs or self._source.main.declares(name):
            return None
        return inputs.pop(name)

    def _blur(self, inputs: dict[str, Any]) -> Blur:
        return self._option("samples", inputs), self._option("shutter", inputs) or 0.0

    def _opened(self, inputs: Mapping[str, Any]) -> tuple[Self, list[_native.Footage]]:
        """This shader with these inputs, and the files among them and its children's opened."""
        interface, own, footage = self._source.main, {**self._inputs, **inputs}, []
        for name, value in own.items():
            declared = interface.pictures.get(name)
            if isinstance(value, Shader):
                own[name], inner = value._opened({})
                footage += inner
            elif name in interface.operands or (declared and declared.role != "separate sampler"):
                own[name] = opened(value)
                footage += filter(None, [footage_in(own[name])])
        return self.bind(**own), footage

    def _subject(
        self, width: int | None, height: int | None, inputs: dict[str, Any]
    ) -> tuple[Binding, tuple[tuple[int, int], Sequence[int]]]:
        """The inputs of a run under the debugger, its picture's size, and its work groups."""
        if self.local_size:
            size, groups = None, self._groups(inputs.pop("groups", width), inputs)
        else:
            size, groups = self._size(width, height, inputs), (0, 0, 0)
        binding = Binding(self._source.main, {**self._inputs, **inputs})
        return binding, (size or binding.size or DEFAULT_SIZE, groups)

    def _groups(self, groups: int | Sequence[int] | None, inputs: dict[str, Any]) -> Sequence[int]:
        if groups is not None:
            return triple("groups", groups, 1)
        if "size" not in inputs or self.local_size is None:
            raise InputError("give a compute shader its work groups, or its invocations as size=")
        is_input = self._source.main.declares("size") and "size" not in self._inputs
        counts = triple("size", inputs["size"] if is_input else inputs.pop("size"), 1)
        return [-(-count // side) for count, side in zip(counts, self.local_size, strict=True)]

    def _size(
        self, width: int | None, height: int | None, inputs: dict[str, Any]
    ) -> tuple[int, int] | None:
        if width is None:
            declares = self._source.main.declares
            if "size" in inputs and not declares("size"):
                width, height = inputs.pop("size")
            elif "width" in inputs and not declares("width"):
                width, height = inputs.pop("width"), inputs.pop("height", None)
            else:
                return None
        if height is None or width < 1 or height < 1:
            raise InputError(f"a size is a width and a height above 0, not {width} and {height}")
        return width, height

    def _draw(
        self,
        size: tuple[int, int] | None,
        inputs: dict[str, Any],
        when: tuple[float, float, tuple[int, int, int] | None],
        dtype: DTypeLike,
        out: NDArray[Any] | None,
        region: tuple[int, int, int, int] | None,
        form: tuple[bool, Blur],
        running: tuple[str, int, float, bool],
    ) -> Picture:
        interface, inputs = self._source.main, {**self._inputs, **inputs}
        binding = Binding(interface, inputs, out)
        given = None if out is None else as_array(out)
        if size is None and given is not None and region is None:
            size = (given.shape[1], given.shape[0])
        size = size or binding.size or DEFAULT_SIZE
        x, y, width, height = region or (0, 0, *size)
        if x < 0 or y < 0 or x + width > size[0] or y + height > size[1]:
            raise InputError(f"the region {region} is not inside the {size[0]}x{size[1]} picture")
        if given is None:
            pixels: NDArray[Any] = blank(width, height, dtype)
        elif given.shape[:-1] != (height, width) or not given.flags.writeable:
            raise InputError(f"out must be writable, with {height} rows and {width} columns")
        else:
            pixels = as_texels(given, is_image=True)

        gaps = binding.native.render(pixels, ((x, y), size), when, form, running)
        binding.write_back()
        if interface.operands:
            gaps += [name for name in interface.operands if name not in inputs]
        if gaps:
            warn_of_gaps(gaps, stacklevel=3)
        if given is not None and pixels is not given:
            given[...] = pixels[..., : given.shape[-1]]
        drawn = pixels if out is None else out
        picture = drawn if isinstance(drawn, Picture) else drawn.view(Picture)
        if binding.profile:
            picture.profile = binding.profile
        return picture

    def __repr__(self) -> str:
        return f"<shadelane.Shader {self._source.recipe.name!r} ({self.kind})>"


def warn_of(diagnostics: list[Diagnostic], stacklevel: int) -> None:
    for own in diagnostics:
        message = f"{own.file}:{own.line}:{own.column}: {own.message}"
        warnings.warn(message, ShaderWarning, stacklevel=stacklevel + 1)


def triple(what: str, given: int | Sequence[int], rest: int) -> Sequence[int]:
    """One number for each axis, with `rest` for those left out."""
    numbers = (*given, rest, rest) if isinstance(given, Iterable) else (given, rest, rest)
    if not 3 <= len(numbers) <= 5 or min(numbers) < 0 or max(numbers) >= 1 << 32:
        raise InputError(f"{what} is up to three whole numbers, such as (16, 16), not {given}")
    return numbers[:3]


def macro_text(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def bits(value: float) -> int:
    if isinstance(value, float | np.floating):
        return int.from_bytes(struct.pack("<f", value), "little")
    return int(value) & 0xFFFFFFFF


def sksl(source: str, **options: Unpack[Options]) -> Shader:
    """Compiles an SkSL or AGSL shader, colour filter or blender."""
    return Shader(source, "sksl", **options)


def glsl(source: str, **options: Unpack[Options]) -> Shader:
    """Compiles GLSL: a fragment or compute shader, a Shadertoy or a gl-transition."""
    return Shader(source, "glsl", **options)


def wgsl(source: str, **options: Unpack[Options]) -> Shader:
    """Compiles one entry point of a WGSL module."""
    return Shader(source, "wgsl", **options)


def spirv(binary: bytes, **options: Unpack[Options]) -> Shader:
    """Compiles one entry point of a SPIR-V module."""
    return Shader(binary, "spirv", **options)


load = Shader.load
