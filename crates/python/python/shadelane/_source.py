"""A shader's source, and the programs compiled from it."""

from functools import cached_property, lru_cache
from typing import NamedTuple

from . import _native
from ._binding import Interface
from .errors import CompileError, Diagnostic, InputError


class Recipe(NamedTuple):
    """All that compiling takes. With `included` filled in, it needs no files."""

    text: str
    binary: bytes
    entry: str | None
    overrides: tuple[tuple[str, float], ...]
    name: str
    path: str | None
    language: str | None
    kind: str | None
    std: str | None
    defines: tuple[tuple[str, str], ...]
    constants: tuple[tuple[int, int], ...]
    folders: tuple[str, ...]
    half: bool
    is_library: bool
    pass_name: str | None
    included: tuple[tuple[tuple[str, str], tuple[str, str]], ...] = ()


class Source:
    """Compiles a recipe at once, and each of its functions when first asked for."""

    def __init__(self, recipe: Recipe) -> None:
        self.text = _native.SourceText(recipe)
        self._functions: dict[str, Interface] = {}
        self._main: Interface | None = None
        if recipe.is_library:
            rows = self.text.check_library()
        else:
            self._main = Interface(self._compile_main())
            rows = self._main.program.warnings()
        self.warnings = [Diagnostic(*row) for row in rows]
        self.recipe = recipe._replace(included=tuple(sorted(self.text.included().items())))

    def _compile_main(self) -> _native.Program:
        try:
            return self.text.compile(None)
        except CompileError as error:
            if any("no `main`" in diagnostic.message for diagnostic in error.diagnostics):
                error.add_note("For a source of functions alone, pass library=True.")
            raise

    @property
    def main(self) -> Interface:
        if self._main is None:
            raise InputError("a library has no `main`; call one of its functions")
        return self._main

    @cached_property
    def debugger(self) -> _native.Debugger:
        return self.text.debugger()

    def function(self, name: str) -> Interface:
        if name not in self._functions:
            self._functions[name] = Interface(self.text.compile(name))
        return self._functions[name]

    def __reduce__(self) -> tuple[object, tuple[Recipe]]:
        return _unpickle, (self.recipe,)


@lru_cache(maxsize=64)
def _unpickle(recipe: Recipe) -> Source:
    """A worker gets a shader with each task, and compiles it once."""
    return Source(recipe)
