"""What the debugger finds."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Fault(NamedTuple):
    """An expression that made a NaN or an infinity, or met undefined input."""

    file: str
    line: int
    column: int
    expression: str
    problem: str
    # How many pixels or invocations met it, and one of them, for `Shader.trace`.
    occurrences: int
    example: tuple[int, ...]
    operands: list[str]
    result: str | None
    # In a project, the pass and the frame in which it was first met.
    pass_name: str | None = None
    frame: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: `{self.expression}` {self.problem}"


@dataclass(frozen=True)
class Trace:
    """The lines, calls and values of one pixel or invocation. It prints as its log."""

    log: str
    # Skia's trace format, which `shadelane debug` opens.
    json: str = field(repr=False)
    # None for an invocation, or a pixel that was discarded.
    color: tuple[float, ...] | None

    def __str__(self) -> str:
        return self.log
