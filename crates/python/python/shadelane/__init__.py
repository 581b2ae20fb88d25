"""Runs SkSL, AGSL and GLSL shaders on the CPU, to and from NumPy arrays.

>>> import shadelane
>>> shader = shadelane.sksl("uniform half4 tint; half4 main(float2 xy) { return tint; }")
>>> shader.render(4, 2, tint=(1, 0.5, 0, 1))[0, 0].tolist()
[255, 128, 0, 255]
"""

from importlib import import_module

from ._native import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:
    # The names are loaded at first use, so that the command line does not wait for NumPy.
    def __getattr__(name):
        api = import_module("._api", __name__)
        globals().update({own: getattr(api, own) for own in api.__all__}, __all__=api.__all__)
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return [*__getattr__("__all__"), "__version__"]


__version__ = VERSION
