"""What Shadelane raises, and warns with."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Diagnostic(NamedTuple):
    """One of the compiler's errors or warnings. The line and column count from 1."""

    severity: str
    file: str
    line: int
    column: int
    message: str
    help: str | None


class Error(Exception):
    """The base of Shadelane's exceptions."""


class CompileError(Error):
    """The source is at fault. It prints as each message over its source line."""

    def __init__(self, text: str, diagnostics: Iterable[Iterable[Any]]) -> None:
        self.diagnostics = [Diagnostic(*fields) for fields in diagnostics]
        super().__init__(text, self.diagnostics)

    def __str__(self) -> str:
        return str(self.args[0])


class InputError(Error, ValueError):
    """A uniform, array, size or option does not fit the shader."""


class BackendError(Error):
    """The back end cannot run this shader, or cannot run on this machine."""


class TimeLimitError(Error, TimeoutError):
    """A run passed its time limit. What it was writing is incomplete."""


class ShaderWarning(UserWarning):
    """The compiler has a warning, or a shader ran without one of its inputs."""
