"""The names that the package gives."""

from ._debugging import Fault, Trace
from ._frames import Frames
from ._function import Function
from ._native import backends
from ._pictures import Picture, Texture
from ._project import Project
from ._shader import Shader, glsl, load, sksl, spirv, wgsl
from ._snapshot import Comparison, compare, expect
from .errors import (
    BackendError,
    CompileError,
    Diagnostic,
    Error,
    InputError,
    ShaderWarning,
    TimeLimitError,
)

__all__ = [
    "BackendError",
    "Comparison",
    "CompileError",
    "Diagnostic",
    "Error",
    "Fault",
    "Frames",
    "Function",
    "InputError",
    "Picture",
    "Project",
    "Shader",
    "ShaderWarning",
    "Texture",
    "TimeLimitError",
    "Trace",
    "backends",
    "compare",
    "expect",
    "glsl",
    "load",
    "sksl",
    "spirv",
    "wgsl",
]
