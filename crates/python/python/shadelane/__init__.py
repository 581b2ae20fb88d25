"""Runs SkSL, AGSL and GLSL shaders on the CPU, to and from NumPy arrays.

>>> import shadelane
>>> shader = shadelane.sksl("uniform half4 tint; half4 main(float2 xy) { return tint; }")
>>> shader.render(4, 2, tint=(1, 0.5, 0, 1))[0, 0].tolist()
[255, 128, 0, 255]
"""

from ._function import Function
from ._native import VERSION, backends
from ._pictures import Picture, Texture
from ._project import Project
from ._shader import Shader, glsl, load, sksl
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

__version__ = VERSION
__all__ = [
    "BackendError",
    "Comparison",
    "CompileError",
    "Diagnostic",
    "Error",
    "Function",
    "InputError",
    "Picture",
    "Project",
    "Shader",
    "ShaderWarning",
    "Texture",
    "TimeLimitError",
    "backends",
    "compare",
    "expect",
    "glsl",
    "load",
    "sksl",
]
